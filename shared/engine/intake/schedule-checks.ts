import { partition, sum } from 'es-toolkit';
import { isOutage } from '../../core/failures/cluster-faults.ts';
import type { TargetStatus } from '../../model/api/status.ts';
import { IN_PROGRESS } from '../../model/api/status.ts';
import {
  answerOf,
  type BundleState,
  type BundleTarget,
  suspensionOf,
  targetsOf,
} from '../../model/state/bundle-state.ts';
import type { CheckMessage } from '../../model/state/messages.ts';
import { reachedBy } from '../../model/state/order.ts';
import { TARGETS_PREFIX, targetKey } from '../../model/state/state-keys.ts';
import type { Store } from '../../ports/store.ts';
import { enclose } from '../queue/envelopes.ts';
import { send } from '../queue/send.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** A rollback of a suspended target is seen through, although nothing repairs it afterwards. */
function isCutShort({ phase, problems }: Pick<TargetStatus, 'phase' | 'problems'>): boolean {
  return IN_PROGRESS.includes(phase) || problems.some(isOutage);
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

/** A page of a list costs as much as 13 reads, and not every read is saved. */
const CHECKS_A_PAGE = 50;

/** Adds the ETag of each target's state, where listing them costs less than the reads that this may save. */
async function withEtags(state: Store, checks: Check[]): Promise<Check[]> {
  const pages = Math.floor(checks.length / CHECKS_A_PAGE);
  const listed = pages > 0 ? await state.list(TARGETS_PREFIX, { limit: pages * 1000 }) : [];
  const etags = new Map(listed.map(({ key, etag }) => [key, etag]));
  return checks.map(({ message, objects }) => ({
    message: { ...message, etag: etags.get(targetKey(message.cluster, message.release)) },
    objects,
  }));
}

/** A cluster's `Ready` targets are checked together. Any other may have to be rendered, which can take long or crash. */
export async function sendChecks({ state, queues }: Pick<Runtime, 'state' | 'queues'>, checks: Check[]): Promise<void> {
  const [ready, others] = partition(checks, ({ message }) => message.known === 'Ready');
  const byCluster = (each: Check[]): Check[][] => [...Map.groupBy(each, ({ message }) => message.cluster).values()];
  const [together, alone] = partition(byCluster(ready), ({ length }) => length > 1);
  const envelopes = byCluster(await withEtags(state, together.flat())).flatMap((each) => {
    const sizes = new Map(each.map(({ message, objects }) => [message, objects]));
    return enclose([...sizes.keys()], CHECKED_TOGETHER, (message) => sizes.get(message) ?? 0);
  });
  await send(queues, [...[...others, ...alone.flat()].map(({ message }) => message), ...envelopes]);
}
