import { SHORT_WAIT_MS } from '../../core/failures/cluster-faults.ts';
import { bodyOf } from '../../core/manifests/request-body.ts';
import { setsToAbsorb, withAbsorbed } from '../../core/ownership/field-sets.ts';
import { managedElsewhere, rightfulOwner } from '../../core/ownership/other-tools.ts';
import {
  isHeldBy,
  isUnmanaged,
  managerOf,
  markOf,
  receiptOf,
  signedBy,
  versionOf,
} from '../../core/ownership/release-metadata.ts';
import { statusDigest } from '../../core/readiness/readiness.ts';
import { optionsOf } from '../../model/objects/annotations.ts';
import type { JsonObject } from '../../model/objects/json.ts';
import type { LiveObject, ObjectVersion } from '../../model/objects/live-object.ts';
import type { Manifest } from '../../model/objects/manifest.ts';
import type { Work } from '../../model/state/run.ts';
import { isFault } from '../../ports/cluster-error.ts';
import { withLiveValues } from '../observe/live-values.ts';
import { type CoOwnerManifest, settleConflicts, storedManifest } from './co-owners.ts';
import { nudge } from './nudge.ts';
import { recreate } from './recreate.ts';
import { preparationFor, remedyFor } from './remedies.ts';
import { type StepEnd, type StepScope, waitForDeletion, waiting } from './step-scope.ts';

type Apply = Extract<Work, { action: 'apply' }>;

/** One remedy may uncover the need for another. */
const MAX_PATCHES = 3;

interface Write {
  manifest: Manifest;
  seen: ObjectVersion | null;
  digestAnnotation?: string;
  force?: boolean;
  yielded?: boolean;
}

async function write(scope: StepScope, work: Apply, change: Write): Promise<StepEnd> {
  const { manifest, seen, digestAnnotation = work.digest, force, yielded } = change;
  const { cluster, ref, release, context } = scope;
  const body = bodyOf(manifest, {
    ref,
    release,
    digestAnnotation: signedBy(context.installation, digestAnnotation),
    seen,
  });
  const { object, created } = await scope.inTurn(manifest, () =>
    cluster.apply(body, { manager: managerOf(release), force }),
  );
  const status = statusDigest(object);
  const receipt = {
    ...receiptOf(object.metadata, release, work.digest),
    ...(yielded && { unsure: yielded }),
    ...(status && { status }),
  };
  if (created) return { outcome: 'created', receipt };
  return { outcome: object.metadata.resourceVersion === seen?.resourceVersion ? 'unchanged' : 'configured', receipt };
}

/** The digest, unless the object has to change and would not: then the run's fence is appended. */
function digestAnnotationFor({ release, fence }: StepScope, work: Apply, live: LiveObject): string {
  const present = markOf(live.metadata, release).digest;
  if (!present?.startsWith(work.digest)) return work.digest;
  return work.nudge ? `${work.digest}-${fence}` : present;
}

async function leaveAsItIs(scope: StepScope, work: Apply, live: LiveObject): Promise<StepEnd> {
  const { release } = scope;
  if (!isHeldBy(live.metadata, release)) return { outcome: 'skipped' };
  if (work.nudge) await nudge(scope, live.metadata, work.digest);
  return { outcome: 'unchanged', receipt: receiptOf(live.metadata, release, work.digest) };
}

async function absorb({ cluster, ref, release, context }: StepScope, live: LiveObject): Promise<LiveObject> {
  const sets = setsToAbsorb(live.metadata, { release, ...context });
  if (sets.length === 0) return live;
  const patch = { metadata: { managedFields: withAbsorbed(live.metadata, release, sets) } };
  return cluster.mergePatch(ref, patch, { manager: managerOf(release), seen: versionOf(live.metadata) });
}

async function writeOrForce(scope: StepScope, work: Apply, live: LiveObject, change: Write): Promise<StepEnd> {
  const { cluster, ref, release, context } = scope;
  const manifestOf = async (coOwner: string): Promise<CoOwnerManifest> =>
    coOwner === context.movedFrom || (work.agreed?.includes(coOwner) && !(await scope.hasMovedOn(coOwner)))
      ? undefined
      : storedManifest(scope, { cluster: context.address.name, release: coOwner }, ref);
  try {
    return await write(scope, work, change);
  } catch (error) {
    if (!isFault(error, 'conflict')) throw error;
    const update = { manifest: change.manifest, live, release, digest: work.digest };
    const settled = await settleConflicts(cluster, update, error.conflicts, manifestOf);
    if ('objection' in settled) return waiting(ref, 'Conflict', settled.objection, { retryWindowMs: SHORT_WAIT_MS });
    return write(scope, work, { ...change, ...settled, force: true });
  }
}

async function update(
  scope: StepScope,
  work: Apply,
  desired: Manifest,
  found: LiveObject,
  patchesLeft = MAX_PATCHES,
): Promise<StepEnd> {
  const { cluster, ref, release, context } = scope;
  const live = await absorb(scope, found);
  const seen = versionOf(live.metadata);
  // Fields that were just taken over are as little our own doing as those that `strict` takes in.
  const options = { release, digest: work.digest, ignore: work.ignore, strict: context.strict || live !== found };
  const { manifest, yielded } = await withLiveValues(cluster, desired, live, options);
  const patchAndUpdate = async (patch: JsonObject): Promise<StepEnd> => {
    const patched = await cluster.mergePatch(ref, patch, { manager: managerOf(release), seen });
    return update(scope, work, desired, patched, patchesLeft - 1);
  };
  const preparation = patchesLeft > 0 && (await preparationFor(cluster, { manifest, live, release }));
  if (preparation) return patchAndUpdate(preparation);
  const digestAnnotation = digestAnnotationFor(scope, work, live);
  try {
    return await writeOrForce(scope, work, live, { manifest, seen, digestAnnotation, yielded });
  } catch (error) {
    if (isFault(error, 'immutable'))
      return recreate(scope, { manifest: desired, digest: work.digest, live: live.metadata }, error);
    const patch = patchesLeft > 0 && (await remedyFor(cluster, error, { manifest, live, release }));
    if (!patch) throw error;
    return patchAndUpdate(patch);
  }
}

async function readAndApply(scope: StepScope, work: Apply, manifest: Manifest): Promise<StepEnd> {
  const { cluster, ref, release, context } = scope;
  const live = await cluster.get(ref);
  if (live?.metadata.deletionTimestamp) return waitForDeletion(ref, live.metadata.finalizers);
  if (live && isUnmanaged(live.metadata)) return { outcome: 'skipped' };
  await scope.confirm();
  if (!live) return write(scope, work, { manifest, seen: null });
  const isOnce = optionsOf(manifest.metadata).apply === 'once';
  const owner = rightfulOwner(live.metadata, { ...context, release, adopt: context.adopt || isOnce });
  if (owner) return { outcome: 'failed', problem: managedElsewhere(ref, owner) };
  return isOnce ? leaveAsItIs(scope, work, live) : update(scope, work, manifest, live);
}

/** One request where the plan's view of the object still holds. Otherwise it is read, and decided on again. */
async function applyManifest(scope: StepScope, work: Apply, manifest: Manifest): Promise<StepEnd> {
  if (scope.firstTry && work.seen !== undefined) {
    try {
      return await write(scope, work, { manifest, seen: work.seen });
    } catch (error) {
      const mayBeLiveFault = work.seen !== null && isFault(error, 'invalid', 'unconvertible');
      if (!isFault(error, 'stale', 'conflict', 'immutable') && !mayBeLiveFault) throw error;
    }
  }
  return readAndApply(scope, work, manifest);
}

export async function applyObject(scope: StepScope, work: Apply): Promise<StepEnd> {
  const manifest = await scope.manifest(work.index);
  try {
    return await applyManifest(scope, work, manifest);
  } catch (error) {
    if (!isFault(error, 'unserved') || !optionsOf(manifest.metadata).awaitsKind) throw error;
    // An operator may take minutes to define the kind, so this is tried for the whole of the release's timeout.
    return waiting(scope.ref, 'UnknownKind', error.message);
  }
}
