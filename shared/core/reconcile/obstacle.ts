import { InputError, type Problem } from '../../model/problems/problem.ts';
import type { Obstacle } from '../../model/state/target.ts';
import { ClusterError } from '../../ports/cluster-error.ts';
import { ServiceBusyError } from '../../ports/service-busy.ts';
import { problemOf, retryWindowFor } from '../failures/cluster-faults.ts';
import { MAX_LISTED } from '../run/progress.ts';

/** A target can't go on until something outside it changes. */
export class BlockedError extends Error {
  override readonly name = 'BlockedError';
  readonly blockedOn: string;
  readonly problems: Problem[];
  /** The release on the same cluster that will wake it. Without one, it has to look again by itself. */
  readonly release: string | undefined;

  constructor(blockedOn: string, problems: Problem[], release?: string) {
    super(`Blocked on ${blockedOn}`);
    this.blockedOn = blockedOn;
    this.problems = problems;
    this.release = release;
  }
}

/** A target waits for something that passes by itself, and keeps looking until it has. */
export class PendingError extends Error {
  override readonly name = 'PendingError';
  readonly problem: Problem;

  constructor(problem: Problem) {
    super(problem.message);
    this.problem = problem;
  }
}

/** Releases of several bundles wait for each other. Any of them may break the cycle, so the next one wakes this one. */
export class CycleError extends InputError {
  readonly release: string | undefined;

  constructor(path: string[]) {
    super([{ object: '', reason: 'DependencyCycle', message: `releases depend on each other: ${path.join(' → ')}` }]);
    this.release = path[1];
  }
}

export interface PlanningFailure {
  obstacle: Obstacle;
  /** Whether to try again before the next scheduled pass. */
  retry: boolean;
  retryAfterSeconds?: number;
}

/** All that is wrong is that the cluster lacks a ConfigMap or Secret, which may yet be created. */
export function lacksReference(error: unknown): error is InputError {
  return error instanceof InputError && error.problems.every(({ reason }) => reason === 'WaitingForReference');
}

export function isRecoveryHold(obstacle: Obstacle | null): boolean {
  return obstacle?.problems[0]?.reason === 'RecoveryHold';
}

export function isPlanningError(error: unknown): boolean {
  return [BlockedError, PendingError, InputError, ClusterError, ServiceBusyError].some((type) => error instanceof type);
}

/** What an error of planning means for the status. Anything else is unexpected, and is thrown on. */
export function classifyPlanningError(
  thrown: unknown,
  earlier: Obstacle | null,
  now: number,
  timeoutMs: number,
): PlanningFailure {
  const error = lacksReference(thrown) ? new BlockedError(thrown.problems[0]?.object ?? '', thrown.problems) : thrown;
  const sinceFor = ([problem]: Problem[]): number =>
    earlier && earlier.problems[0]?.reason === problem?.reason ? earlier.since : now;
  if (error instanceof BlockedError) {
    const { blockedOn, release } = error;
    const problems = error.problems.slice(0, MAX_LISTED);
    const since = sinceFor(problems);
    const obstacle: Obstacle = { phase: 'Blocked', problems, blockedOn, since };
    return { obstacle, retry: !release && !isRecoveryHold(obstacle) && now - since < timeoutMs };
  }
  if (error instanceof PendingError) {
    const problems = [error.problem];
    return { obstacle: { phase: 'Pending', problems, blockedOn: null, since: sinceFor(problems) }, retry: true };
  }
  if (error instanceof InputError) {
    const problems = error.problems.slice(0, MAX_LISTED);
    return { obstacle: { phase: 'Failed', problems, blockedOn: null, since: sinceFor(problems) }, retry: false };
  }
  const fault = error instanceof ServiceBusyError ? new ClusterError('transient', error.message) : error;
  if (!(fault instanceof ClusterError)) throw fault;
  const problems = [problemOf(fault)];
  const since = earlier?.phase === 'Pending' ? earlier.since : sinceFor(problems);
  const retry = now - since < Math.min(timeoutMs, retryWindowFor(fault));
  const obstacle: Obstacle = { phase: retry ? 'Pending' : 'Failed', problems, blockedOn: null, since };
  return { obstacle, retry, retryAfterSeconds: fault.retryAfterSeconds };
}
