import { memoize } from 'es-toolkit';
import { labelOf } from '../../core/ownership/release-metadata.ts';
import type { LiveMetadata } from '../../model/objects/live-object.ts';
import { groupKindOf } from '../../model/objects/manifest.ts';
import { ifError } from '../../model/problems/problem.ts';
import type { ClusterAddress } from '../../model/settings/cluster-definition.ts';
import type { Target } from '../../model/state/target.ts';
import type { Cluster, Clusters, ListQuery } from '../../ports/cluster.ts';
import { wrapCalls } from '../../ports/cluster.ts';
import { ClusterError } from '../../ports/cluster-error.ts';

/*
 * A label selector can't ask for any of several releases, so a shared list has none, and brings other objects too. Where
 * those are too many, or the identity may not list so widely, each release lists its own.
 */

/** For each object that the releases have, and beyond that. */
const OTHERS = { each: 4, more: 500 };

interface Use {
  labels: Set<string>;
  namespaces: Set<string | undefined>;
  objects: number;
}

function usesByKind(targets: Target[]): Map<string, Use> {
  const uses = new Map<string, Use>();
  for (const { release, inventory } of targets) {
    for (const { ref } of Object.values(inventory)) {
      const use = uses.get(groupKindOf(ref)) ?? { labels: new Set(), namespaces: new Set(), objects: 0 };
      uses.set(groupKindOf(ref), use);
      use.labels.add(labelOf(release));
      use.namespaces.add(ref.namespace);
      use.objects++;
    }
  }
  return uses;
}

type List<T> = (query: ListQuery) => Promise<T[]>;

function sharing<T>(list: List<T>, metadataOf: (item: T) => LiveMetadata, uses: Map<string, Use>): List<T> {
  async function listByLabel({ apiVersion, kind }: ListQuery): Promise<Map<string, T[]> | undefined> {
    const { labels, namespaces, objects } = uses.get(groupKindOf({ apiVersion, kind })) as Use;
    const [namespace, limit] = [
      namespaces.size === 1 ? [...namespaces][0] : undefined,
      objects * OTHERS.each + OTHERS.more,
    ];
    const all = await list({ apiVersion, kind, namespace, limit }).catch(ifError(ClusterError, () => undefined));
    if (!all || all.length >= limit) return undefined;
    const byLabel = new Map([...labels].map((label): [string, T[]] => [label, []]));
    for (const item of all)
      for (const label of Object.keys(metadataOf(item).labels ?? {})) byLabel.get(label)?.push(item);
    return byLabel;
  }
  const listOnce = memoize(listByLabel, { getCacheKey: ({ apiVersion, kind }) => `${apiVersion} ${kind}` });
  return async (query) => {
    const { namespace, labelSelector = '', fieldSelector } = query;
    const use = uses.get(groupKindOf(query));
    const isCovered = use && use.labels.size > 1 && (use.namespaces.size > 1 || use.namespaces.has(namespace));
    const shared = isCovered && !fieldSelector && use.labels.has(labelSelector) && (await listOnce(query));
    const found = shared ? shared.get(labelSelector) : undefined;
    return found ? found.filter((item) => !namespace || metadataOf(item).namespace === namespace) : list(query);
  };
}

/** One cluster, on which these targets' lists of their own objects are answered from one list for each kind and identity. */
export function sharingLists(clusters: Clusters, targets: Target[]): Clusters {
  const uses = usesByKind(targets);
  const connect = (address: ClusterAddress): Cluster => {
    const cluster = clusters.connect(address);
    return {
      ...wrapCalls(cluster, (call) => call()),
      list: sharing(
        (query) => cluster.list(query),
        ({ metadata }) => metadata,
        uses,
      ),
      listMetadata: sharing(
        (query) => cluster.listMetadata(query),
        (metadata) => metadata,
        uses,
      ),
    };
  };
  return { connect: memoize(connect, { getCacheKey: ({ serviceAccount }) => serviceAccount }) };
}
