import { mapValues, uniqBy, zipObject } from 'es-toolkit';
import pMap from 'p-map';
import { matchingSelectors, settingsOn } from '../../config/bundle/cluster-settings.ts';
import type { Fleet, RegisteredCluster } from '../../config/fleet/fleet.ts';
import { grantIn } from '../../config/fleet/fleet-grant.ts';
import { checkSettings, type Grant } from '../../config/policy/grant.ts';
import { isSignedBy } from '../../config/policy/signature.ts';
import { selectedBy } from '../../core/rollout/select-clusters.ts';
import { MAX_LISTED } from '../../core/run/progress.ts';
import { signatureKey } from '../../model/api/bucket-keys.ts';
import { mask } from '../../model/masking/mask.ts';
import { digestOf } from '../../model/objects/json.ts';
import { ifError, inputError } from '../../model/problems/problem.ts';
import type { BundleSettings } from '../../model/settings/bundle-settings.ts';
import type { Revision } from '../../model/state/bundle-state.ts';
import type { Source } from '../../model/state/order.ts';
import { sourcesPrefix } from '../../model/state/state-keys.ts';
import type { BundleInput, OpenBundle, Remote } from '../../ports/renderer.ts';
import { type Readable, type Store, type StoredObject, TooLargeError } from '../../ports/store.ts';
import type { JobContext, Runtime } from '../runtime/runtime.ts';
import { ifSourceMissing, type Workspace } from '../runtime/workspace.ts';
import { newId } from '../state/document.ts';

const MAX_SIGNATURE_BYTES = 2 ** 20;

type Remotes = Record<string, { digest: string }>;

const digestsOf = (remotes: Remotes): Record<string, string> => mapValues(remotes, ({ digest }) => digest);

/** What an exported revision says of its remote sources, and what its upload to another bundle must resolve to. */
export const pinsDigestOf = (remotes: Remotes): string => digestOf(digestsOf(remotes));

async function checkSignature(drop: Readable, { key, body }: StoredObject, { signedBy }: Grant): Promise<void> {
  // A file that is too large to be a signature is read as an empty one.
  const signature = await drop
    .get(signatureKey(key), { maxBytes: MAX_SIGNATURE_BYTES })
    .catch(ifError(TooLargeError, () => ({ body: new Uint8Array() })));
  const details = { file: key, mayPass: true };
  if (!signature)
    throw inputError('SignatureMissing', `the policy requires a signature at ${signatureKey(key)}`, details);
  if (isSignedBy(body, signature.body, signedBy)) return;
  const message = `${signatureKey(key)} is no signature of this object by a key that the policy lists`;
  throw inputError('SignatureInvalid', message, details);
}

export async function checkSignatures(
  drop: Readable,
  grant: Grant,
  objects: (StoredObject | undefined)[],
): Promise<void> {
  for (const object of grant.signedBy.length > 0 ? objects : []) {
    if (object) await checkSignature(drop, object, grant);
  }
}

export interface Admitted extends Pick<Revision, 'digest' | 'outline'> {
  input: BundleInput;
  opened: OpenBundle;
  remotes: Record<string, Remote>;
}

async function storedRemotes(workspace: Workspace, source: Source): Promise<Record<string, Remote>> {
  const releases = Object.keys(source.remotes);
  return zipObject(releases, (await pMap(releases, (release) => workspace.remote(source, release))) as Remote[]);
}

async function fetchRemotes(
  workspace: Workspace,
  opened: OpenBundle,
  grant: Grant,
  clusters: RegisteredCluster[],
  pins?: Source['remotes'],
): Promise<Record<string, Remote>> {
  const remotes = await opened.fetchRemotes(grant, clusters, undefined, pins);
  for (const { body } of new Set(Object.values(remotes))) await workspace.reserve(body.length);
  const [moved] = Object.entries(pins ?? {}).find(([key, { digest }]) => remotes[key]?.digest !== digest) ?? [];
  if (!moved) return remotes;
  const message = `the stored source of release ${moved.split('@')[0]} is lost, and its address now has other content`;
  throw inputError('SourceMissing', message);
}

/** What a cluster that joins later would get is judged when it is planned. */
function checkOutline(grant: Grant, outline: BundleSettings, clusters: RegisteredCluster[]): void {
  const matches = uniqBy(
    clusters.map(({ labels }) => matchingSelectors([outline], labels)),
    (each) => each.join('\n'),
  );
  for (const release of outline.releases) {
    grant.checkRelease(release.name);
    for (const each of release.layers ? matches : [[]]) checkSettings(grant, settingsOn(release, each));
  }
  for (const member of clusters) grant.checkCluster(member);
}

/**
 * Unpacks a bundle and refuses whatever can be found wrong with it, or outside its policy, without a cluster. With
 * `pinned` it keeps that source's remote charts and archives, and fetches only those that are lost, at the same versions.
 */
export async function admit(
  workspace: Workspace,
  fleet: Fleet,
  input: BundleInput,
  pinned?: Source,
): Promise<Admitted> {
  const grant = grantIn(fleet, input.name);
  const opened = await workspace.unpack(input);
  const { outline } = opened;
  const clusters = selectedBy(outline, fleet);
  checkOutline(grant, outline, clusters);
  await opened.check(grant, clusters);
  const fetch = (): Promise<Record<string, Remote>> =>
    fetchRemotes(workspace, opened, grant, clusters, pinned?.remotes);
  const remotes = await (pinned ? storedRemotes(workspace, pinned).catch(ifSourceMissing(fetch)) : fetch());
  return { input, opened, outline, remotes, digest: digestOf([opened.digest, digestsOf(remotes)]) };
}

/** Where a revision's inputs go. No key is ever used twice, so collecting an old one can't race with a new revision. */
export function sourceFor({ clock }: Pick<Runtime, 'clock'>, { input, remotes }: Admitted): Source {
  const folder = `${sourcesPrefix(input.name)}${newId(clock)}`;
  return {
    archive: { key: `${folder}/archive`, name: input.archive.name, size: input.archive.body.length },
    flags: input.flags ? `${folder}/flags` : null,
    flagsSize: input.flags?.length,
    remotes: mapValues(remotes, ({ digest, version, body }, release) => ({
      key: `${folder}/remote-${release.replace('@', '.')}`,
      digest,
      version,
      size: body.length,
    })),
  };
}

/** The dropped key may be overwritten at any time, and a cluster in a later wave still has to render this revision. */
export async function storeSource(state: Store, source: Source, { input, remotes }: Admitted): Promise<void> {
  await Promise.all([
    state.put(source.archive.key, input.archive.body),
    source.flags && input.flags && state.put(source.flags, input.flags),
    ...Object.entries(source.remotes).map(([release, { key }]) => state.put(key, (remotes[release] as Remote).body)),
  ]);
}

/** With what else could give a release another render, or another verdict on its objects. */
async function releaseDigestsOf(
  { runtime, fleet }: JobContext,
  { opened, outline, remotes }: Admitted,
): Promise<Revision['releaseDigests']> {
  if (outline.releases.length < 2) return undefined;
  const shared = [await runtime.managerUid(), fleet.policy?.etag];
  const pins = Map.groupBy(Object.entries(digestsOf(remotes)), ([key]) => key.split('@')[0]);
  const whole = (digest: string, release: string): string => digestOf([digest, pins.get(release), shared]).slice(0, 20);
  return mapValues(await opened.releaseDigests(), whole);
}

export type RevisionContent = Pick<Revision, 'digest' | 'releaseDigests' | 'source' | 'outline' | 'warnings'>;

/** The fields of the revision that what was admitted makes. They must not be recorded before `storeSource` has ended. */
export async function contentOf(context: JobContext, admitted: Admitted): Promise<RevisionContent> {
  const { runtime, workspace } = context;
  const { digest, outline, opened, remotes } = admitted;
  const source = sourceFor(runtime, admitted);
  workspace.share(source, opened, remotes);
  const warnings = [...mask(opened.warnings.slice(0, MAX_LISTED))];
  return { digest, releaseDigests: await releaseDigestsOf(context, admitted), outline, source, warnings };
}
