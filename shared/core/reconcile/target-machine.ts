import type { Problem } from '../../model/problems/problem.ts';
import type { Order } from '../../model/state/order.ts';
import type { StepResult } from '../../model/state/run.ts';
import type { Obstacle, Target } from '../../model/state/target.ts';
import { forgetRetries, hasDeadLetter, noteRetry } from '../failures/dead-letter.ts';
import { abandonRun, foldHealth, foldResults } from '../run/fold.ts';
import type { Health } from '../run/health.ts';
import { isWriting } from '../run/progress.ts';
import { acceptOrder, returnToEarlierOwner } from './accept-order.ts';
import { type MarksRead, recordMarks } from './marked-objects.ts';
import {
  clearCheckObstacle,
  type DeploymentPlanned,
  type RemovalPlanned,
  type RepairPlanned,
  type RestorationPlanned,
  startDeployment,
  startRemoval,
  startRepair,
  startRestoration,
} from './plan-events.ts';

/** All that can happen to a target. */
export type TargetEvent =
  | { type: 'ordered'; order: Order }
  | DeploymentPlanned
  | RepairPlanned
  | RestorationPlanned
  | RemovalPlanned
  | { type: 'obstructed'; obstacle: Obstacle }
  /** A check found nothing that it may do. A failed hook's verdict must not stay hidden behind an obstacle that has passed. */
  | { type: 'check-skipped' }
  | ReplanEvent
  | MarksRead
  | { type: 'steps-ended'; fence: string; results: StepResult[]; now: number }
  | { type: 'probed'; fence: string; health: Health; now: number }
  | { type: 'run-abandoned'; fence: string; problem: Problem }
  | { type: 'late-write-suspected' }
  /** The cluster has been read since this many late writes were reported. */
  | { type: 'cluster-checked'; lateWrites: number }
  | { type: 'dead-letter-retried'; now: number }
  /** A dead letter was not the retry, so it says nothing of whether that would fail. */
  | { type: 'retry-renewed' };

const REPLAN_EVENTS = [
  'run-superseded',
  'cluster-replaced',
  'render-lost',
  'references-changed',
  'claim-abandoned',
] as const;

/** These only clear the way: the target has to be planned again. */
type ReplanEvent = { type: (typeof REPLAN_EVENTS)[number] };

export function callsForReplan({ type }: TargetEvent): boolean {
  return type === 'marks-read' || REPLAN_EVENTS.some((each) => each === type);
}

/** The release is installed afresh, hooks and all. The inventory keeps its names, in case any of them is there. */
function forgetCluster(target: Target): void {
  for (const entry of Object.values(target.inventory)) delete entry.receipt;
  target.formerClusterUid = target.clusterUid;
  target.clusterUid = null;
  target.desired = null;
  dropRun(target);
}

/** The run's messages find their fence gone, and its unconfirmed writes stay marked in the inventory. */
function dropRun(target: Target): void {
  target.progress = { kind: 'unplanned', run: null, verdict: null, obstacle: target.progress.obstacle };
  target.generation++;
}

/** A run that is waiting for readiness goes on until the next plan replaces it. */
function unplan(target: Target): void {
  target.progress = { ...target.progress, kind: 'unplanned' };
}

function obstruct(target: Target, { obstacle }: EventOf<'obstructed'>): void {
  if (target.progress.kind !== 'idle') target.progress = { ...target.progress, obstacle };
}

function recordCheck(target: Target, { lateWrites }: EventOf<'cluster-checked'>): void {
  const { run, obstacle, verdict } = target.progress;
  target.late.checked = Math.max(target.late.checked, lateWrites);
  if (!run && !hasDeadLetter(obstacle) && !hasDeadLetter(verdict)) forgetRetries(target);
}

/** The retry of a run that is still writing only sends its messages again, so no plan will clear the obstacle. */
function recordRetry(target: Target, { now }: EventOf<'dead-letter-retried'>): void {
  noteRetry(target, now);
  if (isWriting(target.progress.run)) clearCheckObstacle(target);
}

type EventOf<Type> = TargetEvent & { type: Type };

const TRANSITIONS: { [Type in TargetEvent['type']]: (target: Target, event: EventOf<Type>) => void } = {
  ordered(target, { order }) {
    acceptOrder(target, order);
    forgetRetries(target);
  },
  'deployment-planned': startDeployment,
  'repair-planned': startRepair,
  'restoration-planned': startRestoration,
  'removal-planned': startRemoval,
  obstructed: obstruct,
  'check-skipped': clearCheckObstacle,
  'run-superseded': dropRun,
  'cluster-replaced': forgetCluster,
  'marks-read': recordMarks,
  'render-lost': unplan,
  'references-changed': unplan,
  'claim-abandoned': returnToEarlierOwner,
  'steps-ended': (target, { fence, results, now }) => foldResults(target, fence, results, now),
  probed: (target, { fence, health, now }) => foldHealth(target, fence, health, now),
  'run-abandoned': (target, { fence, problem }) => abandonRun(target, fence, problem),
  'late-write-suspected': ({ late }) => late.reported++,
  'cluster-checked': recordCheck,
  'dead-letter-retried': recordRetry,
  'retry-renewed': forgetRetries,
};

/** A target's state machine. It edits a private draft, and does no I/O: `commandsFor` says what follows from a change. */
export function applyEvent<Type extends TargetEvent['type']>(target: Target, event: EventOf<Type>): void {
  TRANSITIONS[event.type as Type](target, event);
}
