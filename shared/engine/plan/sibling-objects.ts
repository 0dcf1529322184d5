import { isEqual } from 'es-toolkit';
import pMap from 'p-map';
import { SizeBudget } from '../../config/limits/budget.ts';
import { sizeOfValue } from '../../config/limits/size.ts';
import type { SiblingObjects } from '../../core/plan/apply-stages.ts';
import { type DesiredState, resolveObjects } from '../../core/plan/desired-objects.ts';
import { lacksReference } from '../../core/reconcile/obstacle.ts';
import { releaseRevisionFor } from '../../core/reconcile/release-revision.ts';
import { InputError } from '../../model/problems/problem.ts';
import type { Sibling, Siblings } from '../../model/state/order.ts';
import { releasesIn } from '../../model/state/sibling-list.ts';
import type { StoredRender } from '../../model/state/stored-render.ts';
import { isInstalled } from '../../model/state/target.ts';
import { cachedRender, capabilitiesOf } from '../../render/cache/cached-render.ts';
import { readNeighbour } from '../state/target-document.ts';
import type { TargetContext } from '../targets/target-context.ts';
import { prepareRelease, renderWithoutLookup, reuseRender } from './choose-render.ts';

async function renderOf(
  context: TargetContext,
  siblings: Siblings,
  { name: release, unchangedSince }: Sibling,
): Promise<StoredRender> {
  const { runtime, bundle, target, cluster } = context;
  const sibling = await readNeighbour(runtime.state, target, release);
  const { desired } = sibling;
  const hasThisSource =
    desired?.siblings.source.archive.key === siblings.source.archive.key &&
    isEqual(desired.siblings.labels, siblings.labels);
  const isUnchanged = desired?.bundle === bundle && sibling.orders[bundle]?.sequence === (unchangedSince ?? -1);
  const there = await reuseRender(context, hasThisSource || isUnchanged ? desired : null);
  if (there) return there.render;

  const { prepared, inputs } = await prepareRelease(context, siblings, release, [desired]);
  const kept = await reuseRender(context, desired?.inputs === inputs ? desired : null);
  if (kept) return kept.render;
  const capabilities = prepared.readsCluster ? await capabilitiesOf(cluster) : undefined;
  const rendering = { isUpgrade: isInstalled(sibling), revision: releaseRevisionFor(sibling, inputs), capabilities };
  // A volatile chart's own render has to wait until its dependencies are there for `lookup` to find.
  if (prepared.volatile || !prepared.readsCluster || context.isPreview) return renderWithoutLookup(prepared, rendering);
  return (await cachedRender(runtime.renders, { bundle, inputs, prepared, context: rendering, occasion: null })).render;
}

export async function resolveSibling(
  context: TargetContext,
  siblings: Siblings,
  sibling: Sibling,
): Promise<DesiredState> {
  const [render, discovery] = await Promise.all([renderOf(context, siblings, sibling), context.cluster.discover()]);
  return resolveObjects(render, { namespace: sibling.namespace }, discovery);
}

/**
 * What each other release of the revision wants on this cluster, whether or not it has got to the revision yet. With
 * `renderable`, one is left out that waits for a ConfigMap or Secret, which this very release may be about to create.
 */
export async function resolveSiblings(
  context: TargetContext,
  siblings: Siblings | null,
  { renderable = false }: { renderable?: boolean } = {},
): Promise<Map<string, DesiredState>> {
  if (!siblings || releasesIn(siblings).length === 0) return new Map();
  const discovery = await context.cluster.discover();
  const budget = new SizeBudget('siblings');
  const resolveOne = async (sibling: Sibling): Promise<[string, DesiredState][]> => {
    const { name, namespace } = sibling;
    const render = await renderOf(context, siblings, sibling).catch((error) => {
      if (!renderable || !lacksReference(error)) throw error;
    });
    if (!render) return [];
    budget.spend(sizeOfValue(render.objects));
    return [[name, resolveObjects(render, { namespace }, discovery)]];
  };
  return new Map((await pMap(releasesIn(siblings), resolveOne, { concurrency: 8 })).flat());
}

export async function siblingObjects(
  context: TargetContext,
  siblings: Siblings | null,
): Promise<SiblingObjects | null> {
  try {
    const desiredStates = [...(await resolveSiblings(context, siblings))];
    return new Map(desiredStates.map(([name, { objects }]) => [name, new Map(objects.map((each) => [each.id, each]))]));
  } catch (error) {
    if (error instanceof InputError) return null;
    throw error;
  }
}
