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

/** Longer than a message that kills `render` takes to become a dead letter, so that two retries never overlap. */
const RETRY_INTERVAL_MS = 6 * 3_600_000;

/**
 * The first retry is due at once, since the cause may have been an outage. Work that fails again is likely to go on failing.
 * Only the schedule's retries count, since any other may have come while that outage lasted.
 */
export function isRetryDue(retriedAt: number | undefined, now: number): boolean {
  return retriedAt === undefined || now - retriedAt >= RETRY_INTERVAL_MS;
}
