import { editFlags } from '../../config/flags/edit-flags.ts';
import { editYaml } from '../../config/flags/edit-yaml.ts';
import { grantIn } from '../../config/fleet/fleet-grant.ts';
import { decodeText } from '../../config/yaml/text.ts';
import { clustersFor, type Hotfix, revisionRunningOn } from '../../core/rollout/detours.ts';
import { flagsKey } from '../../model/api/bucket-keys.ts';
import type { RequestBody } from '../../model/api/request.ts';
import { inputError } from '../../model/problems/problem.ts';
import type { RolloutPosition, Write } from '../../model/state/bundle-state.ts';
import { admit, contentOf, storeSource } from '../intake/admit.ts';
import { type Asked, readUploaded } from './uploaded.ts';

type Body = RequestBody<'hotfix'>;

/** The values go last and for these clusters, so that nothing in the file outweighs them. */
function withEdit(
  bundle: string,
  flags: Uint8Array | undefined,
  clusters: string,
  edit: NonNullable<Body['flags']>,
): Uint8Array {
  const { release, unset } = edit;
  const edited = editYaml(flagsKey(bundle), flags ? decodeText(flags) : '', (file) =>
    editFlags(editFlags(file, { release, set: [], unset }), { ...edit, clusters }),
  );
  return Buffer.from(edited);
}

/** Makes and stores a revision from the one that the clusters run: with other files, or with other flags. */
export async function prepareHotfix(asked: Asked, head: RolloutPosition, body: Body, write: Write): Promise<Hotfix> {
  const { workspace, fleet, state } = asked;
  const { clusters, file, flags: edit } = body;
  if (grantIn(fleet, state.bundle).signedBy.length > 0)
    throw inputError(
      'PolicyRefused',
      'the policy requires a signature, which a hotfix has not got. Push a signed bundle',
    );
  if (!file === !edit) throw inputError('BadRequest', 'a hotfix needs exactly one of file and flags');
  const base = revisionRunningOn(state, clustersFor({ state, head, fleet }, clusters));
  const running = await workspace.input(state.bundle, base.source);
  const upload = file ? await readUploaded(asked, 'hotfix', file) : undefined;
  const flags = edit ? withEdit(state.bundle, running.flags, clusters, edit) : running.flags;
  const input = { ...running, flags, archive: upload ?? running.archive };
  const admitted = await admit(workspace, fleet, input, upload ? undefined : base.source);
  const content = await contentOf(asked, admitted);
  await storeSource(asked.runtime.state, content.source, admitted);
  return {
    ...content,
    writes: [write],
    etag: upload?.etag ?? base.etag,
    flagsEtag: base.flagsEtag,
    hotfix: { clusters, from: base.number },
  };
}
