import { type Deletion, deleteRefusalOf } from '../../core/ownership/delete-guards.ts';
import { helmMarksPatch, withdrawalPatch } from '../../core/ownership/leaving.ts';
import {
  isAnothersAlone,
  isHeldBy,
  managerOf,
  markOf,
  otherHolders,
  versionOf,
} from '../../core/ownership/release-metadata.ts';
import type { Dependants } from '../../core/plan/dependants.ts';
import type { JsonObject } from '../../model/objects/json.ts';
import type { LiveMetadata } from '../../model/objects/live-object.ts';
import type { ObjectRef } from '../../model/objects/manifest.ts';
import type { Work } from '../../model/state/run.ts';
import type { Cluster } from '../../ports/cluster.ts';
import { isFault, onFault } from '../../ports/cluster-error.ts';
import { isKindRemoved } from '../observe/removed-kind.ts';
import { deleteCleared, deleteObject } from './delete-object.ts';
import { nudge } from './nudge.ts';
import { type StepEnd, type StepScope, waitForDeletion, waiting } from './step-scope.ts';

const BRIEF_WAIT_MS = 3000;

/** A kind that the server no longer has took its objects with it. A kind whose server is down proves nothing. */
async function readIfServed(cluster: Cluster, ref: ObjectRef): Promise<LiveMetadata | undefined> {
  try {
    return await cluster.getMetadata(ref);
  } catch (error) {
    if (!isFault(error, 'unserved')) throw error;
    if (!(await isKindRemoved(cluster, ref, await cluster.discover({ fresh: true })))) throw error;
    return undefined;
  }
}

/** An object that is left for another tool gets that tool's marks first, so that a crash in between leaves it ours. */
async function letGo(scope: StepScope, found: LiveMetadata): Promise<StepEnd> {
  const { cluster, ref, release, context } = scope;
  const patch = async (live: LiveMetadata, change: JsonObject): Promise<LiveMetadata> => {
    await scope.confirm();
    return (await cluster.mergePatch(ref, change, { manager: managerOf(release), seen: versionOf(live) })).metadata;
  };
  const isOursAlone = isHeldBy(found, release) && otherHolders(found, release).length === 0;
  const heir = isOursAlone ? context.leaveTo : undefined;
  const live = typeof heir === 'object' ? await patch(found, helmMarksPatch(heir)) : found;
  await patch(live, withdrawalPatch(live, release, typeof heir === 'object' ? 'helm' : heir));
  return { outcome: 'let-go' };
}

/** Voids an earlier run's write to an object of another release, and leaves that object as it was. */
async function stayOut(scope: StepScope, live: LiveMetadata): Promise<StepEnd> {
  await scope.confirm();
  return letGo(scope, await nudge(scope, live, ''));
}

type Prune = Extract<Work, { action: 'prune' }>;

function purposeOf({ byHookPolicy, uninstall }: Prune): Deletion['purpose'] {
  if (byHookPolicy) return 'hook';
  return uninstall ? 'uninstall' : 'prune';
}

function afterDelete({ ref, context }: StepScope, result: 'gone' | 'terminating', finalizers?: string[]): StepEnd {
  return result === 'gone' || context.force ? { outcome: 'pruned' } : waitForDeletion(ref, finalizers);
}

/** A deployment leaves what pods still use for later. An uninstall is the last run, and waits for the pods. */
function waitForDependants({ ref }: StepScope, { awaitPods }: Prune, { reason, why }: Dependants): StepEnd {
  if (reason !== 'InUse') return waiting(ref, reason, why, { retryWindowMs: BRIEF_WAIT_MS });
  const skipping = { retryWindowMs: 0, otherwise: { outcome: 'skipped' } as const };
  return waiting(ref, reason, why, { soon: true, ...(!awaitPods && skipping) });
}

export async function pruneObject(scope: StepScope, work: Prune): Promise<StepEnd> {
  const { cluster, ref, context } = scope;
  if (scope.firstTry && work.seen) {
    const result = await deleteCleared(scope, work.seen).catch(onFault(['stale', 'unserved'], null));
    if (result) return afterDelete(scope, result);
  }
  const live = await readIfServed(cluster, ref);
  if (!live) return { outcome: 'pruned' };
  if (work.nudge && isAnothersAlone(live, { ...context, release: scope.release })) return stayOut(scope, live);
  const result = await deleteObject(scope, {
    purpose: purposeOf(work),
    live,
    uid: work.uid,
    keep: work.keep,
    movedFrom: work.inherited && context.movedFrom,
  });
  if (typeof result === 'string') return afterDelete(scope, result, live.finalizers);
  if ('reason' in result) return result.isLasting ? letGo(scope, live) : waitForDependants(scope, work, result);
  if (result.fate === 'hold') return { outcome: 'skipped' };
  return result.fate === 'let-go' ? letGo(scope, live) : { outcome: 'let-go' };
}

/** Our label stays until the successor's is there, so that the object always has an owner. A reconcile tries again. */
export async function handOver(scope: StepScope, work: Extract<Work, { action: 'hand-over' }>): Promise<StepEnd> {
  const { to } = work;
  const { cluster, ref, release } = scope;
  const live = await readIfServed(cluster, ref);
  const { installation } = scope.context;
  if (live && work.nudge && isAnothersAlone(live, { release, installation })) return stayOut(scope, live);
  if (!live || deleteRefusalOf({ purpose: 'prune', ref, live, release, installation })?.fate === 'forget')
    return { outcome: 'let-go' };
  if (isHeldBy(live, to)) return letGo(scope, live);
  if (work.nudge) {
    await scope.confirm();
    await nudge(scope, live, markOf(live, release).digest?.split('-')[0] ?? '');
  }
  const how = { soon: true, retryWindowMs: BRIEF_WAIT_MS, otherwise: { outcome: 'skipped' } as const };
  return waiting(ref, 'HandingOver', `release ${to} has yet to take it over`, how);
}
