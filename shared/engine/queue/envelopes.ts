import pMap from 'p-map';
import { withOwnSecrets } from '../../model/masking/job-secrets.ts';
import type { BatchLimits } from '../../model/state/batches-of.ts';
import { batchesOf } from '../../model/state/batches-of.ts';
import type { CheckMessage, OrderMessage, VisitMessage } from '../../model/state/messages.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { fieldsOf } from './batch.ts';
import { send } from './send.ts';

/*
 * Messages whose jobs have much to share travel in an envelope: the first of them, with the rest as its `others`. A
 * failure must not spread to those, so whatever fails is sent again by itself.
 */

export type Enclosable = VisitMessage | CheckMessage | OrderMessage;

const AT_ONCE = 16;

/** `sizeOf` is in whatever unit `limits.bytes` is. */
export function enclose<M extends Enclosable>(messages: M[], limits: BatchLimits, sizeOf: (message: M) => number): M[] {
  return batchesOf(messages, limits, sizeOf).map(([first, ...others]) => ({
    ...(first as M),
    ...(others.length > 0 && { others }),
  }));
}

/** Each batch of orders unpacks the whole bundle, so a cluster gets no more than this many messages, in batches of ten. */
const ORDER_MESSAGES = 80;
const ORDER_BYTES = 256 * 1024;

export function encloseOrders(orders: OrderMessage[]): OrderMessage[] {
  return [...Map.groupBy(orders, ({ cluster }) => cluster).values()].flatMap((each) => {
    const limits = { count: Math.ceil(each.length / ORDER_MESSAGES), bytes: ORDER_BYTES };
    return limits.count > 1 ? enclose(each, limits, (order) => JSON.stringify(order).length) : each;
  });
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
        ...fieldsOf(item.message),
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
