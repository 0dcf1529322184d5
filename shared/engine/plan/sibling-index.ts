import { pick } from 'es-toolkit';
import pMap from 'p-map';
import { lacksReference, PendingError } from '../../core/reconcile/obstacle.ts';
import { withOwnSecrets } from '../../model/masking/job-secrets.ts';
import { digestOf } from '../../model/objects/json.ts';
import { idOf } from '../../model/objects/manifest.ts';
import { InputError } from '../../model/problems/problem.ts';
import { checkedReader } from '../../model/state/checked-reader.ts';
import { UNWRITTEN } from '../../model/state/format.ts';
import type { Sibling, Siblings } from '../../model/state/order.ts';
import type { SiblingEntry, SiblingIndex } from '../../model/state/sibling-index.ts';
import { siblingIndexSchema } from '../../model/state/sibling-index.ts';
import { listOf, releasesIn } from '../../model/state/sibling-list.ts';
import { siblingIndexKey } from '../../model/state/state-keys.ts';
import { currentOrder } from '../../model/state/target.ts';
import type { ObjectReader } from '../../ports/renderer.ts';
import type { Document, Snapshot } from '../state/document.ts';
import { readSalvaged, updateDocument } from '../state/document.ts';
import type { TargetContext } from '../targets/target-context.ts';
import { isAllowedSibling } from './check-objects.ts';
import { objectReaderOf } from './referenced-objects.ts';
import { resolveSibling } from './sibling-objects.ts';

/*
 * A release that prunes, or whose objects the policy limits, has to know what every other release of its revision wants.
 * In a large bundle one job finds that out for all, and each of the others then reads only the few that concern it.
 */

/** Up to this many siblings are cheaper to read than to index. */
const FEW = 3;
/** What a release renders may depend on references, and on what the cluster has by then. */
const ENTRY_MS = 5 * 60_000;
/** A claim that is older may be that of a job which has died. Doing the work twice does no harm. */
const CLAIM_MS = 60_000;
/** Beyond this, waiting would keep the function from other bundles' work. */
const WAIT_MS = 10_000;
const LOOK_AGAIN_MS = 250;

const check = checkedReader(siblingIndexSchema);

function indexDocument(key: string): Document<SiblingIndex> {
  return {
    key,
    initial: () => ({ ...UNWRITTEN, releases: {} }),
    check,
    decode: (stored) => stored as SiblingIndex,
    encode: (index) => index,
  };
}

/** What an entry has to be made from to count for this target. The targets of one drop have the same. */
function basisFor(
  { target, member, fleet }: TargetContext,
  { source, labels }: Siblings,
): (sibling: Sibling) => string {
  const surroundings = digestOf([member.version, labels, fleet.policy?.etag]).slice(0, 12);
  const ofRevision = `${surroundings} ${digestOf([source.archive.key, currentOrder(target)?.sequence]).slice(0, 12)}`;
  return ({ unchangedSince }) => (unchangedSince ? `${surroundings} ${unchangedSince}` : ofRevision);
}

async function survey(
  context: TargetContext,
  siblings: Siblings,
  sibling: Sibling,
): Promise<Omit<SiblingEntry, 'basis'>> {
  const reads: string[] = [];
  const readObject: ObjectReader = (ref) => {
    reads.push(idOf(ref));
    return objectReaderOf(context)(ref);
  };
  try {
    const desiredState = await resolveSibling({ ...context, readObject }, siblings, sibling);
    const objects = desiredState.objects.map(({ ref, manifest }) =>
      idOf({ ...ref, namespace: ref.namespace ?? (manifest.metadata.namespace || sibling.namespace) }),
    );
    const isAllowed = await isAllowedSibling(context, siblings, sibling.name, desiredState);
    return { state: isAllowed ? 'allowed' : 'refused', objects, reads };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    return { state: lacksReference(error) ? 'waits' : 'fails', objects: [], reads };
  }
}

function lackingIn(context: TargetContext, siblings: Siblings, index: SiblingIndex | undefined): Sibling[] {
  const [basisOf, now] = [basisFor(context, siblings), context.runtime.clock.now()];
  return releasesIn(siblings).filter((sibling) => {
    const entry = index?.releases[sibling.name];
    return entry?.basis !== basisOf(sibling) || (entry.expiresAt ?? Number.POSITIVE_INFINITY) < now;
  });
}

/** To the others, this release is a sibling too. */
function ownEntry({ target, isPreview }: TargetContext): Sibling[] {
  const goal = currentOrder(target)?.goal;
  return goal?.kind === 'deploy' && !isPreview ? [pick(goal.settings, ['name', 'namespace'])] : [];
}

/** Adds the entries that the index lacks, and drops those of releases that the bundle no longer has. */
async function completion(
  context: TargetContext,
  siblings: Siblings,
  known: SiblingIndex | undefined,
): Promise<(index: SiblingIndex) => void> {
  const [basisOf, lacking] = [
    basisFor(context, siblings),
    [...ownEntry(context), ...lackingIn(context, siblings, known)],
  ];
  const found = await pMap(lacking, (sibling) => withOwnSecrets(() => survey(context, siblings, sibling)), {
    concurrency: 16,
  });
  const expiresAt = context.runtime.clock.now() + ENTRY_MS;
  const entries = lacking.map((sibling, at) => {
    const isSettled = sibling.unchangedSince && found[at]?.state === 'allowed';
    return [sibling.name, { ...found[at], basis: basisOf(sibling), ...(!isSettled && { expiresAt }) }];
  });
  const names = [context.target.release, ...releasesIn(siblings).map(({ name }) => name)];
  return (index) => {
    index.releases = pick({ ...index.releases, ...known?.releases, ...Object.fromEntries(entries) }, names);
    delete index.claimedAt;
  };
}

/** Undefined while another job is at it. */
async function updateStored(
  context: TargetContext,
  siblings: Siblings,
  key: string,
): Promise<SiblingIndex | undefined> {
  const { runtime } = context;
  const document = indexDocument(key);
  const read = (): Promise<Snapshot<SiblingIndex>> => readSalvaged(runtime.state, document);
  const claim = (draft: SiblingIndex): boolean => {
    const now = runtime.clock.now();
    const isFree = now - (draft.claimedAt ?? 0) > CLAIM_MS && lackingIn(context, siblings, draft).length > FEW;
    if (isFree) draft.claimedAt = now;
    return isFree;
  };
  const claimed = await updateDocument(runtime, document, claim, { read });
  if (claimed.result) {
    const complete = await completion(context, siblings, claimed.value).catch(async (error) => {
      await updateDocument(runtime, document, (draft) => delete draft.claimedAt, { read });
      throw error;
    });
    return (await updateDocument(runtime, document, complete, { from: claimed, read })).value;
  }
  if (lackingIn(context, siblings, claimed.value).length <= FEW) return claimed.value;
  if (runtime.clock.now() - (claimed.value.claimedAt ?? 0) < WAIT_MS) return undefined;
  const message = "the revision's other releases are being rendered, to find out what they want";
  throw new PendingError({ object: '', reason: 'WaitingForSiblings', message });
}

async function update(
  context: TargetContext,
  siblings: Siblings,
  key: string,
  known: SiblingIndex | undefined,
): Promise<SiblingIndex> {
  if (context.isPreview) {
    const index = { ...UNWRITTEN, releases: {} };
    (await completion(context, siblings, known))(index);
    return index;
  }
  for (; ; await context.runtime.clock.sleep(LOOK_AGAIN_MS)) {
    const index = await updateStored(context, siblings, key);
    if (index) return index;
  }
}

/** The same revision with only the siblings that `isConcerned` picks from the index, and those that it knows nothing of. */
export async function narrowSiblings(
  context: TargetContext,
  siblings: Siblings | null,
  isConcerned: (index: SiblingIndex) => (release: string) => boolean,
): Promise<Siblings | null> {
  if (!siblings || releasesIn(siblings).length <= FEW) return siblings;
  const { runtime, bundle, target, isPreview } = context;
  const key = siblingIndexKey(bundle, target.cluster);
  const index = await runtime.siblingIndexes.get(isPreview ? `${key} ${siblings.source.archive.key}` : key, {
    suffices: (known) => lackingIn(context, siblings, known).length <= FEW,
    update: (known) => update(context, siblings, key, known),
  });
  const [lacking, picks] = [new Set(lackingIn(context, siblings, index)), isConcerned(index)];
  return {
    ...siblings,
    ...listOf(releasesIn(siblings).filter((sibling) => lacking.has(sibling) || picks(sibling.name))),
  };
}
