import { memoize } from 'es-toolkit';

/** For what is worked out from an object that is never edited. The result goes when the object does. */
export function memoizeWeakly<Key extends object, Value>(derive: (key: Key) => Value): (key: Key) => Value {
  return memoize(derive, { cache: new WeakMap() as never });
}
