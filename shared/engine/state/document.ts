import { omit } from 'es-toolkit';
import { parseJson, stringifyJson } from '../../model/objects/json.ts';
import { type CheckedReader, DamagedError } from '../../model/state/checked-reader.ts';
import type { Loss, Versioned } from '../../model/state/format.ts';
import type { Clock } from '../../ports/clock.ts';
import { type Store, type StoredObject, WriteConflictError } from '../../ports/store.ts';

/** A JSON document in the state bucket that changes only by conditional write. */
export interface Document<T extends Versioned> {
  key: string;
  initial(): T;
  check: CheckedReader<Versioned>;
  /** Between what is stored and what the code works with. */
  decode(stored: Versioned): T;
  encode(value: T): Versioned;
  /** What a HEAD request should tell of it. */
  metadata?(value: T): Record<string, string>;
  onRead?(value: T): void;
}

export interface Snapshot<T> {
  value: T;
  text: string;
  etag: string | null;
}

export interface Updated<T, R> extends Snapshot<T> {
  result: R;
  changed: boolean;
}

interface Context {
  state: Store;
  clock: Clock;
}

const WRITES_REMEMBERED = 8;
const MAX_ATTEMPTS = 12;

export function newId(clock: Clock): string {
  return Math.floor(clock.random() * 36 ** 10)
    .toString(36)
    .padStart(10, '0');
}

export async function readDocument<T extends Versioned>(store: Store, document: Document<T>): Promise<Snapshot<T>> {
  return snapshotOf(document, await store.get(document.key));
}

/** A private copy of a snapshot's value. Its text has been checked or written by this process. */
export function draftOf<T extends Versioned>(document: Document<T>, { text }: Pick<Snapshot<T>, 'text'>): T {
  return document.decode(parseJson<Versioned>(text));
}

function snapshotOf<T extends Versioned>(document: Document<T>, stored: StoredObject | undefined): Snapshot<T> {
  const text = stored ? new TextDecoder().decode(stored.body) : JSON.stringify(document.encode(document.initial()));
  const value = stored ? document.decode(document.check(document.key, () => text)) : draftOf(document, { text });
  document.onRead?.(value);
  return { value, text, etag: stored?.etag ?? null };
}

/** A damaged document reads as one that has never been written, but with its ETag, so that it can be replaced. */
export interface Salvaged<T> extends Snapshot<T> {
  damage?: DamagedError;
}

export function salvage<T extends Versioned>(document: Document<T>, stored: StoredObject | undefined): Salvaged<T> {
  try {
    return snapshotOf(document, stored);
  } catch (damage) {
    if (!(damage instanceof DamagedError)) throw damage;
    return { ...snapshotOf(document, undefined), etag: stored?.etag ?? null, damage };
  }
}

export async function readSalvaged<T extends Versioned>(store: Store, document: Document<T>): Promise<Salvaged<T>> {
  return salvage(document, await store.get(document.key));
}

/** What has become of a document that is known to have reached this counter, if it no longer has. */
export function lossOf({ value, etag, damage }: Salvaged<Versioned>, reached: number): Loss | undefined {
  if (damage) return 'was damaged';
  if (value.counter >= reached) return undefined;
  return etag ? 'was an older copy' : 'was missing';
}

/** For a `change` that makes the document anew. */
export function replaceDraft<T extends Versioned>(draft: T, value: T): void {
  for (const field of Object.keys(draft)) Reflect.deleteProperty(draft, field);
  Object.assign(draft, value);
}

/** A document may be megabytes, so its content is written out once, for the comparison and for the write. */
function textOf({ formatVersion, counter, writes }: Versioned, content: string): string {
  return `${JSON.stringify({ formatVersion, counter, writes }).slice(0, -1)},${content.slice(1)}`;
}

export interface UpdateOptions<T, R> {
  /** It stands in for the first read. */
  from?: Snapshot<T>;
  /** For a document that takes more than `readDocument`. */
  read?(): Promise<Snapshot<T>>;
  /** The write waits for this, and is given up if it throws. */
  beforeWrite?(value: T, result: R): Promise<unknown>;
  /** Reads what will be needed once the write is done, so that the two round trips overlap. The write may yet fail. */
  meanwhile?(value: T, result: R): Promise<unknown>;
}

/**
 * Lets `change` edit a private copy of the document, and writes the copy if it differs. When another writer got there
 * first, `change` runs again on what that one wrote, so it must have no other effect.
 */
export async function updateDocument<T extends Versioned, R>(
  { state, clock }: Context,
  document: Document<T>,
  change: (draft: T) => R,
  { from, read = () => readDocument(state, document), beforeWrite, meanwhile }: UpdateOptions<T, R> = {},
): Promise<Updated<T, R>> {
  const writeId = newId(clock);
  let before = from ?? (await read());
  for (let attempt = 1; ; attempt++) {
    const value = before === from ? draftOf(document, before) : before.value;
    const result = change(value);
    const content = stringifyJson(omit(document.encode(value), ['formatVersion', 'counter', 'writes']));
    if (textOf(value, content) === before.text) return { ...before, value, result, changed: false };

    value.counter++;
    value.writes = [writeId, ...value.writes].slice(0, WRITES_REMEMBERED);
    const text = textOf(value, content);
    const options = { expect: before.etag, metadata: document.metadata?.(value), contentType: 'application/json' };
    await beforeWrite?.(value, result);
    const [write] = await Promise.allSettled([state.put(document.key, text, options), meanwhile?.(value, result)]);
    if (write.status === 'fulfilled') return { value, text, etag: write.value, result, changed: true };
    if (!(write.reason instanceof WriteConflictError) || attempt === MAX_ATTEMPTS) throw write.reason;

    if (attempt > 1) await clock.sleep(clock.random() * 10 * attempt ** 2);
    before = await read();
    if (before.value.writes.includes(writeId)) return { ...before, result, changed: true };
  }
}
