import { LRUCache } from 'lru-cache';
import { targetName } from '../../model/state/bundle-state.ts';
import type { TargetId } from '../../model/state/order.ts';
import type { Target } from '../../model/state/target.ts';
import type { Snapshot } from '../state/document.ts';
import { draftOf } from '../state/document.ts';
import { targetDocument } from '../state/target-document.ts';

const MEMORY_CHARACTERS = 8 * 2 ** 20;

/** The states of the targets that this process has checked. Most are the same at the next pass, which one list then shows. */
export class WarmTargets {
  readonly #known = new LRUCache<string, Omit<Snapshot<Target>, 'value'>>({
    maxSize: MEMORY_CHARACTERS,
    sizeCalculation: ({ text }) => text.length,
  });

  find(id: TargetId, etag: string | undefined): Snapshot<Target> | undefined {
    const known = this.#known.get(targetName(id));
    return etag && known?.etag === etag ? { ...known, value: draftOf(targetDocument(id), known) } : undefined;
  }

  keep({ value, text, etag }: Snapshot<Target>): void {
    this.#known.set(targetName(value), { text, etag });
  }
}
