import { optionsOf } from '../../model/objects/annotations.ts';
import { digestOf } from '../../model/objects/json.ts';
import type { LiveMetadata, ManagedFieldsEntry, ObjectVersion } from '../../model/objects/live-object.ts';
import type { Metadata } from '../../model/objects/manifest.ts';
import type { Receipt } from '../../model/state/inventory.ts';

const MANAGER_PREFIX = 'kubedrop/';
const LABEL_PREFIX = 'release.kubedrop.dev/';
const DIGEST_PREFIX = 'digest.kubedrop.dev/';

export const managerOf = (release: string): string => `${MANAGER_PREFIX}${release}`;
export const labelOf = (release: string): string => `${LABEL_PREFIX}${release}`;
export const digestAnnotationOf = (release: string): string => `${DIGEST_PREFIX}${release}`;

export function isReleaseMetadataKey(key: string): boolean {
  return key.startsWith(LABEL_PREFIX) || key.startsWith(DIGEST_PREFIX);
}

/** The release behind a field manager, if it is one of kubedrop's. */
export function releaseOfManager(manager: string): string | undefined {
  return manager.startsWith(MANAGER_PREFIX) ? manager.slice(MANAGER_PREFIX.length) : undefined;
}

export function isUnmanaged(live: Metadata): boolean {
  return optionsOf(live).unmanaged;
}

export function appliedFields(live: LiveMetadata, release: string): ManagedFieldsEntry | undefined {
  return live.managedFields?.find(
    ({ manager, operation, subresource }) => manager === managerOf(release) && operation === 'Apply' && !subresource,
  );
}

/** The value of a digest annotation, which ends in the installation that wrote it. Those of earlier versions name none. */
export function signedBy(installation: string | undefined, digest: string): string {
  return installation ? `${digest}@${installation}` : digest;
}

export function markOf(live: Metadata | undefined, release: string): { digest?: string; installation?: string } {
  const [digest, installation] = live?.annotations?.[digestAnnotationOf(release)]?.split('@') ?? [];
  return { digest, installation };
}

/** Whether the release last applied the object from the manifest with this digest. */
export function carriesDigest(live: LiveMetadata, { release, digest }: { release: string; digest: string }): boolean {
  return live.annotations?.[digestAnnotationOf(release)]?.startsWith(digest) === true;
}

/** The label alone proves nothing: controllers and people copy labels. */
export function isHeldBy(live: LiveMetadata, release: string): boolean {
  return live.labels?.[labelOf(release)] !== undefined && appliedFields(live, release) !== undefined;
}

/** The other releases that may hold it. A label or a field manager is enough, since a delete depends on it. */
export function otherHolders(live: LiveMetadata, release: string): string[] {
  const labelled = Object.keys(live.labels ?? {})
    .filter((key) => key.startsWith(LABEL_PREFIX))
    .map((key) => key.slice(LABEL_PREFIX.length));
  const managing = (live.managedFields ?? []).flatMap(({ manager }) => releaseOfManager(manager) ?? []);
  return [...new Set([...labelled, ...managing])].filter((holder) => holder !== release);
}

/** Another installation that holds the object. One that this release holds as well is shared, as between any releases. */
export function otherInstallationOf(
  live: LiveMetadata,
  { release, installation }: { release: string; installation?: string | undefined },
): string | undefined {
  if (!installation) return undefined;
  const holders = isHeldBy(live, release)
    ? [release]
    : otherHolders(live, release).filter((each) => isHeldBy(live, each));
  return holders.map((holder) => markOf(live, holder).installation).find((each) => each && each !== installation);
}

/** Whether other releases of this installation hold and manage the object, and this one doesn't. */
export function isAnothersAlone(
  live: LiveMetadata,
  holder: { release: string; installation?: string | undefined },
): boolean {
  const isHeld = otherHolders(live, holder.release).some((other) => isHeldBy(live, other));
  return isHeld && !isHeldBy(live, holder.release) && !otherInstallationOf(live, holder) && !isUnmanaged(live);
}

/** Whoever changes or removes a field that we applied takes it out of our field set, and so changes this. */
export function fingerprintOf(live: LiveMetadata, release: string): string {
  const digestAnnotation = live.annotations?.[digestAnnotationOf(release)];
  return digestOf([digestAnnotation, appliedFields(live, release)?.fieldsV1]).slice(0, 16);
}

export function receiptOf(live: LiveMetadata, release: string, digest: string): Receipt {
  return { uid: live.uid, generation: live.generation ?? 0, digest, fingerprint: fingerprintOf(live, release) };
}

export function versionOf({ uid, resourceVersion }: LiveMetadata): ObjectVersion {
  return { uid, resourceVersion };
}
