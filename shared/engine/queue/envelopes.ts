import pMap from 'p-map';
import { withOwnSecrets } from '../../model/masking/job-secrets.ts';
import type { BatchLimits } from '../../model/state/batches-of.ts';
import { batchesOf } from '../../model/state/batches-of.ts';
import type { CheckMessage, VisitMessage } from '../../model/state/messages.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { send } from './send.ts';

/*
 * A scheduled pass is mostly work that finds nothing to do, so its messages travel many to an envelope: the first of
 * them, with the rest as its `others`. A failure must not spread to those, so whatever fails is sent again by itself.
 */

type Enclosable = VisitMessage | CheckMessage;

const AT_ONCE = 16;

/** `sizeOf` is in whatever unit `limits.bytes` is. */
export function enclose<M extends Enclosable>(messages: M[], limits: BatchLimits, sizeOf: (message: M) => number): M[] {
  return batchesOf(messages, limits, sizeOf).map(([first, ...others]) => ({
    ...(first as M),
    ...(others.length > 0 && { others }),
  }));
}

export function enclosedIn<M extends Enclosable>({ others = [], ...first }: M): M[] {
  return [first, ...others] as M[];
}

/** Handles each as a job of its own, and returns the results of those that ended well. */
export async function eachOrResend<Item extends { message: Enclosable }, Result>(
  { queues, log }: Pick<Runtime, 'queues' | 'log'>,
  items: Item[],
  handle: (item: Item) => Promise<Result>,
): Promise<Result[]> {
  const failed: Enclosable[] = [];
  const attempt = async (item: Item): Promise<Result[]> => {
    try {
      return [await handle(item)];
    } catch (error) {
      log.warn('A message will be sent again by itself', {
        work: item.message.type,
        bundle: item.message.bundle,
        error,
      });
      failed.push(item.message);
      return [];
    }
  };
  const results = await pMap(items, (item) => withOwnSecrets(() => attempt(item)), { concurrency: AT_ONCE });
  await send(queues, failed);
  return results.flat();
}
