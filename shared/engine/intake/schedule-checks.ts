import { partition, sum } from 'es-toolkit';
import { isOutage } from '../../core/failures/cluster-faults.ts';
import type { TargetStatus } from '../../model/api/status.ts';
import {
  answerOf,
  type BundleState,
  type BundleTarget,
  suspensionOf,
  targetsOf,
} from '../../model/state/bundle-state.ts';
import type { CheckMessage } from '../../model/state/messages.ts';
import { reachedBy } from '../../model/state/order.ts';
import type { Queues } from '../../ports/queue.ts';
import { enclose } from '../queue/envelopes.ts';
import { send } from '../queue/send.ts';

/** A rollback of a suspended target is seen through, although nothing repairs it afterwards. */
function isCutShort({ phase, problems }: Pick<TargetStatus, 'phase' | 'problems'>): boolean {
  return ['Pending', 'Applying', 'Waiting', 'Removing'].includes(phase) || problems.some(isOutage);
}

function isWatched(state: BundleState, target: BundleTarget): boolean {
  if (target.damage) return true;
  const answer = answerOf(target);
  const isActive = target.assignment?.kind === 'deploy' || target.assignment?.kind === 'remove';
  // Its check reads no cluster. It only finds out whether the target still has its state, and so its claim on the name.
  if (target.assignment?.kind === 'suspend') return answer !== undefined;
  return (
    isActive && answer !== undefined && !answer.finished && (!suspensionOf(state, target) || isCutShort(answer.status))
  );
}

/** The size is counted in objects. */
const CHECKED_TOGETHER = { count: 500, bytes: 10_000 };

export interface Check {
  message: CheckMessage;
  objects: number;
}

/**
 * On the schedule every target is checked. After a change of clusters or policy, only those that are held up get
 * another look, since the change may be what they were waiting for.
 */
export function checksFor(state: BundleState, scheduled: boolean): Check[] {
  const isHeldUp = (target: BundleTarget): boolean => ['Failed', 'Blocked'].includes(target.report?.status.phase ?? '');
  return targetsOf(state)
    .filter((target) => isWatched(state, target) && (scheduled || isHeldUp(target)))
    .map(({ cluster, release, report, damage }) => {
      const check = { type: 'check', bundle: state.bundle, cluster, release, ...reachedBy(report) } as const;
      // No target stays in `Pending`, so one whose state has been restored reports again.
      const known = damage ? 'Pending' : report?.status.phase;
      const message: CheckMessage = scheduled ? { ...check, cause: 'schedule', known } : { ...check, cause: 'wake' };
      return { message, objects: sum(Object.values(report?.status.counts ?? {})) };
    });
}

/** A cluster's `Ready` targets are checked together. Any other may have to be rendered, which can take long or crash. */
export function sendChecks(queues: Queues, checks: Check[]): Promise<void> {
  const sizes = new Map(checks.map(({ message, objects }) => [message, objects]));
  const [ready, others] = partition([...sizes.keys()], ({ known }) => known === 'Ready');
  const byCluster = [...Map.groupBy(ready, ({ cluster }) => cluster).values()];
  const envelopes = byCluster.flatMap((each) => enclose(each, CHECKED_TOGETHER, (message) => sizes.get(message) ?? 0));
  return send(queues, [...others, ...envelopes]);
}
