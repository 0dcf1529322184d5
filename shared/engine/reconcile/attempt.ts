import { mayHaveLostMessages, type Trigger } from '../../core/reconcile/next-action.ts';
import type { TargetEvent } from '../../core/reconcile/target-machine.ts';
import type { Target } from '../../model/state/target.ts';
import type { Clusters } from '../../ports/cluster.ts';
import type { JobContext } from '../runtime/runtime.ts';
import type { Snapshot } from '../state/document.ts';
import { changeTarget } from '../targets/change-target.ts';

/** One try at reconciling a target, on one reading of its state. */
export interface Attempt extends JobContext {
  trigger: Trigger;
  snapshot: Snapshot<Target>;
  /** Shares with other targets the lists that have begun since `snapshot` was read. */
  sharedLists?: Clusters | undefined;
}

export function orderEventsOf({ orders }: Trigger): TargetEvent[] {
  return orders.map((order) => ({ type: 'ordered', order }));
}

/** Applies the trigger's orders and these events. Returns false if the target has moved on since it was read. */
export async function commit({ runtime, snapshot, trigger }: Attempt, events: TargetEvent[]): Promise<boolean> {
  if ((await trigger.isGiven) === false) throw new Error('The order was not given after all');
  const target = snapshot.value;
  const again = mayHaveLostMessages(target, trigger, runtime.clock.now());
  const options = { from: snapshot, again, ifGeneration: target.generation };
  return (await changeTarget(runtime, target, [...orderEventsOf(trigger), ...events], options)).isCommitted;
}
