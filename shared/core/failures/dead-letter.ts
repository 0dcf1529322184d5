import type { Problem } from '../../model/problems/problem.ts';
import type { Retry } from '../../model/state/messages.ts';
import { LAST_DELIVERY } from '../../ports/queue.ts';

export const DEAD_LETTER: Problem = {
  object: '',
  reason: 'DeadLetter',
  message:
    `a message failed ${LAST_DELIVERY - 1} times and was moved to the dead-letter queue. ` +
    "The function's log has the cause; `kubedrop redrive` replays it",
};

export function hasDeadLetter(outcome: { problems: Problem[] } | null): boolean {
  return outcome?.problems.some(({ reason }) => reason === 'DeadLetter' || reason === 'MessageDamaged') ?? false;
}

export const RETRY: Retry = { isolate: true, afterDeadLetter: true };

/** How often the work of a dead letter has been tried again, and when it last was. */
interface Retries {
  retriedAt?: number | undefined;
  retries?: number | undefined;
}

/** The first is shorter than the time between two scheduled reconciles. */
const RETRY_INTERVAL_MS = { first: 4 * 60_000, longest: 6 * 3_600_000 };

/** The first retry is due at once, and the interval then doubles: the cause may be an outage, or work that will always fail. */
export function isRetryDue({ retriedAt, retries = 1 }: Retries, now: number): boolean {
  const interval = Math.min(RETRY_INTERVAL_MS.first * 2 ** (retries - 1), RETRY_INTERVAL_MS.longest);
  return retriedAt === undefined || now - retriedAt >= interval;
}

export function noteRetry(work: Retries, now: number): void {
  work.retries = (work.retries ?? 0) + 1;
  work.retriedAt = now;
}

export function forgetRetries(work: Retries): void {
  delete work.retries;
  delete work.retriedAt;
}
