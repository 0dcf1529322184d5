import { uniq } from 'es-toolkit';
import { groupKindOf } from '../../model/objects/manifest.ts';
import { inventoriesDiffer } from '../../model/state/inventory.ts';
import type { Order, RemoveGoal } from '../../model/state/order.ts';
import type { StoredRender } from '../../model/state/stored-render.ts';
import {
  currentOrder,
  type Desired,
  type HookProgress,
  isStandIn,
  type Target,
  UNPLANNED,
  type Verdict,
} from '../../model/state/target.ts';
import { isOutage } from '../failures/cluster-faults.ts';
import { type RivalDeployer, stillManaged } from '../ownership/cut-over.ts';
import { hasSteps, type Plan } from '../plan/plan.ts';
import { noteHealth } from '../run/fold.ts';
import { changesNotes, type Health } from '../run/health.ts';
import { deadlineOf, MAX_LISTED } from '../run/progress.ts';
import { type Launch, type RunOptions, startRun } from '../run/start.ts';
import { annotationWarnings } from './annotation-warnings.ts';
import { lastDeployedOf } from './desired-revision.ts';
import { nextDriftLog } from './drift-log.ts';
import { recordRefresh } from './refresh.ts';

/* What becomes of a target once a plan has been made for it. */

export interface DeploymentPlanned extends Launch {
  type: 'deployment-planned';
  desired: Desired;
  render: StoredRender;
  clusterUid: string | null;
  rivals?: RivalDeployer[];
}

export interface RepairPlanned extends Launch {
  type: 'repair-planned';
  render: StoredRender;
  /** Read only where `needsHealth` says so. */
  health: Health | undefined;
  rivals?: RivalDeployer[];
}

/** A repair while a hook has failed: the revision goes no further, but what runs is still kept from drifting. */
export interface RestorationPlanned extends Launch {
  type: 'restoration-planned';
}

export interface RemovalPlanned extends Launch {
  type: 'removal-planned';
  order: Order<RemoveGoal>;
  hooks: HookProgress | undefined;
  /** Helm's name for a chart's release, where it has one of its own. */
  releaseName?: string;
}

function warningsOf({
  render,
  plan,
  rivals = [],
}: DeploymentPlanned | RepairPlanned): Pick<Desired, 'warnings' | 'rivals'> {
  const warnings = [
    ...rivals.map(stillManaged),
    ...render.warnings,
    ...annotationWarnings(render),
    ...plan.held,
    ...plan.inUse,
  ];
  const active = rivals.flatMap(({ deployer, standing }) => (standing === 'active' ? deployer : []));
  return { warnings: warnings.slice(0, MAX_LISTED), rivals: active.length > 0 ? active : undefined };
}

function recordDrift(target: Target, { plan, now }: Launch): void {
  Object.assign(target, structuredClone(nextDriftLog(target, plan.assessment.objects, now)));
}

function addToHistory(target: Target, desired: Desired, { plan, now }: Launch): void {
  const { bundle, revision, render, inputs, references, state, settings } = desired;
  const [latest] = target.history;
  const isKnown = latest?.render === render && latest.bundle === bundle && latest.revision === revision;
  if (state === 'provisional' || isKnown) return;
  const kept = currentOrder(target)?.kept ?? [];
  const others = target.history.filter(
    (entry) => entry.bundle === bundle && entry.revision !== revision && kept.includes(entry.revision),
  );
  const kinds = Object.values(plan.inventory).flatMap(({ ref }) => (ref.namespace ? [] : groupKindOf(ref)));
  const scope = { namespace: settings.namespace, clusterScopedKinds: uniq(kinds) };
  target.history = [{ bundle, revision, render, inputs, references, at: now, ...scope }, ...others];
}

function runOptionsFor(desired: Desired): RunOptions {
  const { revision, state } = desired;
  return { purpose: 'deploy', quiet: false, revision, source: desired, isRepair: state === 'applied' };
}

/** What an order says of lost state holds for one deployment. The note of a rebuild stays until another revision. */
function endRecovery(target: Target, next: Desired): void {
  const goal = currentOrder(target)?.goal;
  if (goal?.kind === 'deploy') Object.assign(goal, { resume: undefined, unconfirmed: undefined });
  if (target.desired?.revision !== next.revision) delete target.rebuilt;
}

/** `sync --full` holds for one deployment, and not for a later plan under the same order. */
function endFullSync(target: Target, { state }: Desired): void {
  const goal = currentOrder(target)?.goal;
  if (goal?.kind === 'deploy' && state !== 'provisional') goal.full = false;
}

export function startDeployment(target: Target, event: DeploymentPlanned): void {
  const { desired, clusterUid } = event;
  recordDrift(target, event);
  if (!isStandIn(target.desired)) recordRefresh(target, desired, event.now);
  endRecovery(target, desired);
  endFullSync(target, desired);
  target.clusterUid = clusterUid;
  target.desired = structuredClone({ ...desired, ...warningsOf(event) });
  target.progress = UNPLANNED;
  addToHistory(target, desired, event);
  startRun(target, 'running', event, runOptionsFor(desired));
}

/** An obstacle that a check had met has passed. One that stops a newer order has not. */
export function clearCheckObstacle(target: Target): void {
  if (target.progress.kind !== 'unplanned') target.progress = { ...target.progress, obstacle: null };
}

function repairKind({ progress }: Target): 'running' | 'unplanned' {
  return progress.kind === 'unplanned' ? 'unplanned' : 'running';
}

/** A run that is waiting for readiness will get to its own pruning, but not to an object that was created late. */
function hasRepairs({ desired, progress: { run } }: Target, plan: Plan): boolean {
  if (!run) return hasSteps(plan);
  const ahead = run.stages
    .slice(run.stage)
    .filter(({ deferred }) => !deferred || desired?.settings.pruneAfter === 'ready');
  const pending = new Set(ahead.flatMap(({ steps }) => steps.map(({ id }) => id)));
  const stages = plan.stages.map((stage) => ({ ...stage, steps: stage.steps.filter(({ id }) => !pending.has(id)) }));
  return hasSteps(plan, 'apply') || hasSteps({ ...plan, stages });
}

/** A run probes for itself, so a check reads health only if none is under way or due. */
export function needsHealth(target: Target, plan: Plan): boolean {
  return !target.progress.run && !hasRepairs(target, plan);
}

/** Whether a check that found nothing to write needs a run all the same, to reach a new verdict. */
function isVerdictOutdated(verdict: Verdict | null, { problems }: Health): boolean {
  if (!verdict?.applied) return true;
  // A wait that an outage cut short has shown nothing, so the revision gets its time again.
  if (verdict.problems.some(isOutage) && !problems.some(isOutage)) return true;
  return (verdict.phase === 'Ready') !== (problems.length === 0);
}

function recordHealth(target: Target, { inventory }: Plan, health: Health): void {
  const { verdict } = target.progress;
  if (verdict) verdict.problems = health.problems.slice(0, MAX_LISTED);
  if (!inventoriesDiffer(target.inventory, inventory) && !changesNotes(target.inventory, health)) return;
  target.inventory = structuredClone(inventory);
  noteHealth(target, health);
}

export function startRepair(target: Target, event: RepairPlanned): void {
  const { plan, health, now } = event;
  const { desired } = target;
  const { run, verdict } = target.progress;
  if (!desired) return;
  recordDrift(target, event);
  clearCheckObstacle(target);
  Object.assign(desired, warningsOf(event));
  if (hasRepairs(target, plan) || (health && isVerdictOutdated(verdict, health))) {
    const quiet = !run && verdict !== null && verdict.phase !== 'Ready';
    // Repairs must not keep a release that never gets ready from timing out.
    const timeoutMs = run ? Math.max(deadlineOf(run, now) - now, 0) : undefined;
    startRun(target, repairKind(target), event, { ...runOptionsFor(desired), quiet, timeoutMs });
  } else if (health) recordHealth(target, plan, health);
}

export function startRestoration(target: Target, event: RestorationPlanned): void {
  const { desired } = target;
  const source = lastDeployedOf(target);
  const plan = { ...event.plan, stages: event.plan.stages.filter(({ kind }) => kind === 'apply') };
  recordDrift(target, event);
  clearCheckObstacle(target);
  if (!desired || !source || !hasSteps(plan)) return;
  const options = { ...runOptionsFor(desired), source, isRepair: true, quiet: true, keepsVerdict: true } as const;
  startRun(target, repairKind(target), { ...event, plan }, options);
}

function heirOf({ desired, release }: Target, { releaseName = release }: RemovalPlanned): RunOptions['leaveTo'] {
  return desired?.chart ? { name: releaseName, namespace: desired.settings.namespace } : 'kubectl';
}

/** Starts a removal, tries a failed one again, or sweeps up after a finished one. */
export function startRemoval(target: Target, event: RemovalPlanned): void {
  const { plan, hooks, order } = event;
  const { desired, progress } = target;
  const isOver = progress.kind === 'finished' && ['Removed', 'Orphaned'].includes(progress.verdict.phase);
  if (desired && hooks) desired.hooks = structuredClone(hooks);
  if (isOver && !hasSteps(plan)) {
    clearCheckObstacle(target);
    target.inventory = structuredClone(plan.inventory);
    return;
  }
  const { keep, force } = order.goal;
  const quiet = progress.kind !== 'unplanned' && !isOver;
  const purpose = keep ? 'abandon' : 'remove';
  const leaveTo = keep ? heirOf(target, event) : undefined;
  startRun(target, 'running', event, { purpose, revision: order.revision, source: desired, quiet, force, leaveTo });
}
