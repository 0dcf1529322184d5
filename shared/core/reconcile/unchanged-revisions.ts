import type { Unchanged } from '../../model/state/order.ts';
import type { PastRender, Target } from '../../model/state/target.ts';

/** Brings a target to where it would be had it been ordered to each revision that left its release as it was. */
export function catchUp(target: Target, bundle: string, unchanged: Unchanged | undefined): void {
  const order = Object.hasOwn(target.orders, bundle) ? target.orders[bundle] : undefined;
  if (!unchanged || order?.sequence !== unchanged.sequence) return;
  const { revisions, stamp } = unchanged;
  const isOf = (entry: Pick<PastRender, 'bundle' | 'revision'>, numbers: number[]): boolean =>
    entry.bundle === bundle && numbers.includes(entry.revision);
  const past = target.history.find((entry) => isOf(entry, [order.revision]));
  const added = past ? revisions.toReversed().map((revision) => ({ ...past, revision })) : [];
  if (past) target.history = [...added, ...target.history.filter((entry) => !isOf(entry, revisions))];
  const { desired } = target;
  if (desired && isOf(desired, [order.revision])) Object.assign(desired, { revision: revisions.at(-1), stamp });
}
