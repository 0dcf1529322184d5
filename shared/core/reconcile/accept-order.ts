import type { Order } from '../../model/state/order.ts';
import { currentOrder, needsPlan, type Progress, type Target } from '../../model/state/target.ts';
import { passOnKeep, successorOf } from './hand-over.ts';
import { catchUp } from './unchanged-revisions.ts';

/** The progress with an order that has just become the owner's. */
function progressUnder(order: Order | undefined, { run, verdict }: Progress, keepsRun: boolean): Progress {
  const earlier = { obstacle: null, verdict: run && !keepsRun ? null : verdict };
  if (!needsPlan(order)) return { ...earlier, kind: 'idle', run: null };
  return { ...earlier, kind: 'unplanned', run: keepsRun ? run : null };
}

/** The owner keeps the release until it lets go. Then a bundle that has been waiting for it takes it over in place. */
function electOwner(target: Target): string | null {
  const order = currentOrder(target);
  if (order && ['deploy', 'suspend'].includes(order.goal.kind)) return target.owner;
  const claimant = Object.values(target.orders).find(({ goal }) => goal.kind === 'deploy');
  return claimant?.bundle ?? target.owner;
}

/** Records an order, unless its bundle has sent a later one. */
export function acceptOrder(target: Target, order: Order): void {
  const known = Object.hasOwn(target.orders, order.bundle) ? target.orders[order.bundle] : undefined;
  if (known && known.sequence >= order.sequence) return;
  catchUp(target, order.bundle, order.unchanged);
  const [owner, successor] = [currentOrder(target), successorOf(target)];
  if (owner && order.bundle === successor) passOnKeep(target, owner.bundle, order);
  const before = currentOrder(target);
  target.orders[order.bundle] = structuredClone(order);
  target.owner = electOwner(target) ?? order.bundle;
  // Also for a bundle that only waits: a removal that was planned without knowing of it must not start.
  target.generation++;
  const after = currentOrder(target) as Order;
  if (after === before) return;
  // Between two revisions the old run goes on until the new one is known to render.
  const keepsRun = after.goal.kind === 'deploy' && before?.goal.kind === 'deploy';
  target.progress = progressUnder(after, target.progress, keepsRun);
}

/** A bundle that claimed a release and never deployed it has nothing to remove: what is there is the earlier owner's. */
export function returnToEarlierOwner(target: Target): void {
  const [order, owner] = [currentOrder(target), target.desired?.bundle];
  if (!order || !owner) return;
  passOnKeep(target, owner, order);
  target.owner = owner;
  target.progress = progressUnder(currentOrder(target), target.progress, false);
  target.generation++;
}
