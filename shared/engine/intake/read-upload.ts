import { posix } from 'node:path';
import { MAX_ARCHIVE_BYTES } from '../../config/archive/limits.ts';
import { grantIn } from '../../config/fleet/fleet-grant.ts';
import { dropOf } from '../../core/intake/choose-upload.ts';
import { currentRevision, nextResolution, pinnedSource, versionChanges } from '../../core/intake/pins.ts';
import { newWrites } from '../../core/intake/provenance.ts';
import { noteAcceptance } from '../../core/recovery/rebuild-bundle.ts';
import { moveHead } from '../../core/rollout/advance.ts';
import { MAX_LISTED } from '../../core/run/progress.ts';
import { flagsKey } from '../../model/api/bucket-keys.ts';
import { mask } from '../../model/masking/mask.ts';
import { InputError, ifError, inputError } from '../../model/problems/problem.ts';
import {
  type BundleState,
  type Drop,
  nextRevisionNumber,
  type Refusal,
  type Revision,
} from '../../model/state/bundle-state.ts';
import { type ObjectHead, type Readable, type StoredObject, TooLargeError } from '../../ports/store.ts';
import type { JobContext } from '../runtime/runtime.ts';
import type { Workspace } from '../runtime/workspace.ts';
import type { Admitted, RevisionContent } from './admit.ts';
import { admit, checkSignatures, contentOf, storeSource } from './admit.ts';
import { promotedSource, refuseMovedPins } from './promoted-upload.ts';

const MAX_FLAGS_BYTES = 3 * 2 ** 20;

export type Fetched = StoredObject | (ObjectHead & { body?: undefined });

/** An object that is too large is known by its head alone. */
const headAlone = ifError(TooLargeError, ({ object }): Fetched => object);

export const fetchArchive = (workspace: Workspace, drop: Readable, key: string): Promise<Fetched | undefined> =>
  workspace.fetch(drop, key, MAX_ARCHIVE_BYTES).catch(headAlone);
export const fetchFlags = (drop: Readable, bundle: string): Promise<Fetched | undefined> =>
  drop.get(flagsKey(bundle), { maxBytes: MAX_FLAGS_BYTES }).catch(headAlone);

export function whole(fetched: Fetched): StoredObject {
  if (fetched.body) return fetched;
  const limit = fetched.key.startsWith('flags/') ? '3 MB' : '100 MB';
  throw inputError('TooLarge', `it is ${Math.ceil(fetched.size / 2 ** 20)} MB, and the limit is ${limit}`, {
    file: fetched.key,
  });
}

interface Context extends JobContext {
  state: BundleState;
  readAt: number;
  /** The object has been written since it was last judged. Nothing else resolves its remote sources again. */
  isNewDrop: boolean;
}

type Content = RevisionContent & Pick<Revision, 'writes'>;

export interface Verdict {
  record(draft: BundleState): void;
  /** Stores what the verdict refers to. It has to end before the state is written. */
  store?(): Promise<void>;
}

/** Null when it is the content of the revision that the bundle is already at. */
async function newRevisionOf(
  context: Context,
  archive: StoredObject,
  flags?: StoredObject,
): Promise<{ content: Content; admitted: Admitted } | null> {
  const { runtime, workspace, fleet, state, isNewDrop } = context;
  const { bundle: name } = state;
  await checkSignatures(runtime.drop, grantIn(fleet, name), [archive, flags]);
  const input = { name, archive: { name: posix.basename(archive.key), body: archive.body }, flags: flags?.body };
  const pinned = (!isNewDrop && pinnedSource(state, archive.etag)) || (await promotedSource(context, archive));
  const admitted = await admit(workspace, fleet, input, pinned);
  refuseMovedPins(archive, admitted);
  const current = currentRevision(state);
  if (current?.digest !== admitted.digest)
    return { admitted, content: { ...(await contentOf(context, admitted)), writes: newWrites(state, archive, flags) } };
  workspace.share(current.source, admitted.opened, admitted.remotes);
  return null;
}

function refusalFor({ problems, mayPass }: InputError): Refusal {
  const phase = problems[0]?.reason === 'SignatureMissing' ? 'Blocked' : 'Failed';
  return { phase, problems: [...mask(problems.slice(0, 4 * MAX_LISTED))], mayPass };
}

function accept(draft: BundleState, { etag, flagsEtag, readAt }: Drop, content: Content | null): void {
  const { revision = 0, epoch = 0 } = draft.head ?? {};
  const number = content ? nextRevisionNumber(draft) : revision;
  if (content)
    draft.revisions.push({ number, ...content, createdAt: readAt, etag, flagsEtag, phase: 'Pending', wasReady: false });
  draft.refusal = null;
  // A state that has been rebuilt may not know of the latest epoch, but its counter is beyond it.
  moveHead(draft, { revision: number, epoch: Math.max(epoch, draft.counter) + 1, removal: null });
}

/** Judges a dropped object with its flags. A refusal changes no target. */
export async function evaluateUpload(context: Context, archive: Fetched, flags: Fetched | undefined): Promise<Verdict> {
  const drop = dropOf(archive, flags?.etag ?? null, context.readAt);
  try {
    const made = await newRevisionOf(context, whole(archive), flags && whole(flags));
    const content = made?.content ?? null;
    const changes = content ? versionChanges(currentRevision(context.state)?.source, content.source) : [];
    const record = (draft: BundleState): void => {
      noteAcceptance(draft, drop);
      draft.drop = drop;
      draft.resolution = nextResolution(draft.resolution, drop, changes, context.isNewDrop);
      accept(draft, drop, content);
    };
    return made
      ? { record, store: () => storeSource(context.runtime.state, made.content.source, made.admitted) }
      : { record };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    // A refused upload may put off the expiry of what runs, but can't give it one, or take it away.
    const { expiresAt } = context.state.drop ?? {};
    const refused = { ...drop, expiresAt: expiresAt && (drop.expiresAt ?? expiresAt) };
    return { record: (draft) => Object.assign(draft, { drop: refused, refusal: refusalFor(error) }) };
  }
}
