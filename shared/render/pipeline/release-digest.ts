import { attempt, flattenObject, pick } from 'es-toolkit';
import pMap from 'p-map';
import type { Release, ReleaseDefinition } from '../../config/bundle/release-layers.ts';
import { normalPath } from '../../config/fields/field-schemas.ts';
import type { FileTree } from '../../config/files/file-tree.ts';
import { digestOfFiles } from '../../config/files/file-tree.ts';
import type { FlagsByRelease } from '../../config/flags/flags-file.ts';
import { flagFilesOf } from '../../config/releases/flag-inputs.ts';
import type { FlagSources } from '../../config/releases/release-flags.ts';
import type { JsonObject } from '../../model/objects/json.ts';
import { digestOf, objectsAt, textAt } from '../../model/objects/json.ts';
import { InputError } from '../../model/problems/problem.ts';
import type { Source } from '../output/source.ts';
import { remoteAddressOf } from '../remote/remote-address.ts';

/** Each is opened, although no cluster may need it. */
const MAX_VARIANTS = 16;

/** `!!int 3` reaches a chart as another type than 3, which `canonicalJson` doesn't tell apart. */
const withTypes = (value: unknown): string =>
  JSON.stringify(value, (_key, each) => (typeof each === 'bigint' ? { integer: String(each) } : each));

function readsFromOutside({ layers, flagLayers }: ReleaseDefinition): boolean {
  const references = [
    ...flagLayers.flatMap(({ overrides, flagsFrom }) => [
      ...overrides.flatMap(({ valueFrom }) => valueFrom ?? []),
      ...flagsFrom,
    ]),
    ...layers.flatMap(({ fields }) => objectsAt(fields, 'substitute', 'from')),
  ];
  return references.some((reference) => !textAt(reference, 'file'));
}

/** Any text that spells the path of a file counts, so that no field which names one can be overlooked. */
function filesNamedIn(fields: JsonObject, tree: FileTree): string[] {
  const texts = Object.values(flattenObject(fields)).filter((value) => typeof value === 'string');
  return texts.flatMap((text) => attempt(() => normalPath(text))[1] ?? []).filter((path) => tree.files.has(path));
}

/** See `OpenBundle.releaseDigests`. `open` gives the source of a variant whose files are in the bundle. */
export async function releaseDigestOf(
  definition: ReleaseDefinition,
  variants: Release[],
  { tree, pushed, flagsFile }: Pick<FlagSources, 'tree' | 'pushed' | 'flagsFile'>,
  open: (variant: Release) => Promise<Source>,
): Promise<string | undefined> {
  const { name, copyOf = name, layers, flagLayers } = definition;
  const enabled = variants.filter((variant) => variant.enabled);
  if (readsFromOutside(definition) || enabled.length > MAX_VARIANTS) return undefined;
  const own = (all: FlagsByRelease): unknown => pick(all, [name, copyOf]);
  const perCluster = flagsFile.perCluster.filter(
    ({ flags }) => Object.hasOwn(flags, name) || Object.hasOwn(flags, copyOf),
  );
  const flags = [own(pushed), own(flagsFile.releases), perCluster.map((entry) => [entry.clusters, own(entry.flags)])];
  const files = [
    ...enabled.flatMap((variant) => flagFilesOf(variant, tree)),
    ...layers.flatMap(({ fields }) => filesNamedIn(fields, tree)),
  ];
  try {
    const sources = await pMap(enabled, async (variant) => remoteAddressOf(variant) ?? (await open(variant)).digest);
    const written = withTypes([copyOf, layers.map(({ clusters, fields }) => [clusters, fields]), flagLayers, flags]);
    return digestOf([written, digestOfFiles(tree, new Set(files)), sources]);
  } catch (error) {
    // Only a cluster that needs this variant is told what is wrong with it.
    if (error instanceof InputError) return undefined;
    throw error;
  }
}
