import { digestOf } from '../../model/objects/json.ts';
import { rendersPrefix } from '../../model/state/state-keys.ts';
import type { Cluster } from '../../ports/cluster.ts';
import type { Capabilities, PreparedRelease, RenderContext } from '../../ports/renderer.ts';
import type { CachedRender, RenderStore } from './render-store.ts';

export async function capabilitiesOf(cluster: Cluster): Promise<Capabilities> {
  const [kubeVersion, { kinds }] = await Promise.all([cluster.version(), cluster.discover({ fresh: true })]);
  const served = [...kinds].flatMap(([groupKind, { apiVersions }]) =>
    apiVersions.flatMap((apiVersion) => [apiVersion, `${apiVersion}/${groupKind.split('.')[0]}`]),
  );
  return { kubeVersion, apiVersions: [...new Set(served)].sort() };
}

export type HeldRender = { inputs: string } | null | undefined;

/**
 * What a render is made from, the cluster aside: the release's source files and flags, and the manager UID.
 *
 * Older state knows a chart's render by the coarser digest. Where the target has `held` that one, it goes on counting, or
 * an upgrade of kubedrop would render the chart again and generate new passwords.
 */
export function inputsOf({ inputs, chart }: PreparedRelease, managerUid: string, held: HeldRender[]): string {
  const coarse = digestOf([inputs, managerUid]);
  return !chart || held.some((render) => render?.inputs === coarse) ? coarse : digestOf([chart.inputs, managerUid]);
}

interface Request {
  bundle: string;
  inputs: string;
  prepared: PreparedRelease;
  context: RenderContext;
  /** Tells this occasion on this target from every other. It is part of the key of a render that must not be shared. */
  occasion: unknown;
  isLikelyMiss?: boolean | undefined;
}

/** One render serves all targets whose keys are equal. */
export function cachedRender(renders: RenderStore, request: Request): Promise<CachedRender> {
  const { bundle, inputs, prepared, context, occasion } = request;
  const revision = prepared.chart?.readsRevision ? [context.revision ?? 1] : [];
  const clusterFacts = prepared.readsCluster ? [context.capabilities, context.isUpgrade, ...revision] : null;
  const key = `${rendersPrefix(bundle)}${digestOf([inputs, clusterFacts, prepared.volatile ? occasion : null])}.json.gz`;
  return renders.findOrRender(key, prepared, context, request.isLikelyMiss && prepared.isPlain);
}
