import { backoff } from '../../core/failures/backoff.ts';
import type { Trigger } from '../../core/reconcile/next-action.ts';
import { BlockedError, CycleError, classifyPlanningError } from '../../core/reconcile/obstacle.ts';
import { DEFAULT_TIMEOUT_MS } from '../../core/run/start.ts';
import { ifDamaged } from '../../model/state/checked-reader.ts';
import type { TargetId } from '../../model/state/order.ts';
import { currentOrder, type Target } from '../../model/state/target.ts';
import { send } from '../queue/send.ts';
import { updateDocument } from '../state/document.ts';
import { targetDocument } from '../state/target-document.ts';
import { type Attempt, commit } from './attempt.ts';

/** After these, the scheduled pass sweeps up. */
const SWEEP_RETRIES = 5;

/** A redelivery or an order may follow a try that recorded an obstacle, and failed before it asked for the next look. */
function mayHaveMissedCheck({ again, orders }: Trigger): boolean {
  return again || orders.length > 0;
}

/**
 * Asks another release to wake this one. It may have got there since it was read, with no waiter to wake or while this
 * order was not recorded yet, so in those cases the target looks again.
 */
async function waitOn({ runtime, trigger }: Attempt, { cluster, release }: TargetId, error: unknown): Promise<void> {
  const other = (error instanceof BlockedError || error instanceof CycleError) && error.release;
  if (!other) return;
  const { changed } = await updateDocument(runtime, targetDocument({ cluster, release: other }), ({ waiters }) => {
    if (!waiters.includes(release)) waiters.push(release);
  });
  if (changed || mayHaveMissedCheck(trigger))
    await send(runtime.queues, [{ type: 'check', cluster, release, cause: 'wake' }]);
}

/** Returns whether the obstacle was recorded. If it wasn't, the target has moved on. */
export async function recordObstacle(attempt: Attempt, target: Target, error: unknown): Promise<boolean> {
  const { runtime, trigger } = attempt;
  const { cluster, release, progress } = target;
  const order = currentOrder(target);
  const timeoutMs =
    (order?.goal.kind === 'deploy' ? order.goal : target.desired)?.settings.timeoutMs ?? DEFAULT_TIMEOUT_MS;
  const now = runtime.clock.now();
  const { obstacle, retry, retryAfterSeconds = 0 } = classifyPlanningError(error, progress.obstacle, now, timeoutMs);
  const isNew = obstacle.since !== progress.obstacle?.since;
  const lookAgain = (cause: 'retry' | 'late'): Promise<void> => {
    const delaySeconds = Math.max(retryAfterSeconds, backoff(trigger.attempt, runtime.clock));
    return send(runtime.queues, [
      { type: 'check', cluster, release, cause, attempt: trigger.attempt + 1, delaySeconds },
    ]);
  };
  // Sweeping up after a finished removal can wait for the cluster without anyone being told. What it has to leave for a
  // sibling is reported, since only the bundle knows whether that sibling still wants it.
  const isSweep = progress.kind !== 'unplanned' && !target.desired && progress.verdict?.applied;
  if (isSweep && obstacle.phase !== 'Blocked') {
    if (retry && trigger.causes.includes('late') && trigger.attempt < SWEEP_RETRIES) await lookAgain('late');
    return true;
  }
  if (!(await commit(attempt, [{ type: 'obstructed', obstacle }]))) return false;

  const fields = { bundle: order?.bundle, revision: order?.revision, cluster, release, problems: obstacle.problems };
  if (isNew) runtime.log.warn(`A target is ${obstacle.phase}`, fields);
  // A release whose state is damaged can wake nobody, but may be about to rebuild it.
  const isUnheard = await waitOn(attempt, target, error).catch(ifDamaged(() => true));
  const looksAgain = retry || (isUnheard && now - obstacle.since < timeoutMs);
  // Only one chain of retries: a scheduled check that meets the same obstacle starts none.
  if (looksAgain && (isNew || trigger.causes.includes('retry') || mayHaveMissedCheck(trigger)))
    await lookAgain('retry');
  return true;
}
