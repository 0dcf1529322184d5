import { hasDeadLetter, isRetryDue, noteRetry, RETRY } from '../../core/failures/dead-letter.ts';
import { chooseDrop } from '../../core/intake/choose-upload.ts';
import type { BundleState } from '../../model/state/bundle-state.ts';
import type { ObjectHead, ObjectInfo } from '../../ports/store.ts';
import { send } from '../queue/send.ts';
import { changeBundle } from '../rollout/change-bundle.ts';
import type { Runtime } from '../runtime/runtime.ts';

/** Reading the drop became a dead letter, so it has no verdict of its own yet. */
export function awaitsRetry({ refusal }: BundleState): boolean {
  return hasDeadLetter(refusal) && refusal?.mayPass === true;
}

/** Whether the bucket still holds the very drop and flags whose reading became a dead letter. */
export function isQuarantined(state: BundleState, objects: ObjectInfo[], flags: ObjectHead | undefined): boolean {
  const { drop } = state;
  const choice = chooseDrop(state, objects, []);
  if (!awaitsRetry(state) || choice.kind !== 'object' || choice.key !== drop?.key) return false;
  return objects.find(({ key }) => key === drop.key)?.etag === drop.etag && (flags?.etag ?? null) === drop.flagsEtag;
}

/** Leaves the reading to a message of its own, so that it can't take the rest of a scheduled pass down with it. */
export async function retryIfDue(runtime: Runtime, { bundle, refusal }: BundleState): Promise<void> {
  const now = runtime.clock.now();
  if (!isRetryDue(refusal ?? {}, now)) return;
  await send(runtime.queues, [{ ...RETRY, type: 'visit', bundle, scheduled: false }]);
  await changeBundle(runtime, bundle, (draft) => {
    if (draft.refusal && awaitsRetry(draft)) noteRetry(draft.refusal, now);
  });
}
