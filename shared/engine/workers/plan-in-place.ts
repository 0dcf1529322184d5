import { triggerOf } from '../../core/reconcile/next-action.ts';
import { withOwnSecrets } from '../../model/masking/job-secrets.ts';
import type { OrderMessage } from '../../model/state/messages.ts';
import { encloseOrders } from '../queue/envelopes.ts';
import { send } from '../queue/send.ts';
import { reconcileTarget } from '../reconcile/reconcile-target.ts';
import type { Planner } from '../rollout/change-bundle.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Workspace } from '../runtime/workspace.ts';

/** Up to this many targets are planned where their bundle is already unpacked, which saves a hop. */
const PLANNED_IN_PLACE = 4;

async function planHere(
  runtime: Runtime,
  workspace: Workspace,
  message: OrderMessage,
  isGiven?: Promise<boolean>,
): Promise<void> {
  const { cluster, release, order } = message;
  const trigger = { ...triggerOf([message], [], false), isGiven };
  try {
    await reconcileTarget(runtime, workspace, message, trigger);
  } catch (error) {
    if ((await isGiven) === false) return;
    // As a message of its own it fails alone.
    runtime.log.error('A target will be planned again', { bundle: order.bundle, cluster, release, error });
    await send(runtime.queues, [message]);
  }
}

/**
 * The planning is waited for only at disposal, so a slow cluster holds up no answer and no other work. The second time,
 * orders go by the queue, so that one cluster can't make a dead letter of the whole bundle's event.
 */
export function inPlacePlanner(
  runtime: Runtime,
  workspace: Workspace,
  job: { again: boolean; scheduled?: boolean },
): Planner & AsyncDisposable {
  const again = job.again || job.scheduled;
  const started: Promise<PromiseSettledResult<void>[]>[] = [];
  // An order may be unanswered because it kills the function.
  const isolated = (order: OrderMessage): OrderMessage => ({ isolate: true, ...order });
  return {
    mayHaveDied: job.again,
    startsEarly: (orders) => !again && orders <= PLANNED_IN_PLACE,
    async dispatch(orders, isGiven) {
      const plan = (order: OrderMessage): Promise<void> =>
        withOwnSecrets(() => planHere(runtime, workspace, order, isGiven));
      if (orders.length > PLANNED_IN_PLACE) await send(runtime.queues, encloseOrders(orders));
      else if (again) await send(runtime.queues, orders.map(isolated));
      else started.push(Promise.allSettled(orders.map(plan)));
    },
    async [Symbol.asyncDispose]() {
      const failure = (await Promise.all(started)).flat().find((each) => each.status === 'rejected');
      if (failure) throw failure.reason;
    },
  };
}
