import { memoize, uniq, uniqBy } from 'es-toolkit';
import pMap from 'p-map';
import {
  differsByCluster,
  type Release,
  type ReleaseDefinition,
  releaseOn,
  variantNameOf,
} from '../../config/bundle/release-layers.ts';
import { toBundleSettings } from '../../config/bundle/to-settings.ts';
import { digestOfFiles } from '../../config/files/file-tree.ts';
import { checkReference, sharingReads } from '../../config/flags/references.ts';
import { leavesOf } from '../../config/flags/value-path.ts';
import { refusingOverflow, SizeBudget } from '../../config/limits/budget.ts';
import { referencesOf, valueFilesOf } from '../../config/releases/flag-inputs.ts';
import { type FlagSources, releaseFlags } from '../../config/releases/release-flags.ts';
import { canonicalJson, digestOf } from '../../model/objects/json.ts';
import { eachOrFaults } from '../../model/problems/collect-problems.ts';
import { InputError, inputError } from '../../model/problems/problem.ts';
import type { BundleInput, LabelledCluster, OpenBundle, Permissions, Remote } from '../../ports/renderer.ts';
import type { Secrets } from '../../ports/secrets.ts';
import { withPatches } from '../kustomize/patched-source.ts';
import type { RendererCaches, Source } from '../output/source.ts';
import { withVariables } from '../output/substituted-source.ts';
import { remoteAddressOf } from '../remote/remote-address.ts';
import type { Tools } from '../tools/tools.ts';
import { openSource, sharingUnpacker } from './open-source.ts';
import { prepareRelease } from './prepare-release.ts';
import { readBundle } from './read-bundle.ts';
import { releaseDigestOf } from './release-digest.ts';
import { readersFor } from './release-readers.ts';
import { atPins, fetchForClusters, remoteKeyOf } from './release-remotes.ts';
import { flagsAndVariables } from './release-variables.ts';

export interface BundleContext {
  tools: Tools;
  caches: RendererCaches;
  secrets: Secrets;
  environment: NodeJS.ProcessEnv;
  decrypts: boolean;
}

export async function openBundle(input: BundleInput, context: BundleContext): Promise<OpenBundle> {
  await using opening = new AsyncDisposableStack();
  const unpack = opening.use(sharingUnpacker(input.reserve));
  const tree = await unpack(input.archive);
  // Opening and checking spend from this, once each. Every render has budgets of its own.
  const budget = new SizeBudget('bundle');
  const { config, variants, flagsFile, ownFiles, flagFiles, warnings, valuesIn } = await readBundle(
    tree,
    input,
    budget,
  );
  const outline = toBundleSettings(config);
  const folders = opening.move();

  const { environment } = context;
  const tools = context.tools.forBundle(input.name);
  const secrets = sharingReads(context.secrets);
  const flagSources: FlagSources = { tree, secrets, environment, valuesIn, flagsFile, pushed: config.pushedFlags };

  function definitionOf(name: string): ReleaseDefinition {
    const definition = config.releases.find((candidate) => candidate.name === name);
    if (definition) return definition;
    throw inputError('UnknownRelease', `the bundle has no release named ${name}`);
  }

  // A bundle may have as much for each cluster as it may for all, or its size would limit the fleet's.
  const budgetOn = memoize((_cluster: string | undefined) => new SizeBudget('bundle'));
  const budgetFor = (name: string, cluster?: LabelledCluster): SizeBudget =>
    differsByCluster(definitionOf(name)) ? budgetOn(cluster?.name) : budget;

  const sources = new Map<string, Promise<Source>>();
  function open(release: Release, budget: SizeBudget, remote?: Remote): Promise<Source> {
    const parts = { ...context.caches, tree, release, tools, ownFiles, flagFiles, budget };
    return openSource(parts, remote, unpack).then((plain) => withPatches(withVariables(plain, parts), parts));
  }

  function sourceOf(release: Release, cluster?: LabelledCluster, remote?: Remote): Promise<Source> {
    const { name } = release;
    const key = `${name} ${variantNameOf(definitionOf(name), cluster?.labels)} ${remote?.digest}`;
    const source = sources.get(key) ?? open(release, budgetFor(name, cluster), remote);
    sources.set(key, source);
    return source;
  }

  /** Checks the source with the flags that every cluster gets, so that most excesses refuse the drop itself. */
  async function checkSource(
    definition: ReleaseDefinition,
    permissions: Permissions,
    cluster?: LabelledCluster,
  ): Promise<void> {
    const release = releaseOn(definition, cluster?.labels);
    if (!release.enabled) return;
    const budget = budgetFor(release.name, cluster);
    const flagLayers = release.flagLayers.map((layer) => ({
      ...layer,
      overrides: layer.overrides.filter(({ valueFrom }) => !valueFrom || valueFrom.file),
      flagsFrom: [],
    }));
    const [from, references] = readersFor(release, flagSources, { permissions, budget, placeholders: true }, undefined);
    const flags = await releaseFlags({ ...release, flagLayers }, undefined, from, references, budget).catch((error) => {
      // The checks of its files and references have reported any other fault.
      if (!(error instanceof InputError) || error.problems.some(({ reason }) => reason === 'LimitExceeded'))
        throw error;
    });
    if (!remoteAddressOf(release))
      await (await sourceOf(release, cluster)).check?.(flags?.values ?? {}, from.tree.decrypt);
  }

  function checksOf(
    definition: ReleaseDefinition,
    permissions: Permissions,
    clusters: LabelledCluster[],
  ): (() => unknown)[] {
    const possible = variants.get(definition)?.filter(({ enabled }) => enabled) ?? [];
    const references = uniqBy(possible.flatMap(referencesOf), canonicalJson);
    const distinct = uniqBy(clusters, ({ labels }) => variantNameOf(definition, labels));
    // A reference that names no namespace is in the release's, which the policy has to allow anyway.
    const { namespace } = releaseOn(definition, distinct[0]?.labels);
    return [
      ...possible
        .slice(0, 1)
        .flatMap((release) => valueFilesOf(release, tree))
        .map((path) => () => valuesIn(path)),
      ...references.map((reference) => () => checkReference(reference, namespace, tree, permissions)),
      ...uniq(possible.flatMap((release) => remoteAddressOf(release, permissions.mirrors) ?? [])).map(
        (url) => () => permissions.checkSource(url),
      ),
      ...(differsByCluster(definition) ? distinct : [undefined]).map(
        (cluster) => () => checkSource(definition, permissions, cluster),
      ),
    ];
  }

  async function fetchFor(releases: Release[], permissions: Permissions): Promise<Record<string, Remote>> {
    const remote = releases.filter((release) => remoteAddressOf(release));
    if (remote.length === 0) return {};
    // Most bundles have no remote source, and need not load an HTTP client.
    const { fetchRemotes } = await import('../remote/fetch-remotes.ts');
    return fetchRemotes(remote, flagSources, permissions);
  }

  // A digest can't tell `!!int 3` from 3.
  const tagged = leavesOf({ ...flagsFile })
    .filter(([, value]) => typeof value === 'bigint' && Number.isSafeInteger(Number(value)))
    .map(([path]) => canonicalJson(path));
  return {
    digest: digestOf([digestOfFiles(tree, tree.files.keys()), flagsFile, ...tagged.toArray().sort()]),
    outline,
    warnings,
    async check(permissions, clusters = []) {
      const checks = config.releases.flatMap((definition) => checksOf(definition, permissions, clusters));
      await eachOrFaults(checks, (check) => refusingOverflow(async () => check()));
    },
    async fetchRemotes(permissions, clusters = [undefined], only = undefined, pins = undefined) {
      const wanted = {
        definitions: only?.map(definitionOf) ?? config.releases,
        clusters: clusters.map((cluster) => cluster?.labels),
        variantsOf: (definition: ReleaseDefinition) => (only ? [] : (variants.get(definition) ?? [])),
      };
      return fetchForClusters(
        wanted,
        (releases) => fetchFor(pins ? atPins(releases, pins) : releases, permissions),
        warnings,
      );
    },
    async releaseDigests() {
      const forVariants = new SizeBudget('bundle');
      const entryOf = async ([definition, possible]: [ReleaseDefinition, Release[]]): Promise<[string, string][]> => {
        const digest = await releaseDigestOf(definition, possible, flagSources, (variant) =>
          refusingOverflow(() => (differsByCluster(definition) ? open(variant, forVariants) : sourceOf(variant))),
        );
        return digest ? [[definition.name, digest]] : [];
      };
      return Object.fromEntries((await pMap(variants, entryOf, { concurrency: 1 })).flat());
    },
    remoteKey: (name, cluster) => remoteKeyOf(definitionOf(name), releaseOn(definitionOf(name), cluster?.labels)),
    async prepare(name, { cluster, remote, ...reading }) {
      return refusingOverflow(async () => {
        const release = releaseOn(definitionOf(name), cluster?.labels);
        const source = await sourceOf(release, cluster, remote);
        const [from, references] = readersFor(release, flagSources, reading, context.decrypts ? tools : undefined);
        return prepareRelease(release, source, await flagsAndVariables({ release, source, cluster, from, references }));
      });
    },
    [Symbol.asyncDispose]: () => folders.disposeAsync(),
  };
}
