import type { RequestBody } from '../../model/api/request.ts';
import { inputError } from '../../model/problems/problem.ts';
import {
  type BundleState,
  type BundleTarget,
  clusterRolloutOf,
  isOrphaned,
  type Revision,
  type RolloutPosition,
  suspensionOf,
  targetName,
  targetsOf,
} from '../../model/state/bundle-state.ts';
import type { TargetId } from '../../model/state/order.ts';
import { inScope, overlap } from '../../model/state/scope.ts';
import { type ActionContext, keptRevision, requireInstalled } from './action-context.ts';
import { moveHead } from './advance.ts';
import { approve, breakFreeze } from './approve.ts';
import { ensureTarget, reorder } from './assign.ts';
import { releasesAt } from './cluster-releases.ts';
import { promote } from './detours.ts';
import { closedGates, destinationOf, isGated } from './gates.ts';
import { hasRun } from './track-record.ts';

function describeScope({ bundle }: BundleState, { cluster, release }: Partial<TargetId>): string {
  return `${release ? `release ${release} of ` : ''}${bundle}${cluster ? ` on ${cluster}` : ''}`;
}

function targetsInScope(state: BundleState, scope: Partial<TargetId>): BundleTarget[] {
  const targets = targetsOf(state).filter((target) => inScope(scope, target));
  if (targets.length > 0 || !(scope.cluster || scope.release)) return targets;
  throw inputError('UnknownTarget', `there is no ${describeScope(state, scope)}`);
}

function sync({ state }: ActionContext, { full, refresh, ...scope }: RequestBody<'sync'>): string {
  for (const target of targetsInScope(state, scope).filter((each) => each.assignment && !suspensionOf(state, each))) {
    reorder(state, target);
    if (full) target.fullAt = target.sequence;
    if (refresh) target.refreshAt = target.sequence;
  }
  return `checking ${describeScope(state, scope)}`;
}

/** A hotfix is for the clusters that it was made for, and a gate lets a cluster back only to what it has run. */
function mayReturnTo(state: BundleState, revision: Revision, target: TargetId): boolean {
  const rollout = clusterRolloutOf(state, target.cluster);
  if (!rollout || (!revision.hotfix && !isGated(state, rollout))) return true;
  return hasRun(rollout, revision) || state.slots[targetName(target)]?.lastReadyRevision === revision.number;
}

/** The latest revision before the one that runs which was Ready, or else simply the one before. */
function previousRevision(state: BundleState, targets: BundleTarget[], head: RolloutPosition): number {
  const running =
    targets.length > 0 ? Math.max(...targets.map(({ assignment }) => assignment?.revision ?? 0)) : head.revision;
  // What came between a hotfix and the revision that it was made from went to other clusters.
  const latest = state.revisions.find(({ number }) => number === running)?.hotfix?.from;
  if (latest !== undefined) return latest;
  const started = targets.filter(({ assignment }) => assignment?.revision === running);
  const earlier = state.revisions.filter(
    (revision) => revision.number < running && started.every((target) => mayReturnTo(state, revision, target)),
  );
  const wasReady = earlier.findLast(
    ({ number, wasReady }) => wasReady || targets.every(({ lastReadyRevision }) => lastReadyRevision === number),
  );
  const previous = wasReady ?? earlier.at(-1);
  if (!previous) throw inputError('UnknownRevision', `${state.bundle} has no revision before ${running}`);
  return previous.number;
}

function rollback(
  { state, head, now }: ActionContext,
  { revision: asked, reason, ...scope }: RequestBody<'rollback'>,
): string {
  requireInstalled({ state, head });
  const isManaged = (target: TargetId): boolean => !isOrphaned(state, target);
  const revision = asked ?? previousRevision(state, targetsInScope(state, scope).filter(isManaged), head);
  const kept = keptRevision(state, revision);
  // A cluster that its wave has yet to reach is never moved forward by a rollback.
  const reached = (cluster: string): boolean => {
    const rollout = clusterRolloutOf(state, cluster);
    return rollout?.wave != null && (kept.hotfix ? hasRun(rollout, kept) : (rollout.at?.revision ?? 0) >= revision);
  };
  const returning = Object.keys(state.clusters).flatMap((cluster) =>
    releasesAt(state, revision, cluster).map(({ name }) => ({ cluster, release: name })),
  );
  const targets = [...targetsOf(state), ...returning].filter(
    (target) => inScope(scope, target) && reached(target.cluster) && isManaged(target),
  );
  if (targets.length === 0)
    throw inputError('UnknownTarget', `revision ${revision} has never reached ${describeScope(state, scope)}`);
  const gated = targets.find((target) => !mayReturnTo(state, kept, target));
  if (gated) {
    const message = `revision ${revision} has never run on ${gated.cluster}, so the policy lets no rollback take it there`;
    throw inputError('Gated', message);
  }
  const since = new Date(now).toISOString();
  const pin = {
    kind: 'rollback',
    revision,
    reason: reason ?? 'rolled back',
    since,
    over: head.revision,
    automatic: false,
    everywhere: scope.cluster === undefined && !kept.hotfix,
    everyRelease: scope.release === undefined,
  } as const;
  for (const target of targets) ensureTarget(state, target).pin = { ...pin, counter: state.counter };
  return `rolling ${describeScope(state, scope)} back to revision ${revision}`;
}

function suspend({ state, now }: ActionContext, { reason = '', cluster, release }: RequestBody<'suspend'>): string {
  targetsInScope(state, { cluster, release });
  const others = state.suspensions.filter((each) => each.cluster !== cluster || each.release !== release);
  state.suspensions = [
    ...others,
    { cluster, release, reason, since: new Date(now).toISOString(), counter: state.counter },
  ];
  return `suspended ${describeScope(state, { cluster, release })}`;
}

/**
 * Another tool may have an orphaned part by now, so only a `resume` that names it takes it back. One that ends a wider
 * suspension does not.
 */
function takeBack(state: BundleState, scope: Partial<TargetId>): void {
  const names = ({ cluster, release }: Partial<TargetId>): boolean =>
    (cluster ?? scope.cluster) === scope.cluster && (release ?? scope.release) === scope.release;
  state.orphaned &&= state.orphaned.flatMap((part) => {
    if (!names(part)) return [part];
    if (part.cluster && part.release) return [];
    const rest = targetsOf(state).filter((target) => inScope(part, target) && !inScope(scope, target));
    return rest.map(({ cluster, release }) => ({ cluster, release }));
  });
}

/** A revision or an uninstall may have reached a cluster while its targets were held. It must not start in a freeze. */
function refuseStartInFreeze(state: BundleState, targets: BundleTarget[]): void {
  for (const { cluster, assignment } of targets) {
    const rollout = clusterRolloutOf(state, cluster);
    if (!rollout?.at) continue;
    const { at, wave } = rollout;
    const wouldEnd = (at.removal !== null || wave === null) && assignment?.kind === 'suspend';
    const { freeze } = closedGates(state, rollout, destinationOf(at));
    if (freeze && (wouldEnd || assignment?.revision !== at.revision || assignment.kind === 'remove'))
      throw inputError(
        'Gated',
        `resuming would change ${cluster}, which is frozen until ${new Date(freeze.until).toISOString()}`,
      );
  }
}

/** Resuming part of a wider suspension leaves the rest of it suspended, target by target. */
function resume({ state }: ActionContext, { cluster, release }: RequestBody<'resume'>): string {
  const scope = { cluster, release };
  const resumed = targetsInScope(state, scope);
  refuseStartInFreeze(
    state,
    resumed.filter((target) => target.pin || suspensionOf(state, target) || isOrphaned(state, target)),
  );
  for (const target of resumed) {
    const isHeld = target.report?.heldSince !== undefined;
    if (isHeld) reorder(state, target);
    // Whether a suspended target has lost its state shows only once it looks at its cluster again.
    if (isHeld || suspensionOf(state, target)) target.resumeAt = state.counter + 1;
  }
  state.suspensions = state.suspensions.flatMap((suspension) => {
    const isCovered =
      (cluster ?? suspension.cluster) === suspension.cluster && (release ?? suspension.release) === suspension.release;
    if (isCovered) return [];
    if (!overlap(suspension, scope) || !resumed.some((target) => inScope(suspension, target))) return [suspension];
    const rest = targetsOf(state).filter((target) => inScope(suspension, target) && !inScope(scope, target));
    return rest.map((target) => ({ ...suspension, cluster: target.cluster, release: target.release }));
  });
  for (const target of resumed) target.pin = null;
  takeBack(state, scope);
  return `resumed ${describeScope(state, scope)}`;
}

/** Leaves part of a bundle running. Later drops pass it by. */
function orphan(state: BundleState, scope: Partial<TargetId>): string {
  const targets = targetsInScope(state, scope);
  const [gated] =
    Object.entries(state.clusters).find(
      ([name, rollout]) => name === (scope.cluster ?? name) && isGated(state, rollout),
    ) ?? [];
  if (gated)
    throw inputError(
      'Gated',
      `the policy gates ${gated}, so only a whole bundle can be left running there. Suspend it instead`,
    );
  for (const target of targets) {
    target.pin = null;
    // Asking again tries again what has failed.
    if (target.assignment?.kind === 'remove') reorder(state, target);
  }
  const others = state.orphaned?.filter((part) => part.cluster !== scope.cluster || part.release !== scope.release);
  state.orphaned = [...(others ?? []), scope];
  return `letting go of ${describeScope(state, scope)}`;
}

function uninstall({ state, head }: ActionContext, body: RequestBody<'uninstall'>): string {
  const { force = false, keep = false, cluster, release } = body;
  if (cluster !== undefined || release !== undefined) {
    if (keep && cluster !== '' && release !== '') return orphan(state, { cluster, release });
    const why = keep ? 'a name is empty' : 'to delete part of a bundle, set `enabled: false` for it';
    throw inputError('BadRequest', `an uninstall of one cluster or release needs its name and \`keep\`: ${why}`);
  }
  moveHead(state, { ...head, removal: { mode: keep ? 'abandon' : 'uninstall', force } });
  state.refusal = null;
  if (state.drop) state.drop.missing = false;
  // Asking again tries again what has failed.
  for (const target of targetsOf(state)) if (target.assignment?.kind === 'remove') reorder(state, target);
  return `${keep ? 'letting go of' : 'uninstalling'} ${state.bundle}`;
}

export const actions = { sync, rollback, suspend, resume, approve, 'break-freeze': breakFreeze, promote, uninstall };
