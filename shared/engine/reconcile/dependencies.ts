import { BlockedError, CycleError } from '../../core/reconcile/obstacle.ts';
import { statusOf } from '../../core/reconcile/report.ts';
import type { DeployGoal, Order, RemoveGoal, TargetId } from '../../model/state/order.ts';
import { findSibling } from '../../model/state/sibling-list.ts';
import { currentOrder, type Target } from '../../model/state/target.ts';
import type { Store } from '../../ports/store.ts';
import { readIntactTarget, readNeighbour } from '../state/target-document.ts';

/**
 * A release of the same bundle must be ready at this revision, not just at the one before. One that was left running
 * for another tool holds nothing up.
 */
function isReadyFor(dependency: Target, { bundle, revision, goal }: Order<DeployGoal>): boolean {
  const order = currentOrder(dependency);
  if (order?.goal.kind === 'remove') return order.goal.keep;
  if (order?.goal.kind !== 'deploy' || statusOf(dependency, order).phase !== 'Ready') return false;
  const sibling = order.bundle === bundle && findSibling(goal.siblings, dependency.release);
  return !sibling || order.revision >= revision || order.sequence === sibling.unchangedSince || order.goal.rollback;
}

/** On a rebuilt cluster, a release that has yet to notice still believes that it is ready. */
function isOnFormerCluster({ clusterUid, inventory }: Target, { formerClusterUid }: Target): boolean {
  return (
    clusterUid !== null && clusterUid === formerClusterUid && Object.values(inventory).some(({ receipt }) => receipt)
  );
}

/** A bundle's own cycles are refused when it is read. This finds those that span bundles. */
async function refuseCycle(
  state: Store,
  id: TargetId,
  waitedFor: Target,
  path: string[],
  seen: Set<string>,
): Promise<void> {
  const goal = currentOrder(waitedFor)?.goal;
  if (goal?.kind !== 'deploy' || waitedFor.progress.kind !== 'unplanned') return;
  for (const next of goal.settings.dependsOn) {
    const onward = [...path, next];
    if (next === id.release) throw new CycleError(onward);
    if (seen.has(next)) continue;
    const dependency = await readIntactTarget(state, { cluster: id.cluster, release: next });
    await refuseCycle(state, id, dependency, onward, seen.add(next));
  }
}

function waitFor(release: string, message: string): BlockedError {
  return new BlockedError(release, [{ object: '', reason: 'WaitingForRelease', message }], release);
}

export async function checkDependencies(state: Store, id: Target, order: Order<DeployGoal>): Promise<void> {
  for (const name of order.goal.settings.dependsOn) {
    const dependency = await readIntactTarget(state, { cluster: id.cluster, release: name });
    if (isReadyFor(dependency, order) && !isOnFormerCluster(dependency, id)) continue;
    await refuseCycle(state, id, dependency, [id.release, name], new Set([name]));
    throw waitFor(name, `it depends on release ${name}, which is not Ready on ${id.cluster}`);
  }
}

/** Dependants go first. A release that is being taken over goes once its heir has everything. */
export async function checkDependants(state: Store, id: TargetId, { bundle, goal }: Order<RemoveGoal>): Promise<void> {
  if (goal.heir && (await readNeighbour(state, id, goal.heir)).desired?.state !== 'applied') {
    throw waitFor(goal.heir, `release ${goal.heir} has yet to take it over`);
  }
  for (const name of goal.force || goal.keep ? [] : goal.dependants) {
    const dependant = await readNeighbour(state, id, name);
    const stands = dependant.owner === bundle && dependant.desired && currentOrder(dependant)?.goal.kind !== 'detach';
    if (stands) throw waitFor(name, `release ${name} depends on it, and has to go first`);
  }
}
