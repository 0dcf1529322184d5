import { sortBy } from 'es-toolkit';
import type { KeyEvent } from '../../core/intake/bucket-events.ts';
import { bundleNameIn } from '../../core/intake/bucket-events.ts';
import { lastListed, versionsOf } from '../../core/intake/choose-upload.ts';
import { bundlePrefix, extensionOf, flagsKey } from '../../model/api/bucket-keys.ts';
import { digestOf } from '../../model/objects/json.ts';
import type { BundleState } from '../../model/state/bundle-state.ts';
import type { ObjectHead, ObjectInfo, Readable } from '../../ports/store.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Workspace } from '../runtime/workspace.ts';
import type { Fetched } from './read-upload.ts';
import { fetchArchive, fetchFlags } from './read-upload.ts';

/** What the drop bucket has for one bundle. */
export interface Keys {
  objects: ObjectInfo[];
  flags: ObjectHead | undefined;
  /** What has been downloaded already. */
  fetched?: Upload | undefined;
}

export interface Upload {
  archive: Fetched | undefined;
  flags: Fetched | undefined;
}

interface Reader {
  runtime: Pick<Runtime, 'drop'>;
  workspace: Workspace;
  bundle: string;
}

/** A bundle's keys, with any extension or none. */
export async function listUploads(drop: Readable, bundle: string): Promise<ObjectInfo[]> {
  return (await drop.list(`bundles/${bundle}`)).filter(({ key }) => bundleNameIn(key) === bundle);
}

/** Tells two lists of a bundle's keys apart. */
export const listingOf = (objects: ObjectInfo[]): string => digestOf(versionsOf(objects));

/** `listing` is that of a scheduled pass. If it shows nothing new, what has come since is left to its event or the next pass. */
export async function readKeys(
  { runtime: { drop }, bundle }: Reader,
  state: BundleState,
  listing?: string,
): Promise<Keys> {
  const known = lastListed(state);
  const [objects, flags] = await Promise.all([
    listing === listingOf(known) ? known : listUploads(drop, bundle),
    drop.head(flagsKey(bundle)),
  ]);
  return { objects, flags };
}

export async function fetchUpload({ runtime: { drop }, workspace, bundle }: Reader, key: string): Promise<Upload> {
  const [archive, flags] = await Promise.all([fetchArchive(workspace, drop, key), fetchFlags(drop, bundle)]);
  return { archive, flags };
}

/** The key that these events say has been uploaded. It is nearly always the one that counts. */
export function announcedKey(bundle: string, events: KeyEvent[]): string | undefined {
  return events.findLast(({ key, removed }) => !removed && key.startsWith(bundlePrefix(bundle)) && extensionOf(key))
    ?.key;
}

/** The keys as they are if this upload is all that is new. */
export function expectedKeys(state: BundleState, fetched: Upload | undefined): Keys | undefined {
  const { archive, flags } = fetched ?? {};
  if (!archive) return undefined;
  const objects = sortBy([...lastListed(state).filter(({ key }) => key !== archive.key), archive], ['key']);
  return { objects, flags, fetched };
}

export function areSame(a: Keys, b: Keys): boolean {
  return listingOf(a.objects) === listingOf(b.objects) && a.flags?.etag === b.flags?.etag;
}
