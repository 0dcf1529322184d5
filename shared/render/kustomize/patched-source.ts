import pMap from 'p-map';
import { normalPath } from '../../config/fields/field-schemas.ts';
import { readText, sizeOfFile } from '../../config/files/file-tree.ts';
import { substituteIn } from '../../config/variables/substitute-object.ts';
import { digestOf } from '../../model/objects/json.ts';
import type { Source, SourceInput } from '../output/source.ts';
import { refuseEncrypted } from '../sops/encrypted-file.ts';
import { patchObjects } from './patch-objects.ts';

/** The source with the release's `patches` and `images` run over its objects. `tree` is the bundle's own. */
export async function withPatches(source: Source, { tree, release, tools, budget }: SourceInput): Promise<Source> {
  const { images } = release;
  if (release.patches.length + images.length === 0) return source;
  // kustomize is given every patch as text, and so has no path to follow.
  const patches = await pMap(release.patches, async ({ path, ...patch }) => {
    if (path === undefined) return patch;
    const file = normalPath(path);
    budget.spend(sizeOfFile(tree, file), { file });
    const text = await readText(tree, file);
    refuseEncrypted(file, text, 'list it under patches in a kustomization, where it is decrypted');
    return { ...patch, patch: text };
  });
  const changes = { patches, images };
  return {
    ...source,
    digest: digestOf([source.digest, changes]),
    isPlain: false,
    chart: source.chart && { ...source.chart, digest: digestOf([source.chart.digest, changes]) },
    async render(flags, context) {
      const filled = flags.substitution ? substituteIn(changes, { ...flags.substitution, textAt: /^/ }) : changes;
      return patchObjects(await source.render(flags, context), filled, tools);
    },
  };
}
