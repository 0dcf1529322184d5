import { advanceBundle, withholdUnmasked } from '../../core/rollout/advance.ts';
import { noticesBetween } from '../../core/rollout/notices.ts';
import { isUnderWay, ordersFor } from '../../core/rollout/orders.ts';
import { summarize } from '../../core/rollout/summary.ts';
import { rolloutTimers } from '../../core/rollout/timers.ts';
import type { BundleStatus } from '../../model/api/status.ts';
import { mask } from '../../model/masking/mask.ts';
import { allEnded } from '../../model/problems/collect-problems.ts';
import type { BundleTarget } from '../../model/state/bundle-state.ts';
import { type BundleState, hasAnswered, targetsOf } from '../../model/state/bundle-state.ts';
import type { OrderMessage, TickMessage } from '../../model/state/messages.ts';
import { encloseOrders } from '../queue/envelopes.ts';
import { send } from '../queue/send.ts';
import type { ConductorRuntime } from '../runtime/runtime.ts';
import { bundleDocument } from '../state/bundle-document.ts';
import { type Updated, updateDocument } from '../state/document.ts';
import { type BundleSnapshot, readBundle } from '../state/read-bundle.ts';
import { publishStatus } from './publish-status.ts';

export interface BundleOptions {
  from?: BundleSnapshot;
  /** An earlier try may have written the state and died before acting on it. */
  again?: boolean;
  /** The timers that led here. */
  ticks?: TickMessage[];
  /** Takes the orders to their targets, in place of the queue. */
  planner?: Planner | undefined;
  /** What has to end well before the state is written. */
  prepare?(): Promise<void>;
}

export interface Planner {
  /** An earlier delivery may have planned a target, and reported on it, without sending what follows. */
  mayHaveDied: boolean;
  /** Whether it would begin on this many orders while the state that gives them is still being written. */
  startsEarly(orders: number): boolean;
  /** With `isGiven`, the orders change nothing until that has come true. */
  dispatch(orders: OrderMessage[], isGiven?: Promise<boolean>): Promise<void>;
}

/** The one way a bundle changes: edit its state by conditional write, then send its orders and publish its status. */
export async function changeBundle<R>(
  runtime: ConductorRuntime,
  bundle: string,
  change: (draft: BundleState) => R,
  { from, again, ticks, planner, prepare }: BundleOptions = {},
): Promise<Updated<BundleState, R> & BundleSnapshot> {
  const { drop, clock, queues, notifier, log } = runtime;
  const now = clock.now();
  const edit = (draft: BundleState): [BundleStatus, R] => {
    withholdUnmasked(draft);
    const outcome: [BundleStatus, R] = [summarize(draft, now), change(draft)];
    // Any job may publish the status, also one that knows no secret.
    draft.refusal &&= mask(draft.refusal);
    advanceBundle(draft, now);
    return outcome;
  };
  let published = from?.published;
  const read = async (): Promise<BundleSnapshot> => {
    const snapshot = await readBundle(runtime, bundle);
    published = snapshot.published;
    return snapshot;
  };
  const isDue = (target: BundleTarget, before: BundleStatus): boolean | undefined =>
    hasAnswered(target)
      ? again && planner?.mayHaveDied && isUnderWay(target)
      : again || target.sequence > before.sequence;
  const dueIn = (state: BundleState, before: BundleStatus): BundleTarget[] =>
    targetsOf(state).filter((target) => isDue(target, before));
  const written = Promise.withResolvers<BundleState | undefined>();
  const dispatched = new Set<BundleState>();
  const beforeWrite = async (draft: BundleState, [before]: [BundleStatus, R]): Promise<void> => {
    const [preparing, due] = [prepare?.(), dueIn(draft, before)];
    if (dispatched.size === 0 && planner?.startsEarly(due.length)) {
      dispatched.add(draft);
      void planner.dispatch(
        ordersFor(draft, due, now),
        written.promise.then((state) => state === draft),
      );
    }
    await preparing;
  };
  const updating = updateDocument(runtime, bundleDocument(bundle), edit, { from, read, beforeWrite });
  written.resolve(
    updating.then(
      ({ value }) => value,
      () => undefined,
    ),
  );
  const updated = await updating;
  const { value: state, changed } = updated;
  const [before, result] = updated.result;
  if (state.counter === 0) return { ...updated, result, published };

  const status = summarize(state, now);
  const orders = dispatched.has(state) ? [] : ordersFor(state, dueIn(state, before), now);
  const notices = changed ? noticesBetween(before, status) : [];
  for (const { type, ...fields } of notices) log.info(type, fields);
  await allEnded([
    planner ? planner.dispatch(orders) : send(queues, encloseOrders(orders)),
    (changed || again) && publishStatus(drop, status, updated.text, published),
    send(queues, rolloutTimers(before, status, now, { ticks, again })),
    notices.length > 0 && notifier.publish(notices.map(mask)),
  ]);
  return { ...updated, result, published };
}
