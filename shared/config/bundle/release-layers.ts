import { omit, pick } from 'es-toolkit';
import { type JsonObject, objectsAt, textAt, valueAt } from '../../model/objects/json.ts';
import { memoizeWeakly } from '../../model/objects/memoize-weakly.ts';
import { InputError } from '../../model/problems/problem.ts';
import { combine } from '../fields/combine.ts';
import type { Labels } from '../fields/label-sets.ts';
import { matcherOf } from '../fields/selector.ts';
import type { Path } from '../yaml/builder.ts';
import { checkMapping } from '../yaml/read-checked.ts';
import type { Mapping } from '../yaml/read-values.ts';
import { FLAG_FIELDS, type FlagLayer, flagLayerSchema, type ReleaseConfig, releaseSchema } from './release-schema.ts';

/** A release as one cluster gets it. Its flags are still in layers, since files and the cluster's come between. */
export type Release = ReleaseConfig & { namespace: string } & Pick<ReleaseDefinition, 'copyOf'>;

/** One place that gives a release some of its fields: `defaults`, the release itself, or an entry of `perCluster`. */
export interface Layer {
  /** Undefined when it holds everywhere. */
  clusters?: string;
  /** Without a cluster, only a layer that holds everywhere does. */
  holdsFor(labels: Labels | undefined): boolean;
  /** As written, flags aside. */
  fields: JsonObject;
  flags?: FlagLayer;
  lineOf(path: Path): number;
}

/** All that kubedrop.yaml says of a release. */
export interface ReleaseDefinition {
  name: string;
  /** In an instance, the name that the bundle's own files know it by. */
  copyOf?: string;
  file: string;
  /** Weakest first. Each has a field other than flags. */
  layers: Layer[];
  flagLayers: FlagLayer[];
}

export const layerOf = (fields: JsonObject): Layer => ({ fields, holdsFor: () => true, lineOf: () => 1 });

/** The mapping at `path` in a checked kubedrop.yaml, and then its `perCluster` entries. */
export function layersAt({ value, lineOf }: Mapping, path: (string | number)[]): Layer[] {
  const entries = objectsAt(value, ...path, 'perCluster').map((_, index) => [...path, 'perCluster', index]);
  return [path, ...entries].map((at) => {
    const written = (valueAt(value, ...at) ?? {}) as JsonObject;
    const clusters = textAt(written, 'clusters');
    const matches = clusters === undefined ? undefined : matcherOf(clusters);
    return {
      clusters,
      holdsFor: (labels) => !matches || (labels !== undefined && matches(labels)),
      fields: omit(written, ['name', 'clusters', 'perCluster', ...FLAG_FIELDS]),
      flags: {
        clusters,
        ...flagLayerSchema.parse(
          pick(
            written,
            FLAG_FIELDS.filter((key) => written[key]),
          ),
        ),
      },
      lineOf: (inner) => lineOf([...at, ...inner]),
    };
  });
}

export function defineRelease(name: string, file: string, layers: Layer[]): ReleaseDefinition {
  return {
    name,
    file,
    layers: layers.filter(({ fields }) => Object.keys(fields).length > 0),
    flagLayers: layers.flatMap(({ flags }) => flags ?? []),
  };
}

/** These layers as one release. Each is sound by itself, but together they may not be. */
export function releaseFrom({ name, copyOf, file, flagLayers }: ReleaseDefinition, layers: Layer[]): Release {
  const lineOf = (path: Path): number =>
    (layers.findLast(({ fields }) => String(path[0]) in fields) ?? layers.at(-1))?.lineOf(path) ?? 1;
  try {
    // A bundle's name, which a release may go by, has been checked elsewhere.
    const value = { ...layers.map(({ fields }) => fields).reduce(combine, {}), name: 'unnamed' };
    const { namespace = 'default', ...fields } = checkMapping(file, { value, repeats: [], lineOf }, releaseSchema);
    return { ...omit(fields, FLAG_FIELDS), name, ...(copyOf && { copyOf }), namespace, flagLayers };
  } catch (error) {
    if (!(error instanceof InputError)) throw error;
    const selectors = layers.flatMap(({ clusters }) => clusters ?? []);
    const where = `release ${name}${selectors.length > 0 ? `, for ${selectors.join(' and ')}` : ''}`;
    throw new InputError(error.problems.map((problem) => ({ ...problem, message: `${where}: ${problem.message}` })));
  }
}

export function layersFor({ layers }: ReleaseDefinition, labels: Labels | undefined): Layer[] {
  return layers.filter((layer) => layer.holdsFor(labels));
}

const withoutCluster = memoizeWeakly((definition: ReleaseDefinition) =>
  releaseFrom(definition, layersFor(definition, undefined)),
);

/** The release as a cluster with these labels gets it. The result is shared: read-only. */
export function releaseOn(definition: ReleaseDefinition, labels: Labels | undefined): Release {
  return labels && differsByCluster(definition)
    ? releaseFrom(definition, layersFor(definition, labels))
    : withoutCluster(definition);
}

/** Names the layers that hold for these labels. Clusters with the same name get the same release. */
export function variantNameOf({ layers }: ReleaseDefinition, labels: Labels | undefined): string {
  return layers.flatMap((layer, index) => (layer.holdsFor(labels) ? index : [])).join();
}

/** The selectors of the entries that give one of these fields. */
export function selectorsSetting({ layers }: ReleaseDefinition, keys: readonly string[]): string[] {
  return layers.flatMap(({ clusters, fields }) => (clusters && keys.some((key) => key in fields) ? clusters : []));
}

export const differsByCluster = ({ layers }: ReleaseDefinition): boolean => layers.some(({ clusters }) => clusters);
