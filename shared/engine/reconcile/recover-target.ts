import pMap from 'p-map';
import { acceptOrder } from '../../core/reconcile/accept-order.ts';
import type { Trigger } from '../../core/reconcile/next-action.ts';
import { isBehind, needsRebuild, rebuildTarget } from '../../core/recovery/rebuild-target.ts';
import { ordersFor } from '../../core/rollout/orders.ts';
import { targetName } from '../../model/state/bundle-state.ts';
import type { Order, TargetId } from '../../model/state/order.ts';
import type { Target } from '../../model/state/target.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Snapshot } from '../state/document.ts';
import { lossOf, readSalvaged, replaceDraft, type Salvaged, updateDocument } from '../state/document.ts';
import { readBundle } from '../state/read-bundle.ts';
import { targetDocument } from '../state/target-document.ts';

/** The bundles whose state has to be asked whether the target's is whole. */
function witnessesOf({ value: target, damage }: Salvaged<Target>, { senders, orders, causes }: Trigger): Set<string> {
  const doubting = senders.filter(({ bundle, reached }) => damage || (reached && isBehind(target, bundle, reached)));
  const unconfirmed = orders.filter(({ goal }) => goal.kind === 'deploy' && goal.unconfirmed && !target.desired);
  // To an older copy every result looks late, and its repair would undo the newer run.
  const isUnvouched = causes.includes('late') && senders.length === 0;
  const owner = isUnvouched && target.owner ? [target.owner] : [];
  return new Set([...owner, ...[...doubting, ...unconfirmed].map(({ bundle }) => bundle)]);
}

/** The target is read after its bundle, so one that is behind has not merely been overtaken between two reads. */
async function recoverFrom(runtime: Runtime, id: TargetId, bundle: string): Promise<Order[]> {
  const { value: state } = await readBundle(runtime, bundle);
  const known = state.slots[targetName(id)];
  const order = known && ordersFor(state, [known], 0)[0]?.order;
  if (!order) return [];

  const document = targetDocument(id);
  let found: Salvaged<Target>;
  const read = async (): Promise<Salvaged<Target>> => {
    found = await readSalvaged(runtime.state, document);
    return found;
  };
  const rebuild = (draft: Target): boolean => {
    if (!found.damage && !needsRebuild(draft, state, known))
      return Boolean(known.report && isBehind(draft, bundle, known.report));
    const loss = lossOf(found, Number.POSITIVE_INFINITY) ?? 'was missing';
    replaceDraft(draft, rebuildTarget(document.initial(), { found: draft, loss }, state, known));
    acceptOrder(draft, order);
    return true;
  };
  const { value, changed, result: needsOrder } = await updateDocument(runtime, document, rebuild, { read });
  if (changed) runtime.log.warn('Stored state was rebuilt', { bundle, ...id, detail: value.rebuilt?.message });
  return needsOrder ? [order] : [];
}

/** Reads a target's state, and rebuilds it if it is lost. `orders` are those that it has to be given again. */
export async function readOrRecover(
  runtime: Runtime,
  { cluster, release }: TargetId,
  trigger: Trigger,
  known?: Snapshot<Target>,
): Promise<{ snapshot: Salvaged<Target>; orders: Order[] }> {
  const read = (): Promise<Salvaged<Target>> => readSalvaged(runtime.state, targetDocument({ cluster, release }));
  const first: Salvaged<Target> = known ?? (await read());
  const witnesses = witnessesOf(first, trigger);
  // The bundle has to know of the order that may make it a witness.
  if (witnesses.size > 0) await trigger.isGiven;
  const orders = await pMap(witnesses, (bundle) => recoverFrom(runtime, { cluster, release }, bundle), {
    concurrency: 1,
  });
  const snapshot = witnesses.size > 0 ? await read() : first;
  if (snapshot.damage) throw snapshot.damage;
  return { snapshot, orders: orders.flat() };
}
