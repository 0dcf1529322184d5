import type { Phase } from '../../model/api/status.ts';
import type { CheckMessage, OrderMessage } from '../../model/state/messages.ts';
import type { DeployGoal, Order, Reached, RemoveGoal } from '../../model/state/order.ts';
import { currentOrder, type Desired, isInstalled, type Target } from '../../model/state/target.ts';
import { hasDeadLetter } from '../failures/dead-letter.ts';
import { HEARTBEAT_MS } from '../run/fold.ts';
import { isWriting } from '../run/progress.ts';
import { successorOf } from './hand-over.ts';
import { statusOf } from './report.ts';
import type { TargetEvent } from './target-machine.ts';

/** What the messages about one target come to. */
export interface Trigger {
  orders: Order[];
  causes: CheckMessage['cause'][];
  /** The phases that its bundle believes it to be in. */
  known: Phase[];
  /** How far each bundle that sent one of the messages knows the target to have got, where it does. */
  senders: { bundle: string; reached?: Reached | undefined }[];
  attempt: number;
  again: boolean;
  afterDeadLetter?: boolean;
  /** The state that gives the orders is still being written. Nothing is committed unless this comes true. */
  isGiven?: Promise<boolean> | undefined;
}

export function triggerOf(orders: OrderMessage[], checks: CheckMessage[], again: boolean): Trigger {
  return {
    orders: orders.map(({ order }) => order),
    causes: checks.map(({ cause }) => cause),
    known: checks.flatMap(({ known }) => known ?? []),
    senders: [
      ...orders.map(({ order, reached }) => ({ bundle: order.bundle, reached })),
      ...checks.flatMap(({ bundle, reached }) => (bundle ? { bundle, reached } : [])),
    ],
    attempt: Math.max(0, ...checks.map(({ attempt = 0 }) => attempt)),
    again,
    afterDeadLetter: checks.some(({ afterDeadLetter }) => afterDeadLetter),
  };
}

/** What has to be read and planned for a target, or an event that needs no reading. */
export type Action =
  | { kind: 'deploy'; order: Order<DeployGoal> }
  | { kind: 'remove'; order: Order<RemoveGoal> }
  | { kind: 'repair'; desired: Desired }
  | { kind: 'event'; event: TargetEvent }
  | { kind: 'none' };

const NONE: Action = { kind: 'none' };

/** A run that has been silent for this long may have lost its messages. */
const STALLED_MS = 3 * HEARTBEAT_MS;

/** A removal has run, and had to leave objects that other releases have yet to take over. */
export function awaitsTakeover(progress: Target['progress']): boolean {
  return progress.kind === 'finished' && progress.verdict.problems.some(({ reason }) => reason === 'PruneHeld');
}

/** A write may have landed since the cluster was last read. */
export function hasLateWrite({ late }: Target): boolean {
  return late.reported > late.checked;
}

/** A target that is at its order is looked at again only for drift, or when an obstacle interrupted that. */
function isCheckDue(target: Target, { causes }: Trigger): boolean {
  const { progress } = target;
  const isLate = causes.includes('late') && hasLateWrite(target);
  const isRetry = (progress.obstacle !== null || awaitsTakeover(progress)) && causes.length > 0;
  return !isWriting(progress.run) && (causes.includes('schedule') || isLate || isRetry);
}

function removalAction(target: Target, order: Order<RemoveGoal>, trigger: Trigger): Action {
  const { desired, progress } = target;
  const isNew = progress.kind === 'unplanned';
  if (!isNew && !isCheckDue(target, trigger)) return NONE;
  if (desired && desired.bundle !== order.bundle) return { kind: 'event', event: { type: 'claim-abandoned' } };
  if (successorOf(target)) return NONE;
  // The cluster is read only once a repair that ran meanwhile can start no more writes.
  return isNew && progress.run ? { kind: 'event', event: { type: 'run-superseded' } } : { kind: 'remove', order };
}

/** Whether a provisional render's CRDs are in place, so that the chart can be rendered for good. */
export function awaitsFinalRender({ desired, progress }: Target): boolean {
  return desired?.state === 'provisional' && !progress.run && progress.verdict?.applied === true;
}

/** Whether these messages would only repeat the work that became a dead letter. An order or a late write is new work. */
export function isQuarantined({ progress }: Target, { orders, causes, afterDeadLetter }: Trigger): boolean {
  if (orders.length > 0 || afterDeadLetter || causes.includes('late')) return false;
  if (progress.obstacle) return hasDeadLetter(progress.obstacle);
  return progress.kind === 'finished' && causes.includes('schedule') && hasDeadLetter(progress.verdict);
}

export function nextAction(target: Target, trigger: Trigger): Action {
  const order = currentOrder(target);
  const { desired, progress } = target;
  if (order?.goal.kind === 'remove') return removalAction(target, { ...order, goal: order.goal }, trigger);
  if (order?.goal.kind !== 'deploy') return NONE;
  if (progress.kind === 'unplanned' || !desired || awaitsFinalRender(target)) {
    return { kind: 'deploy', order: { ...order, goal: order.goal } };
  }
  return isCheckDue(target, trigger) ? { kind: 'repair', desired } : NONE;
}

/** What is still kept from drifting while a new revision can't start, or the release waits for another bundle. */
export function repairableMeanwhile(target: Target): Desired | undefined {
  const { desired, progress } = target;
  if (progress.kind !== 'unplanned' || !desired || desired.state === 'provisional' || isWriting(progress.run))
    return undefined;
  const isHeldUp = currentOrder(target)?.goal.kind === 'deploy' && progress.obstacle?.phase !== 'Pending';
  return isHeldUp || (successorOf(target) && isInstalled(target)) ? desired : undefined;
}

/** Whether what the state is waiting on has to be sent again: its report, or the messages of its run. */
export function mayHaveLostMessages(target: Target, trigger: Trigger, now: number): boolean {
  const { run } = target.progress;
  const order = currentOrder(target);
  const isRepeated = trigger.orders.some(({ bundle, sequence }) => (target.orders[bundle]?.sequence ?? 0) >= sequence);
  const isMisknown = order !== undefined && trigger.known.some((phase) => phase !== statusOf(target, order).phase);
  const isStalled = trigger.causes.includes('schedule') && run !== null && now - run.progressAt > STALLED_MS;
  return trigger.again || isRepeated || isStalled || (isMisknown && !run);
}
