import { clamp, maxBy } from 'es-toolkit';
import { openStepsOf } from '../../core/run/progress.ts';
import { IN_PROGRESS } from '../../model/api/status.ts';
import { messageLoads } from '../../model/state/batches-of.ts';
import { targetName } from '../../model/state/bundle-state.ts';
import type { ConductorMessage, ReportMessage, ResultsMessage } from '../../model/state/messages.ts';
import type { Report } from '../../model/state/order.ts';
import type { Run } from '../../model/state/run.ts';
import { targetKey } from '../../model/state/state-keys.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Store } from '../../ports/store.ts';
import type { ConductorRuntime } from '../runtime/runtime.ts';
import { FENCE_METADATA, OPEN_STEPS_METADATA } from '../state/target-document.ts';
import { type Job, ofType } from './batch.ts';
import { send } from './send.ts';

/*
 * The conductor gets ten messages at a time, and each fold rewrites a whole document that grows with the stage or the
 * fleet. Folding every batch would make the work grow with the square of their size. So a batch with little news goes
 * back to its queue, to be folded with what follows. It goes back only as fewer messages than came, so this ends.
 */

const FULL_BATCH = 10;
/** A fold is worth its write when it has news of one step or target in this many. */
const SHARE = 4;
/** The document of up to this many steps or targets is quick to write. */
const SMALL = 100;
/** A FIFO queue has no batching window. While an invocation holds the group, its next batch fills. */
const PAUSE_MS = { step: 1, target: 0.2, longestForSteps: 200, longest: 1000 };
/** However little news there is, it shows in the status after this long. */
const HOLD_MS = { target: 10, longest: 60_000 };

interface Repacked {
  messages: ConductorMessage[];
  pauseMs: number;
}

const isPassing = ({ status }: Report): boolean => IN_PROGRESS.includes(status.phase);

function repackReports(messages: ReportMessage[], now: number): Repacked | undefined {
  const [first] = messages;
  if (!first || first.targets <= SMALL) return undefined;
  const heldSince = Math.min(...messages.map((message) => message.heldSince ?? now));
  const byTarget = Map.groupBy(
    messages.flatMap(({ reports }) => reports),
    targetName,
  );
  if (
    byTarget.size >= first.targets / SHARE ||
    now - heldSince > Math.min(first.targets * HOLD_MS.target, HOLD_MS.longest)
  )
    return undefined;
  const telling = [...byTarget.values()].flatMap((reports) => {
    const latest = maxBy(reports, ({ counter }) => counter);
    return reports.filter((report) => report === latest || !isPassing(report));
  });
  return {
    messages: messageLoads(telling).map((reports) => ({ ...first, heldSince, reports })),
    pauseMs: Math.min(first.targets * PAUSE_MS.target, PAUSE_MS.longest),
  };
}

async function repackResults(state: Store, messages: ResultsMessage[]): Promise<Repacked | undefined> {
  const [first] = messages;
  const all = messages.flatMap(({ results }) => results);
  // Messages with another fence, or with no results, tell of writes that may have landed late.
  const isOneStage = messages.every(({ fence, results }) => fence === first?.fence && results.length > 0);
  if (!first || !isOneStage || first.steps <= SMALL || all.length >= first.steps / SHARE) return undefined;
  const { metadata = {} } = (await state.head(targetKey(first.cluster, first.release))) ?? {};
  const lacking = Number(metadata[OPEN_STEPS_METADATA] ?? 0) - all.length;
  if (metadata[FENCE_METADATA] !== first.fence || lacking <= 0) return undefined;
  return {
    messages: messageLoads(all).map((results) => ({ ...first, results })),
    pauseMs: pauseFor(lacking),
  };
}

/** Returns whether the batch has gone back to its queue. A lone message never does. */
export async function requeueSmallBatch(
  { state, queues, clock }: ConductorRuntime,
  { first, messages, again }: Job<ConductorMessage>,
): Promise<boolean> {
  if (again || messages.length < 2) return false;
  const fewer =
    first.type === 'report'
      ? repackReports(ofType(messages, 'report'), clock.now())
      : await repackResults(state, ofType(messages, 'results'));
  if (!fewer || fewer.messages.length >= messages.length) return false;
  await send(queues, fewer.messages);
  if (messages.length < FULL_BATCH) await clock.sleep(fewer.pauseMs);
  return true;
}

/** This many steps may all be under way, and end at any moment. */
const LAST_STEPS = 50;

/** Few clusters write faster than this assumes, so the stage doesn't end during the pause. */
function pauseFor(openSteps: number): number {
  return clamp((openSteps - LAST_STEPS) * PAUSE_MS.step, 0, PAUSE_MS.longestForSteps);
}

/** While a large stage has far to go, a batch that was folded and was not full is held for a moment too. */
export async function waitForFullerBatch(clock: Clock, run: Run | null, messages: number): Promise<void> {
  const pauseMs = messages < FULL_BATCH ? pauseFor(openStepsOf(run)) : 0;
  if (pauseMs > 0) await clock.sleep(pauseMs);
}
