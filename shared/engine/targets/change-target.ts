import pMap from 'p-map';
import { type Checkpoint, checkpointOf, commandsFor, ordersToReportOn } from '../../core/reconcile/commands.ts';
import { applyEvent, type TargetEvent } from '../../core/reconcile/target-machine.ts';
import { reportsDirectly } from '../../core/rollout/orders.ts';
import type { Order, TargetId } from '../../model/state/order.ts';
import type { Target } from '../../model/state/target.ts';
import { send } from '../queue/send.ts';
import { deliverReports } from '../rollout/deliver-reports.ts';
import type { ConductorRuntime } from '../runtime/runtime.ts';
import { readDocument, type Snapshot, updateDocument } from '../state/document.ts';
import { type BundleSnapshot, readBundle } from '../state/read-bundle.ts';
import { targetDocument } from '../state/target-document.ts';
import { keepSecrets, learnRenders, maskedReport, withholdUnmasked } from './target-secrets.ts';

interface Options {
  from?: Snapshot<Target>;
  /** An earlier try may have written the state and died before acting on it. */
  again?: boolean;
  /** The events were decided on this generation of the state, and are dropped if it has moved on. */
  ifGeneration?: number;
}

/** The one way a target changes: apply events by conditional write, then send what follows and tell its bundle. */
export async function changeTarget(
  runtime: ConductorRuntime,
  id: TargetId,
  events: TargetEvent[],
  options: Options = {},
): Promise<{ target: Target; isCommitted: boolean }> {
  const { again, ifGeneration, from = await readDocument(runtime.state, targetDocument(id)) } = options;
  if (!from.value.secrets) await learnRenders(runtime.renders, from.value);
  const edit = (draft: Target): [before: Checkpoint | undefined, isCommitted: boolean] => {
    const before = again ? undefined : checkpointOf(draft);
    const isCurrent = draft.generation === (ifGeneration ?? draft.generation);
    withholdUnmasked(draft);
    for (const event of isCurrent ? events : []) applyEvent(draft, event);
    keepSecrets(draft);
    return [before, isCurrent];
  };
  const isDirect = (order: Order): boolean => reportsDirectly(order, runtime.clock.now());
  const readAhead = new Map<string, BundleSnapshot>();
  const meanwhile = (draft: Target, [before]: ReturnType<typeof edit>): Promise<unknown> => {
    const direct = ordersToReportOn(draft, before, checkpointOf(draft)).filter(isDirect);
    return pMap(direct, async ({ bundle }) => readAhead.set(bundle, await readBundle(runtime, bundle)));
  };
  const updated = await updateDocument(runtime, targetDocument(id), edit, { from, meanwhile });
  const target = updated.value;
  const [before, isCommitted] = updated.result;
  if (updated.changed || again) {
    const after = checkpointOf(target);
    const reports = ordersToReportOn(target, before, after).map(async (order) => {
      const [{ bundle }, report] = [order, await maskedReport(runtime, target, order)];
      if (!isDirect(order)) return runtime.queueReport(order, report);
      return deliverReports(runtime, bundle, [report], { again, from: readAhead.get(bundle) });
    });
    await Promise.all([send(runtime.queues, commandsFor(target, before, after)), ...reports]);
  }
  return { target, isCommitted };
}
