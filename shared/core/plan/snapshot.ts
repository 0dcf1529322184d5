import type { Manifest, ObjectRef } from '../../model/objects/manifest.ts';
import type { Inventory } from '../../model/state/inventory.ts';
import type { SiblingObjects } from './apply-stages.ts';
import type { ObservedObject } from './assess.ts';
import type { Verification } from './drift.ts';
import type { ObjectQuery, Observation } from './observation.ts';

/** The releases that are named, and those that want one of the objects or have objects in it. */
export interface SiblingQuery {
  objects: string[];
  releases: string[];
}

/** Each read that the planner may ask for: what it says in asking, and what it gets. */
interface Reads {
  /** The metadata of the objects that a release has, or is about to have. */
  metadata(query: { release: string; objects: ObjectQuery[] }): Observation;
  /** A dry run of an object whose metadata has changed since it was applied. */
  drift(observed: ObservedObject): Verification;
  /** What the release that this one was renamed from has left to it. */
  inheritedInventory(release: string): Inventory;
  /** At least those of the revision's other releases that the query concerns. Null when any can't be rendered. */
  siblings(query: SiblingQuery): SiblingObjects | null;
  namespace(ref: ObjectRef): 'present' | 'absent' | 'forbidden';
  /** The pods of a namespace, by the identity of each object that they use. Null when the list fails. */
  podUsers(namespace: string): ReadonlyMap<string, string[]> | null;
  /** The node ports, addresses and hosts that a live object has. */
  exclusiveValues(ref: ObjectRef): string[];
  /** Why the server would refuse to create this, or null if it would not. */
  createRefusal(body: Manifest): string | null;
}

export type ReadType = keyof Reads;
export type Query<T extends ReadType> = Parameters<Reads[T]>[0];
export type Answer<T extends ReadType> = ReturnType<Reads[T]>;

/** The snapshot has its answer under `key`. */
export type Read<T extends ReadType = ReadType> = { [Type in T]: { type: Type; key: string; query: Query<Type> } }[T];

/** The answers so far. */
export type Snapshot = { [T in ReadType]?: ReadonlyMap<string, Answer<T>> };

/** Gives the snapshot's answer. Where there is none yet it notes the read, and no plan is made in this round. */
export type LookUp = <T extends ReadType>(type: T, key: string, query: Query<T>) => Answer<T> | undefined;

export function openSnapshot(snapshot: Snapshot): { lookUp: LookUp; missing: Map<string, Read> } {
  const missing = new Map<string, Read>();
  const lookUp: LookUp = (type, key, query) => {
    const answer = snapshot[type]?.get(key);
    if (answer === undefined) missing.set(`${type} ${key}`, { type, key, query } as Read);
    return answer;
  };
  return { lookUp, missing };
}
