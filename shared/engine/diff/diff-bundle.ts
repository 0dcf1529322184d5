import { enabledFor, matchingSelectors, settingsOn } from '../../config/bundle/cluster-settings.ts';
import { currentRevision, versionChanges } from '../../core/intake/pins.ts';
import { stillManaged } from '../../core/ownership/cut-over.ts';
import { classifyPlanningError } from '../../core/reconcile/obstacle.ts';
import { catchUp } from '../../core/reconcile/unchanged-revisions.ts';
import { refuseUnsafeRevision } from '../../core/reconcile/unsafe-revisions.ts';
import { siblingsOf } from '../../core/rollout/orders.ts';
import { selectedBy } from '../../core/rollout/select-clusters.ts';
import type { ResultData } from '../../model/api/result.ts';
import type { ReleaseSettings } from '../../model/settings/bundle-settings.ts';
import {
  type BundleState,
  clusterRolloutOf,
  headRevision,
  isOrphaned,
  type Revision,
  targetName,
} from '../../model/state/bundle-state.ts';
import type { DeployGoal, Source, TargetId } from '../../model/state/order.ts';
import type { HookProgress } from '../../model/state/target.ts';
import type { BundleInput } from '../../ports/renderer.ts';
import { toStoredRender } from '../../render/cache/render-store.ts';
import { admit, sourceFor } from '../intake/admit.ts';
import { findRivals } from '../observe/rival-deployers.ts';
import { checkPolicy } from '../plan/check-policy.ts';
import { prepareRelease, renderContext, reuseRender } from '../plan/choose-render.ts';
import { planDeployment, planRemoval } from '../plan/plan-target.ts';
import { keepingGeneratedValues } from '../plan/takeover-render.ts';
import type { JobContext } from '../runtime/runtime.ts';
import { readDocument } from '../state/document.ts';
import { targetDocument } from '../state/target-document.ts';
import { createTargetContext, type TargetContext } from '../targets/target-context.ts';
import { handOverIn, previewHandOver } from './preview-hand-over.ts';
import { type Preview, previewPlan } from './preview-plan.ts';
import { previewTargets, type TargetPreviewer } from './preview-references.ts';
import { addSiblingConflicts, type PlannedWrite, plannedWrites } from './sibling-conflicts.ts';

interface Draft extends Pick<Revision, 'source' | 'outline'> {
  /** The enabled releases of each cluster that it selects. */
  releases: Map<string, ReleaseSettings[]>;
  /** The revision that has this very content, where a push would make no new one. */
  repeats: number | undefined;
  /** Filled in as a release is planned. */
  writes: PlannedWrite[];
}

/** The same steps as a push, but nothing is stored: a previewer can't plant a render for a deployer to use. */
async function previewDeployment(context: TargetContext, draft: Draft, settings: ReleaseSettings): Promise<Preview> {
  const { target } = context;
  const { desired } = target;
  const siblings = siblingsOf(draft, draft.releases.get(target.cluster) ?? [], settings.name);
  const goal: DeployGoal = { kind: 'deploy', settings, siblings, stamp: '', rollback: false, full: false };
  const { prepared, inputs } = await prepareRelease(context, siblings, settings.name);
  const kept = await reuseRender(context, desired?.inputs === inputs ? desired : null);
  const rendering = kept ? undefined : await renderContext(context, settings, prepared);
  const release = keepingGeneratedValues(context, settings, prepared);
  const render =
    kept?.render ?? toStoredRender(await release.render(rendering ?? { isUpgrade: true }), prepared.secretValues);
  refuseUnsafeRevision(target, goal, render);
  await checkPolicy(context, goal, render);

  const event = rendering?.isUpgrade ? 'upgrade' : 'install';
  const fresh: HookProgress = { event, token: 'preview', done: [], failed: null, syncHooks: true };
  const intent = {
    settings,
    siblings,
    state: kept && desired?.state === 'applied' && desired.revision === draft.repeats ? 'applied' : 'applying',
    hooks: kept && desired ? desired.hooks : fresh,
  } as const;
  const plan = await planDeployment(context, intent, render, { full: false, insist: true });
  draft.writes.push(...plannedWrites(context, plan));
  const [preview, rivals] = await Promise.all([
    previewPlan(context, plan, intent),
    findRivals(context.cluster, target, plan),
  ]);
  const warnings = [
    ...rivals.map(stillManaged),
    ...render.warnings.filter(({ reason }) => reason === 'GeneratedValueKept'),
  ];
  return { ...preview, ...(warnings.length > 0 && { warnings }) };
}

async function previewTarget(context: TargetContext, draft: Draft): Promise<Preview> {
  const { target, bundle } = context;
  const { release } = target;
  const releases = draft.releases.get(target.cluster);
  const settings = releases?.find(({ name }) => name === release);
  const handOver = handOverIn(target, bundle, settings !== undefined);
  if (settings) {
    // Once the owner has let go, the policy judges what comes with the release.
    const free = handOver ? { ...context, target: { ...target, orders: {} } } : context;
    const preview = await previewDeployment(free, draft, settings);
    return handOver ? previewHandOver(context, handOver, preview) : preview;
  }
  if (handOver) return previewHandOver(context, handOver);
  if (target.owner !== bundle) return { objects: [], unchanged: 0, problems: [] };
  const disabled = releases && draft.outline.releases.find(({ name }) => name === release);
  const matches = matchingSelectors([draft.outline], context.member.labels);
  const removal = {
    keep: disabled !== undefined && settingsOn(disabled, matches).prune === false,
    siblings: releases ? siblingsOf(draft, releases, release) : null,
  };
  return previewPlan(context, await planRemoval(context, removal, undefined, true), removal);
}

/** The targets that the bundle has now and would uninstall. */
function leaving(state: BundleState, { outline, releases }: Draft): TargetId[] {
  return Object.values(state.slots).filter(({ cluster, release, assignment }) => {
    if (assignment?.kind !== 'deploy' || !clusterRolloutOf(state, cluster)) return false;
    return releases.get(cluster)?.every(({ name }) => name !== release) ?? outline.onDeselect === 'uninstall';
  });
}

interface DiffOptions {
  /** All if left out. */
  clusters?: string[];
  /** For a stored revision, whose remote sources stay as they are. */
  pinned?: Source;
  isUninstall?: boolean;
}

/** The effect that pushing a bundle would have on each of its targets. */
export async function diffBundle(
  { runtime, workspace, fleet, state }: JobContext & { state: BundleState },
  input: BundleInput,
  { clusters, pinned, isUninstall }: DiffOptions,
): Promise<ResultData['diff']> {
  const admitted = await admit(workspace, fleet, input, pinned);
  const current = headRevision(state);
  const repeats = current?.digest === admitted.digest ? current.number : undefined;
  const { outline } = admitted;
  const releases = new Map(
    selectedBy(outline, fleet).map(({ name, labels }) => [name, isUninstall ? [] : enabledFor(outline, labels)]),
  );
  const draft: Draft = { outline, releases, source: sourceFor(runtime, admitted), repeats, writes: [] };
  workspace.share(draft.source, admitted.opened, admitted.remotes);

  const diffTarget: TargetPreviewer = async ({ cluster, release }, adapt, writes) => {
    try {
      const { value: target } = await readDocument(runtime.state, targetDocument({ cluster, release }));
      catchUp(target, input.name, state.slots[targetName(target)]?.unchanged);
      const context = createTargetContext({ runtime, workspace, fleet, target, bundle: input.name });
      const preview = await previewTarget(adapt({ ...context, isPreview: true }), { ...draft, writes });
      return { cluster, release, ...preview };
    } catch (error) {
      const { problems } = classifyPlanningError(error, null, 0, 0).obstacle;
      return { cluster, release, objects: [], unchanged: 0, problems };
    }
  };
  const staying = [...releases].flatMap(([cluster, enabled]) =>
    enabled.map(({ name }) => ({ cluster, release: name })),
  );
  const managed = staying.filter((target) => !isOrphaned(state, target));
  const asked = [...managed, ...leaving(state, draft)].filter(({ cluster }) => clusters?.includes(cluster) ?? true);
  const { targets, writes } = await previewTargets(asked, diffTarget);
  await addSiblingConflicts(targets, writes);
  const moved = versionChanges(currentRevision(state)?.source, draft.source);
  return { targets, ...(moved.length > 0 && { versionChanges: moved }) };
}
