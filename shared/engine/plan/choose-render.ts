import { uniqBy } from 'es-toolkit';
import { grantIn } from '../../config/fleet/fleet-grant.ts';
import { foreignOwner, isLeftToHelm } from '../../core/ownership/other-tools.ts';
import { resolveObjects } from '../../core/plan/desired-objects.ts';
import type { ChosenRender } from '../../core/reconcile/desired-revision.ts';
import { changedReferences } from '../../core/reconcile/refresh.ts';
import { releaseRevisionFor, releaseRevisionOf } from '../../core/reconcile/release-revision.ts';
import { MAX_LISTED } from '../../core/run/progress.ts';
import type { ReleaseSettings } from '../../model/settings/bundle-settings.ts';
import type { DeployGoal, Order, Siblings } from '../../model/state/order.ts';
import type { StoredRender } from '../../model/state/stored-render.ts';
import { isInstalled, isStandIn, type PastRender, type Target } from '../../model/state/target.ts';
import type { Capabilities, OpenBundle, PreparedRelease, Remote, RenderContext } from '../../ports/renderer.ts';
import { cachedRender, capabilitiesOf, type HeldRender, inputsOf } from '../../render/cache/cached-render.ts';
import { toStoredRender } from '../../render/cache/render-store.ts';
import { restoreSource } from '../intake/restore-source.ts';
import { helmReleasesOf, readHelmRevision } from '../observe/helm-revision.ts';
import { observe } from '../observe/live-objects.ts';
import { ifSourceMissing } from '../runtime/workspace.ts';
import type { TargetContext } from '../targets/target-context.ts';
import { readPredecessor } from './read-predecessor.ts';
import { afterSiblings, objectReaderOf } from './referenced-objects.ts';
import { holdsRotation, mayBeStale } from './stale-references.ts';
import { keepingGeneratedValues } from './takeover-render.ts';

export async function prepareRelease(
  context: TargetContext,
  { source, labels = context.member.labels }: Pick<Siblings, 'source' | 'labels'>,
  release: string,
  held: HeldRender[] = [context.target.desired],
): Promise<{ prepared: PreparedRelease; inputs: string }> {
  const { runtime, workspace, bundle, fleet, member } = context;
  const cluster = { ...member, labels };
  const open = async (): Promise<[OpenBundle, Remote | undefined]> => {
    const opened = await workspace.open(bundle, source);
    return [opened, await workspace.remote(source, opened.remoteKey(release, cluster))];
  };
  const [opened, remote] = await open().catch(ifSourceMissing(() => restoreSource(context, source).then(open)));
  const prepared = await opened.prepare(release, {
    cluster,
    permissions: grantIn(fleet, bundle),
    remote,
    readObject: objectReaderOf(context),
    placeholders: context.placeholders && release === context.target.release,
  });
  return { prepared, inputs: inputsOf(prepared, await runtime.managerUid(), held) };
}

/** A render that is looked at and thrown away. `lookup` finds nothing in it. */
export async function renderWithoutLookup(prepared: PreparedRelease, rendering: RenderContext): Promise<StoredRender> {
  return toStoredRender(await prepared.render({ ...rendering, kubeconfig: undefined }), prepared.secretValues);
}

/**
 * A release that takes over what another has installed is upgrading it, although it is new here itself. This gives the
 * revision that it goes on from, or 0 when it takes nothing over.
 */
async function inheritedRevision(
  context: TargetContext,
  settings: ReleaseSettings,
  prepared: PreparedRelease,
  capabilities: Capabilities,
): Promise<number> {
  const { target, cluster } = context;
  if (settings.movedFrom) {
    const earlier = await readPredecessor(context, settings.movedFrom.name);
    if (isInstalled(earlier)) return Math.max(releaseRevisionOf(earlier), 1);
  }
  if (!settings.adopt && target.progress.verdict?.phase !== 'Orphaned') return 0;
  const namesake = { name: prepared.chart?.releaseName ?? settings.name, namespace: settings.namespace };
  const [discovery, recorded] = await Promise.all([cluster.discover(), readHelmRevision(cluster, namesake)]);
  // The names of the objects that are there may hold the revision.
  const install = { isUpgrade: false, revision: recorded || 1, capabilities };
  const { objects } = resolveObjects(await renderWithoutLookup(prepared, install), settings, discovery);
  const queries = objects.map(({ ref }) => ({ ref, expect: 'new' }) as const);
  const { live } = await observe(cluster, discovery, target.release, queries);
  const foreign = [...live.values()].filter(
    (metadata) => foreignOwner(metadata, target.release) || isLeftToHelm(metadata),
  );
  if (foreign.length === 0) return 0;
  const owners = recorded ? [] : uniqBy(foreign.flatMap(helmReleasesOf), (each) => `${each.namespace}/${each.name}`);
  return Math.max(1, recorded, ...(await Promise.all(owners.map((owner) => readHelmRevision(cluster, owner)))));
}

export async function renderContext(
  context: TargetContext,
  settings: ReleaseSettings,
  prepared: PreparedRelease,
): Promise<RenderContext> {
  const { runtime, target, cluster } = context;
  const revision = releaseRevisionFor(target, inputsOf(prepared, await runtime.managerUid(), [target.desired]));
  if (!prepared.readsCluster) return { isUpgrade: isInstalled(target), revision };
  const capabilities = await capabilitiesOf(cluster);
  const inherited = isInstalled(target) ? 0 : await inheritedRevision(context, settings, prepared, capabilities);
  return {
    isUpgrade: isInstalled(target) || inherited > 0,
    revision: Math.max(revision, inherited + 1),
    capabilities,
    kubeconfig: () => cluster.kubeconfig(),
  };
}

export async function reuseRender(
  { runtime }: TargetContext,
  stored: Pick<PastRender, 'render' | 'inputs' | 'references'> | null | undefined,
): Promise<ChosenRender | undefined> {
  const render = stored && (await runtime.renders.find(stored.render));
  return render && !render.provisional
    ? { key: stored.render, inputs: stored.inputs, references: stored.references, render, cache: 'hit' }
    : undefined;
}

/** A revision that the target is already at is rendered as it was then: as an install, if it was one. */
function asRenderedBefore(target: Target, { bundle, revision }: Order): Partial<RenderContext> {
  const { desired } = target;
  if (desired?.bundle !== bundle || desired.revision !== revision) return {};
  return { isUpgrade: desired.hooks.event !== 'install', revision: releaseRevisionOf(target) };
}

async function renderAnew(
  context: TargetContext,
  order: Order<DeployGoal>,
  { prepared, inputs }: { prepared: PreparedRelease; inputs: string },
  isLost: boolean,
): Promise<ChosenRender> {
  const { runtime, bundle, target } = context;
  const { settings } = order.goal;
  const isRecovered = isLost && target.desired?.state !== 'provisional';
  const rendering = {
    ...(await renderContext(context, settings, prepared)),
    ...(isRecovered && asRenderedBefore(target, order)),
  };
  const occasion = [target.cluster, target.generation];
  const request = {
    bundle,
    inputs,
    prepared: keepingGeneratedValues(context, settings, prepared, isRecovered),
    occasion,
    isLikelyMiss: context.isFirstToRender,
  };
  const cached = await cachedRender(runtime.renders, { ...request, context: rendering });
  const { isUpgrade, revision: releaseRevision } = rendering;
  return { ...cached, inputs, references: prepared.references, isUpgrade, releaseRevision, isRecovered };
}

/** The render that the target has for this revision, if only a gate keeps it from one with other references. */
async function renderBeforeRotation(
  context: TargetContext,
  { bundle, revision, goal }: Order<DeployGoal>,
  now: Pick<ChosenRender, 'inputs' | 'references'>,
): Promise<ChosenRender | undefined> {
  const { desired, history } = context.target;
  const isCleared = goal.rotation !== undefined && goal.rotation !== desired?.rotation;
  const running = [desired, ...history].find((each) => each?.bundle === bundle && each.revision === revision);
  if (!running || running.inputs === now.inputs || isCleared || !holdsRotation(context)) return undefined;
  const heldReferences = changedReferences(running.references, now.references ?? []).slice(0, MAX_LISTED);
  const chosen = heldReferences.length > 0 ? await reuseRender(context, running) : undefined;
  return chosen && { ...chosen, heldReferences };
}

/**
 * The render for an order. A sync or a rollback uses what is stored, unless references are to be refreshed and have
 * changed. A drop keeps the target's render unless its source, flags or manager UID have changed. So a generated
 * password stays what it is.
 */
export async function chooseRender(context: TargetContext, order: Order<DeployGoal>): Promise<ChosenRender> {
  const { revision, goal } = order;
  const { bundle, target } = context;
  const { desired, history } = target;
  const earlier = history.find((entry) => entry.bundle === bundle && entry.revision === revision);
  const unasked = desired?.bundle === bundle && desired.stamp === goal.stamp ? desired : undefined;
  const stored = await reuseRender(context, unasked ?? (goal.rollback ? earlier : undefined));
  const reading = { ...context, readObject: afterSiblings(context, order) };
  const refreshes = [goal.refresh, goal.settings.refresh, goal.rotation, unasked?.heldReferences].some(Boolean);
  if (stored && !(refreshes && (await mayBeStale(reading, stored.references)))) return stored;

  const { prepared, inputs } = await prepareRelease(reading, goal.siblings, target.release, [desired, earlier]);
  const { references } = prepared;
  if (stored && changedReferences(stored.references, references).length === 0) return { ...stored, references };
  const held = await renderBeforeRotation(context, order, { inputs, references });
  if (held) return held;
  const unchanged = [desired, earlier].find((each) => each?.inputs === inputs);
  const kept = await reuseRender(context, unchanged);
  if (kept) return { ...kept, references };
  const isLost = isStandIn(desired) || (!stored && Boolean(unasked ?? unchanged ?? (goal.rollback && target.rebuilt)));
  return renderAnew(context, order, { prepared, inputs }, isLost);
}
