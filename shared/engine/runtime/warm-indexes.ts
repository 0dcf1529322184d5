import { clamp, noop, sumBy } from 'es-toolkit';
import { LRUCache } from 'lru-cache';
import type { SiblingIndex } from '../../model/state/sibling-index.ts';

/** In objects. */
const MEMORY = 100_000;

interface Need {
  suffices(known: SiblingIndex): boolean;
  update(known: SiblingIndex | undefined): Promise<SiblingIndex>;
}

const sizeOf = ({ releases }: SiblingIndex): number => sumBy(Object.values(releases), ({ objects }) => objects.length);

/** The indexes that this process has read. Each entry says for itself how long it holds, so a copy is as good as the original. */
export class WarmIndexes {
  readonly #known = new LRUCache<string, SiblingIndex>({
    maxSize: MEMORY,
    sizeCalculation: (index) => clamp(sizeOf(index), 1, MEMORY),
  });
  readonly #updates = new Map<string, Promise<unknown>>();

  /** One job at a time updates an index, and the others then find that it suffices. */
  async get(key: string, { suffices, update }: Need): Promise<SiblingIndex> {
    for (; ; await this.#updates.get(key)) {
      const known = this.#known.get(key);
      if (known && suffices(known)) return known;
      if (this.#updates.has(key)) continue;
      const updating = update(known).then((index) => {
        this.#known.set(key, index);
        return index;
      });
      this.#updates.set(
        key,
        updating.catch(noop).finally(() => this.#updates.delete(key)),
      );
      return updating;
    }
  }
}
