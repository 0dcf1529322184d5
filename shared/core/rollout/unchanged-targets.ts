import { memoize } from 'es-toolkit';
import { IN_PROGRESS } from '../../model/api/status.ts';
import type { Assignment, BundleState, BundleTarget } from '../../model/state/bundle-state.ts';
import { answerOf, revisionOf, targetName } from '../../model/state/bundle-state.ts';
import type { Report } from '../../model/state/order.ts';
import { noCounts } from '../../model/state/run.ts';
import { DRIFT_TREATMENT } from '../plan/assess.ts';
import { noteCarriedOut } from './carried-out.ts';
import { settingsAt } from './cluster-releases.ts';

/* A new revision costs nothing for a release that it leaves as it is: the target's order, and its answer, stand for both. */

export interface Move {
  target: BundleTarget;
  assignment: Assignment | null;
}

/** It has nothing left to do that the other releases of a later revision could have a say in. */
function isAtRest({ phase, counts, problems, warnings }: Report['status']): boolean {
  const isHeld = warnings.some(({ reason }) => ['PruneHeld', 'ConfirmationNeeded', 'StateRebuilt'].includes(reason));
  return phase === 'Ready' && counts.skipped === 0 && problems.length === 0 && !isHeld;
}

/** The stamp of a drop without its epoch, which leaves the version of the cluster's file. A pin's stays whole. */
const withoutEpoch = (stamp: string): string => stamp.replace(/^\d+/, '');

function changesNothing(state: BundleState, { target, assignment: next }: Move): boolean {
  const [last, status] = [target.assignment, answerOf(target)?.status];
  if (last?.kind !== 'deploy' || next?.kind !== 'deploy' || next.revision <= last.revision || target.pin) return false;
  const [before, after] = [last, next].map(
    ({ revision }) => revisionOf(state, revision)?.releaseDigests?.[target.release],
  );
  if (typeof before !== 'string' || before !== after || withoutEpoch(last.stamp) !== withoutEpoch(next.stamp))
    return false;
  // Where the schedule leaves drift alone, only a deployment puts it right.
  const { drift = 'none' } = settingsAt(state, next.revision, target) ?? {};
  return DRIFT_TREATMENT[drift] === 'repair' && status !== undefined && isAtRest(status);
}

/** A release whose dependency is deployed again waits for it, since the releases that depend on this one have to. */
export function findUnchanged(state: BundleState, moves: Move[]): Set<BundleTarget> {
  const candidates = new Map(moves.filter((move) => changesNothing(state, move)).map((move) => [move.target, move]));
  const isUnchanged: (target: BundleTarget) => boolean = memoize((target) => {
    const move = candidates.get(target);
    const dependsOn = move && settingsAt(state, move.assignment?.revision, target)?.dependsOn;
    const dependencies = dependsOn?.flatMap((release) => state.slots[targetName({ ...target, release })] ?? []);
    return dependencies?.every(isUnchanged) ?? false;
  });
  return new Set(candidates.keys().filter(isUnchanged));
}

/** Whether the target's latest order is for an earlier revision than its assignment. */
export function isUnchanged({ unchanged, sequence }: BundleTarget): boolean {
  return unchanged?.sequence === sequence;
}

/** Has the target's answer count for its new assignment, as that of a run which found nothing to do. */
export function keepAnswer(state: BundleState, target: BundleTarget): void {
  const { assignment, report, sequence, unchanged } = target;
  if (assignment?.kind !== 'deploy' || !report) return;
  const earlier = isUnchanged(target) ? unchanged?.revisions.filter((number) => revisionOf(state, number)) : undefined;
  target.unchanged = { sequence, revisions: [...(earlier ?? []), assignment.revision], stamp: assignment.stamp };
  target.lastReadyRevision = assignment.revision;
  const { counts, stages } = report.status;
  const status: Report['status'] = {
    ...report.status,
    cache: 'hit',
    counts: { ...noCounts(), unchanged: counts.created + counts.configured + counts.unchanged },
    stages: stages.filter(({ name }) => name === 'readiness'),
    changes: [],
  };
  target.report = { ...report, status };
  noteCarriedOut(target);
}

/** A target that has come to be stuck gets the order after all, since its own may name files and siblings that are gone. */
export function needsOrderAfterAll(target: BundleTarget, status: Report['status']): boolean {
  return isUnchanged(target) && !IN_PROGRESS.includes(status.phase) && !isAtRest(status);
}
