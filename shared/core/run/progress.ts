import type { StageStatus } from '../../model/api/status.ts';
import type { Problem } from '../../model/problems/problem.ts';
import type { Run, Stage, Step } from '../../model/state/run.ts';

/** A status lists this many problems or changes of a target. Its counts are whole. */
export const MAX_LISTED = 50;

export function openStage(run: Run): Stage | undefined {
  return run.stages[run.stage];
}

/** How many steps of the open stage nothing has been heard of. */
export function openStepsOf(run: Run | null): number {
  return (run && openStage(run)?.steps.filter(({ state, note }) => !state && !note).length) ?? 0;
}

export function failedSteps(run: Run): Step[] {
  return run.stages.flatMap(({ steps }) => steps.filter(({ state }) => state === 'failed'));
}

/** Every write and delete of the run has been done. */
export function isApplied(run: Run): boolean {
  return run.stages.every(
    ({ kind, steps, deferred, timing }) =>
      deferred ||
      timing === 'fail' ||
      steps.every(({ state }) => state === 'done' || (kind === 'cleanup' && state === 'skipped')),
  );
}

/** Failures first, then what is being waited for. */
export function problemsOf(run: Run): Problem[] {
  const waiting = (openStage(run)?.steps ?? []).filter(({ state }) => state === undefined);
  const notes = [...failedSteps(run), ...waiting].flatMap(({ note }) => note ?? []);
  return [...notes, ...run.unready].slice(0, MAX_LISTED);
}

function stateOf(run: Run, stages: Stage[]): StageStatus['state'] {
  const steps = stages.flatMap((stage) => stage.steps);
  const open = openStage(run);
  if (open && stages.includes(open)) return 'running';
  if (steps.some(({ state }) => state === 'failed')) return 'failed';
  const passed = run.stages.indexOf(stages.at(-1) as Stage) < run.stage;
  if (stages[0]?.kind !== 'readiness')
    return passed && steps.some(({ state }) => state === 'done') ? 'done' : 'pending';
  if (!passed || failedSteps(run).length > 0) return 'pending';
  return run.unready.length > 0 ? 'failed' : 'done';
}

/** The run's stages as users see them: those of one name are one. */
export function stagesOf(run: Run): StageStatus[] {
  const isShown = ({ kind, timing }: Stage): boolean =>
    timing === 'fail' ? kind === 'hook' && failedSteps(run).length > 0 : kind !== 'cleanup' || timing !== undefined;
  return [...Map.groupBy(run.stages.filter(isShown), ({ name }) => name)].map(([name, stages]) => {
    const steps = stages.filter(({ kind }) => kind !== 'cleanup').flatMap((stage) => stage.steps);
    const done = steps.filter(({ state }) => state === 'done').length;
    return { name, state: stateOf(run, stages), done, total: steps.length };
  });
}

/** Time in which the cluster could not be read doesn't count against a revision's readiness. */
export function deadlineOf({ context, unreadableSince }: Run, now: number): number {
  return context.deadline + now - (unreadableSince ?? now);
}

/** Whether messages of the run may be changing the cluster. Waiting for readiness changes nothing. */
export function isWriting(run: Run | null): boolean {
  return run !== null && openStage(run)?.kind !== 'readiness';
}
