export interface BatchLimits {
  count: number;
  bytes: number;
}

/** Splits items, in order, into batches within both limits. An item that is too large by itself goes alone. */
export function batchesOf<Item>(items: Item[], limits: BatchLimits, bytesOf: (item: Item) => number): Item[][] {
  const batches: Item[][] = [];
  let room = 0;
  for (const item of items) {
    const bytes = bytesOf(item);
    const last = batches.at(-1);
    if (last && last.length < limits.count && bytes <= room) {
      last.push(item);
      room -= bytes;
    } else {
      batches.push([item]);
      room = limits.bytes - bytes;
    }
  }
  return batches;
}

/** Well under what SQS takes, so that ten such messages fit in one invocation's event. */
const MESSAGE_BYTES = 400 * 1024;

/** Splits items into the lists of as few messages as will hold them. */
export function messageLoads<Item>(items: Item[]): Item[][] {
  const limits = { count: Number.POSITIVE_INFINITY, bytes: MESSAGE_BYTES };
  return batchesOf(items, limits, (item) => Buffer.byteLength(JSON.stringify(item)));
}
