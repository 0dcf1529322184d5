import { gunzipSync, gzipSync } from 'node:zlib';
import { once } from 'es-toolkit';
import { LRUCache } from 'lru-cache';
import { jobSecrets } from '../../model/masking/job-secrets.ts';
import { digestOf, stringifyJson } from '../../model/objects/json.ts';
import type { Manifest } from '../../model/objects/manifest.ts';
import { checkedReader, DamagedError } from '../../model/state/checked-reader.ts';
import { FORMAT_VERSION } from '../../model/state/format.ts';
import { type Rendered, type StoredRender, storedRenderSchema } from '../../model/state/stored-render.ts';
import type { PreparedRelease, RenderContext } from '../../ports/renderer.ts';
import { type Store, WriteConflictError } from '../../ports/store.ts';
import { ownSecretsOf } from './render-secrets.ts';

/** Of JSON, which takes some four times as much once it is parsed. */
const MEMORY_BYTES = 16 * 2 ** 20;

const readRender = checkedReader(storedRenderSchema);

/** Whoever holds a render may come to quote it. */
function learnRender<R extends StoredRender | undefined>(render: R): R {
  if (render) jobSecrets().learn(render, () => [...render.secretValues, ...ownSecretsOf(render)]);
  return render;
}

export function toStoredRender(
  { objects, ...rest }: Rendered,
  secretValues: string[],
  digest: (manifest: Manifest) => string = digestOf,
): StoredRender {
  const stored = objects.map((object) => ({ ...object, digest: digest(object.manifest) }));
  return learnRender({ formatVersion: FORMAT_VERSION, ...rest, objects: stored, secretValues });
}

export interface CachedRender {
  key: string;
  render: StoredRender;
  cache: 'hit' | 'miss';
}

type Renderable = Pick<PreparedRelease, 'render' | 'secretValues'>;

/** The renders in the state bucket, of which the most recently used are kept in memory. */
export class RenderStore {
  readonly #store: Store;
  readonly #memory = new LRUCache<string, { etag: string; render: StoredRender }>({ maxSize: MEMORY_BYTES });
  readonly #underWay = new Map<string, Promise<CachedRender>>();
  /** The renderer hands out the same manifest for an unchanged document, which spares hashing it again. */
  readonly #digests = new WeakMap<Manifest, string>();

  constructor(store: Store) {
    this.#store = store;
  }

  /** Reads a render from the bucket, and so proves that it has not been collected. */
  find(key: string): Promise<StoredRender | undefined> {
    return this.#read(key).then(({ render }) => render);
  }

  /** A damaged render counts as missing, and has an ETag by which to replace it. */
  async #read(key: string): Promise<{ render?: StoredRender | undefined; etag?: string }> {
    const known = this.#memory.get(key);
    const stored = await (known ? this.#store.getIfChanged(key, known.etag) : this.#store.get(key));
    if (stored === 'unchanged') return { render: learnRender(known?.render) };
    if (!stored) return this.#forget(key);
    // The jobs of a batch ask for one render side by side. The first answer is parsed, and the others share it.
    const meanwhile = this.#memory.get(key);
    if (meanwhile?.etag === stored.etag) return { render: learnRender(meanwhile.render) };
    const text = once(() => gunzipSync(stored.body).toString());
    try {
      return { render: learnRender(this.#remember(key, stored.etag, readRender(key, text), text())) };
    } catch (error) {
      if (!(error instanceof DamagedError)) throw error;
      return this.#forget(key, stored.etag);
    }
  }

  #forget(key: string, etag?: string): { etag?: string } {
    this.#memory.delete(key);
    return { etag };
  }

  /** Like `find`, but free when this process has seen the render before. */
  async load(key: string): Promise<StoredRender | undefined> {
    return learnRender(this.#memory.get(key)?.render) ?? this.find(key);
  }

  /**
   * Renders once for all who ask for a key, also while the first of them is still at it. With `rendersFirst` it is the
   * write that finds out whether the key is there.
   */
  async findOrRender(
    key: string,
    release: Renderable,
    context: RenderContext,
    rendersFirst?: boolean,
  ): Promise<CachedRender> {
    const shared = this.#underWay.get(key);
    if (shared) return { key, render: learnRender((await shared).render), cache: 'hit' };
    const rendering = this.#findOrRender(key, release, context, rendersFirst).finally(() => this.#underWay.delete(key));
    this.#underWay.set(key, rendering);
    return rendering;
  }

  async #findOrRender(
    key: string,
    release: Renderable,
    context: RenderContext,
    rendersFirst?: boolean,
  ): Promise<CachedRender> {
    const { render: found, etag: expect = null } = rendersFirst && !this.#memory.has(key) ? {} : await this.#read(key);
    if (found) return { key, render: found, cache: 'hit' };
    const render = toStoredRender(await release.render(context), release.secretValues, (each) => this.#digest(each));
    const text = stringifyJson(render);
    try {
      const etag = await this.#store.put(key, gzipSync(text, { level: 1 }), { expect });
      return { key, render: this.#remember(key, etag, render, text), cache: 'miss' };
    } catch (error) {
      if (rendersFirst && error instanceof WriteConflictError) return this.#findOrRender(key, release, context);
      const winner = error instanceof WriteConflictError ? await this.find(key) : undefined;
      if (!winner) throw error;
      return { key, render: winner, cache: 'hit' };
    }
  }

  #digest(manifest: Manifest): string {
    const digest = this.#digests.get(manifest) ?? digestOf(manifest);
    this.#digests.set(manifest, digest);
    return digest;
  }

  /** A render that is larger than the memory is still kept, alone, or every batch of its objects would read it again. */
  #remember(key: string, etag: string, render: StoredRender, text: string): StoredRender {
    this.#memory.set(key, { etag, render }, { size: Math.min(text.length, MEMORY_BYTES) });
    return render;
  }
}
