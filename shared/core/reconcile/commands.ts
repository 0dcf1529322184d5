import type { Command } from '../../model/state/messages.ts';
import type { Order } from '../../model/state/order.ts';
import { fenceOf, type Run, type Step } from '../../model/state/run.ts';
import { currentOrder, type Target } from '../../model/state/target.ts';
import { isWriting, openStage } from '../run/progress.ts';
import { awaitsFinalRender, awaitsTakeover, hasLateWrite } from './next-action.ts';
import { reportOf, statusOf } from './report.ts';

/** What of a target's state other parties act on. Commands follow from how it changes. */
export interface Checkpoint {
  fence: string;
  /** It has got somewhere that other releases may be waiting for. */
  milestone: string;
  late: number;
  /** Its run hands objects over to other releases. */
  handsOver: boolean;
  /** By bundle. */
  reports: Map<string, string>;
}

/** Counts and stages move with every batch, so by themselves they are reported only once a second. */
function reportDigest(target: Target, order: Order): string {
  const { status, counter: _counter, ...report } = reportOf(target, order);
  const { run } = target.progress;
  const progress = run && { counts: null, stages: null, changes: null, at: Math.floor(run.progressAt / 1000) };
  return JSON.stringify([Boolean(target.secrets), report, { ...status, ...progress }]);
}

function handsOver(run: Run | null): boolean {
  const isHandOver = ({ work }: Step): boolean => work.action === 'hand-over';
  return run?.stages.some(({ kind, steps }) => kind === 'prune' && steps.some(isHandOver)) ?? false;
}

export function checkpointOf(target: Target): Checkpoint {
  const order = currentOrder(target);
  const ready = order && statusOf(target, order).phase === 'Ready';
  const gone = !target.desired || order?.goal.kind === 'detach';
  return {
    fence: fenceOf(target.progress.run),
    milestone: String([ready && order.sequence, target.desired?.state === 'applied', gone, target.owner]),
    late: target.late.reported,
    handsOver: handsOver(target.progress.run),
    reports: new Map(Object.values(target.orders).map((each) => [each.bundle, reportDigest(target, each)])),
  };
}

/** The orders whose bundles have to be told of a change. */
export function ordersToReportOn({ orders }: Target, before: Checkpoint | undefined, after: Checkpoint): Order[] {
  return Object.values(orders).filter(({ bundle }) => before?.reports.get(bundle) !== after.reports.get(bundle));
}

function stageCommands({ cluster, release, progress: { run } }: Target): Command[] {
  const stage = run && openStage(run);
  if (!stage) return [];
  const common = { cluster, release, fence: fenceOf(run), attempt: 0 };
  if (stage.kind === 'readiness') return [{ type: 'probe', ...common, bundle: run.context.bundle }];
  const steps = stage.steps.length;
  return stage.steps.flatMap(({ ref, work, state }, step) =>
    state ? [] : [{ type: 'step', ...common, step, steps, ref, work, context: run.context }],
  );
}

/**
 * The commands that a change calls for. They are a function of the state, so none is stored, and all are safe to send
 * twice: without `before`, this gives every command that the state is still waiting on.
 */
export function commandsFor(target: Target, before: Checkpoint | undefined, after: Checkpoint): Command[] {
  const { cluster, release, progress, waiters } = target;
  const moved = before?.fence !== after.fence;
  const isIdle = !isWriting(progress.run);
  const check = { type: 'check', cluster, release } as const;
  const commands = moved ? stageCommands(target) : [];
  const isLate = hasLateWrite(target) && (moved || before.late !== after.late);
  if (isIdle && isLate) commands.push({ ...check, cause: 'late' });
  const isLeftWaiting = before?.handsOver !== false && awaitsTakeover(progress) && !progress.obstacle;
  if (moved && (awaitsFinalRender(target) || isLeftWaiting)) commands.push({ ...check, cause: 'wake' });
  const woken = before?.milestone === after.milestone ? [] : waiters;
  return [...commands, ...woken.map((waiter): Command => ({ ...check, release: waiter, cause: 'wake' }))];
}
