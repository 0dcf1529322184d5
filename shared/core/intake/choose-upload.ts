import { DROP_ID_METADATA, extensionOf } from '../../model/api/bucket-keys.ts';
import type { BundleState, Drop } from '../../model/state/bundle-state.ts';
import type { ObjectHead, ObjectInfo } from '../../ports/store.ts';
import type { KeyEvent } from './bucket-events.ts';
import { expiryOf } from './expiry.ts';

export type Choice =
  /** `fresh` when it has been written since it was last read. */
  | { kind: 'object'; key: string; fresh: boolean }
  | { kind: 'deleted' }
  /** Gone with no event to say so: it may be an accident, or an event that is still on its way. */
  | { kind: 'missing' }
  | { kind: 'nothing' };

export function versionsOf(objects: ObjectInfo[]): Record<string, string> {
  return Object.fromEntries(objects.map(({ key, etag, modified }) => [key, `${etag}@${modified}`]));
}

/** The objects as they were last listed, but for their sizes. */
export function lastListed({ seen }: BundleState): ObjectInfo[] {
  return Object.entries(seen).map(([key, version]) => {
    const cut = version.lastIndexOf('@');
    return { key, etag: version.slice(0, cut), modified: Number(version.slice(cut + 1)), size: 0 };
  });
}

/** When the drop that counts was written, by the bucket's clock. 0 when there is none. */
export function droppedAt({ seen, drop }: BundleState): number {
  return Number(seen[drop?.key ?? '']?.split('@').at(-1) ?? 0);
}

/** The objects that have been written since the last reading. Times are whole seconds, so events break ties. */
function freshAmong({ seen, drop }: BundleState, objects: ObjectInfo[], events: KeyEvent[]): ObjectInfo[] {
  const versions = versionsOf(objects);
  const writtenAt = (key: string): number =>
    Math.max(0, ...events.filter((each) => each.key === key && !each.removed).map(({ at }) => at));
  return objects
    .filter(({ key }) => versions[key] !== seen[key] || writtenAt(key) > (drop?.readAt ?? Number.POSITIVE_INFINITY))
    .sort((a, b) => b.modified - a.modified || writtenAt(b.key) - writtenAt(a.key));
}

/** Which of a bundle's keys counts now. The newest wins, and one that has lost never comes back by itself. */
export function chooseDrop(state: BundleState, objects: ObjectInfo[], events: KeyEvent[]): Choice {
  const { drop } = state;
  const fresh = freshAmong(state, objects, events).find(({ key }) => extensionOf(key));
  if (fresh) return { kind: 'object', key: fresh.key, fresh: true };
  if (!drop || drop.deleted) return { kind: 'nothing' };
  if (objects.some(({ key }) => key === drop.key)) return { kind: 'object', key: drop.key, fresh: false };
  return { kind: events.some(({ key, removed }) => removed && key === drop.key) ? 'deleted' : 'missing' };
}

/** A key with no usable extension is reported for as long as it is the bundle's latest upload. */
export function chooseBadKey(state: BundleState, objects: ObjectInfo[], events: KeyEvent[]): BundleState['badKey'] {
  const [latest] = freshAmong(state, objects, events);
  if (latest) return extensionOf(latest.key) ? null : { key: latest.key, etag: latest.etag };
  return objects.some(({ key }) => key === state.badKey?.key) ? state.badKey : null;
}

export function dropOf(upload: ObjectHead, flagsEtag: string | null, readAt: number): Drop {
  const [{ key, etag, metadata }, expiresAt] = [upload, expiryOf(upload)];
  const dropId = metadata[DROP_ID_METADATA] ?? null;
  return { key, etag, flagsEtag, dropId, readAt, missing: false, deleted: false, ...(expiresAt && { expiresAt }) };
}
