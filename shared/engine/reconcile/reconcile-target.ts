import { isRetryDue, RETRY } from '../../core/failures/dead-letter.ts';
import { successorOf } from '../../core/reconcile/hand-over.ts';
import {
  type Action,
  isQuarantined,
  nextAction,
  repairableMeanwhile,
  type Trigger,
} from '../../core/reconcile/next-action.ts';
import { isPlanningError } from '../../core/reconcile/obstacle.ts';
import { applyEvent, callsForReplan, type TargetEvent } from '../../core/reconcile/target-machine.ts';
import type { Order, TargetId } from '../../model/state/order.ts';
import type { Target } from '../../model/state/target.ts';
import { send } from '../queue/send.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Workspace } from '../runtime/workspace.ts';
import { draftOf, readDocument } from '../state/document.ts';
import { targetDocument } from '../state/target-document.ts';
import { createTargetContext } from '../targets/target-context.ts';
import { type Attempt, commit, orderEventsOf } from './attempt.ts';
import { observeFor } from './observe-target.ts';
import { recordObstacle } from './record-obstacle.ts';
import { readOrRecover } from './recover-target.ts';

const MAX_ATTEMPTS = 8;

function observe(attempt: Attempt, target: Target, action: Action): Promise<TargetEvent | undefined> {
  const { runtime, sharedLists: clusters = runtime.clusters, trigger } = attempt;
  const parts = { ...attempt, runtime: { ...runtime, clusters }, isFirstToRender: trigger.isGiven !== undefined };
  return observeFor(action, () => createTargetContext({ ...parts, target, bundle: target.owner ?? '' }));
}

/** A plan has looked at the cluster, and so answers the late writes that were known when it began. */
function withLateCheck(event: TargetEvent | undefined, { late }: Target): TargetEvent[] {
  if (!event) return [];
  return callsForReplan(event) ? [event] : [event, { type: 'cluster-checked', lateWrites: late.reported }];
}

/** The status is about the order that waits, so what stops this repair is not recorded. */
async function repairMeanwhile(attempt: Attempt): Promise<void> {
  const snapshot = await readDocument(attempt.runtime.state, targetDocument(attempt.snapshot.value));
  const target = snapshot.value;
  const desired = repairableMeanwhile(target);
  if (!desired) return;
  try {
    const event = await observe({ ...attempt, sharedLists: undefined }, target, { kind: 'repair', desired });
    await commit({ ...attempt, snapshot }, withLateCheck(event, target));
  } catch (error) {
    if (!isPlanningError(error)) throw error;
  }
}

/** Leaves a dead letter's work to a message of its own, so that it can't take other targets' checks down with it. */
async function retryIfDue(attempt: Attempt): Promise<void> {
  const { clock, queues } = attempt.runtime;
  const { cluster, release } = attempt.snapshot.value;
  const isDue = isRetryDue(attempt.snapshot.value, clock.now());
  if (isDue) await send(queues, [{ ...RETRY, type: 'check', cluster, release, cause: 'schedule' }]);
  await commit(attempt, isDue ? [{ type: 'dead-letter-retried', now: clock.now() }] : []);
}

/** Observes, decides and commits once. Returns whether the target is done with. */
async function tryReconcile(attempt: Attempt): Promise<boolean> {
  const { snapshot, trigger } = attempt;
  if (isQuarantined(snapshot.value, trigger)) return retryIfDue(attempt).then(() => true);
  const target = draftOf(targetDocument(snapshot.value), snapshot);
  for (const event of orderEventsOf(trigger)) applyEvent(target, event);
  const checksDrift = trigger.causes.some((cause) => cause === 'schedule' || cause === 'late');
  let event: TargetEvent | undefined;
  try {
    event = await observe(attempt, target, nextAction(target, trigger));
  } catch (error) {
    if (!(await recordObstacle(attempt, target, error))) return false;
    if (checksDrift) await repairMeanwhile(attempt);
    return true;
  }
  if (!(await commit(attempt, withLateCheck(event, target)))) return false;
  if (checksDrift && successorOf(target)) await repairMeanwhile(attempt);
  return !event || !callsForReplan(event);
}

/** What an attempt begins with. `orders` are those that the target has lost. */
type Reading = Pick<Attempt, 'snapshot' | 'fleet' | 'sharedLists'> & { orders: Order[] };

async function read(runtime: Runtime, id: TargetId, trigger: Trigger): Promise<Reading> {
  const [found, fleet] = await Promise.all([readOrRecover(runtime, id, trigger), runtime.fleet.read()]);
  return { ...found, fleet: fleet.value };
}

/** Takes a target as far towards its latest order as planning can: to a started run, or to the reason why not. */
export async function reconcileTarget(
  runtime: Runtime,
  workspace: Workspace,
  id: TargetId,
  trigger: Trigger,
  first?: Reading,
): Promise<void> {
  for (let attempt = 0; attempt < MAX_ATTEMPTS; attempt++) {
    const { orders: lost, ...reading } = (attempt === 0 && first) || (await read(runtime, id, trigger));
    // After the first attempt, an order that is already in the state is no repeat: this very call put it there.
    const asked = trigger.orders.filter(
      ({ bundle, sequence }) => attempt === 0 || reading.snapshot.value.orders[bundle]?.sequence !== sequence,
    );
    const orders = [...asked, ...lost];
    if (await tryReconcile({ runtime, workspace, ...reading, trigger: { ...trigger, orders } })) return;
  }
  throw new Error(`The state of ${id.cluster}/${id.release} kept changing while it was planned`);
}
