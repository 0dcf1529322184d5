import { describe, expect, test } from 'vitest';
import type { Plan } from '../../shared/core/plan/plan.ts';
import { checkpointOf, commandsFor } from '../../shared/core/reconcile/commands.ts';
import { deleteHooksFor, desiredFor } from '../../shared/core/reconcile/desired-revision.ts';
import { nextAction, repairableMeanwhile, type Trigger } from '../../shared/core/reconcile/next-action.ts';
import { reportOf } from '../../shared/core/reconcile/report.ts';
import { applyEvent, type TargetEvent } from '../../shared/core/reconcile/target-machine.ts';
import type { Health } from '../../shared/core/run/health.ts';
import { openStage } from '../../shared/core/run/progress.ts';
import { decodeTarget, encodeTarget } from '../../shared/engine/state/stored-target.ts';
import { targetDocument } from '../../shared/engine/state/target-document.ts';
import type { DeployGoal, Goal, Order, RemoveGoal } from '../../shared/model/state/order.ts';
import { fenceOf, type Outcome, type Stage } from '../../shared/model/state/run.ts';
import { currentOrder, isInstalled, type Target } from '../../shared/model/state/target.ts';

/* A history is a list of moves, each of which gives the event that the engine would. */
type Move = (target: Target) => TargetEvent;

const ID = 'Deployment.apps/shop/api';
const ref = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'api' };
const receipt = { uid: 'u', generation: 1, digest: 'd', fingerprint: 'f' };
const render = { formatVersion: 1, objects: [], warnings: [], secretValues: [] };
const settings = { name: 'web', namespace: 'shop', timeoutMs: 60_000, readyWhen: [], pruneAfter: 'applied' };
const DEPLOY = { kind: 'deploy', settings, siblings: { releases: [] }, stamp: '1', rollback: false } as unknown as Goal;
const REMOVE: RemoveGoal = { kind: 'remove', force: false, keep: false, dependants: [], heir: null, siblings: null };
const problem = (reason: string, object = 'Deployment/shop/api') => ({ object, reason, message: reason }) as never;

const stage = (kind: Stage['kind'], work: object, timing?: string) =>
  ({ name: kind, kind, timing, steps: [{ id: ID, ref, work }] }) as Stage;
const APPLY = stage('apply', { action: 'apply' });
const PRUNE = stage('prune', { action: 'prune' });
const PRE_HOOK = stage('hook', { action: 'hook' }, 'pre');
const READINESS: Stage = { name: 'readiness', kind: 'readiness', steps: [] };

function launch({ inventory }: Target, stages: Stage[]) {
  const entry = { ...inventory[ID], ref, level: 3000, probed: true, readyVersion: undefined };
  const plan = {
    assessment: { objects: [] },
    stages: [...stages, READINESS],
    inventory: { [ID]: entry },
    held: [],
    inUse: [],
  };
  return { plan: plan as unknown as Plan, runId: `run${Object.keys(stages)}`, now: 0, address: {} as never };
}

const order =
  (goal: Goal, bundle = 'shop'): Move =>
  ({ orders }) => {
    const sequence = (orders[bundle]?.sequence ?? 0) + 1;
    return { type: 'ordered', order: { bundle, sequence, revision: sequence, goal, targets: 1, kept: [1, 2, 3] } };
  };
const plans =
  (stages: Stage[], provisional?: true): Move =>
  (target) => {
    const current = currentOrder(target) as Order<DeployGoal>;
    const chosen = {
      key: `render-${current.revision}`,
      inputs: '',
      cache: 'miss',
      render: { ...render, provisional },
    } as const;
    const desired = desiredFor(target, current, chosen as never, { hookToken: 't', serviceAccount: undefined });
    return { type: 'deployment-planned', ...launch(target, stages), desired, render, clusterUid: 'c' };
  };
const ends =
  (outcome: Outcome): Move =>
  ({ progress }) => ({ type: 'steps-ended', fence: fenceOf(progress.run), results: [{ step: 0, ...outcome }], now: 0 });
const health = (...problems: never[]): Health => ({
  ready: problems.length > 0 ? {} : { [ID]: { resourceVersion: '1' } },
  unanswered: {},
  failed: {},
  problems,
});
const probes =
  (found: Health, now = 0): Move =>
  ({ progress }) => ({ type: 'probed', fence: fenceOf(progress.run), health: found, now });
const checks =
  (stages: Stage[], found?: Health): Move =>
  (target) => ({ type: 'repair-planned', ...launch(target, stages), render, health: found });
const removes: Move = (target) => {
  const current = currentOrder(target) as Order<RemoveGoal>;
  return {
    type: 'removal-planned',
    ...launch(target, [PRUNE]),
    order: current,
    hooks: deleteHooksFor(target, current.goal, 't'),
  };
};
const meets =
  (phase: 'Pending' | 'Blocked' | 'Failed'): Move =>
  () => ({ type: 'obstructed', obstacle: { phase, problems: [problem('Invalid')], blockedOn: null, since: 0 } });
const happens =
  (event: TargetEvent): Move =>
  () =>
    event;

const applies = ends({ outcome: 'created', receipt });
const fails = (reason: string) => ends({ outcome: 'failed', problem: problem(reason) });
const APPLYING = [order(DEPLOY), plans([APPLY])];
const WAITING = [...APPLYING, applies];
const READY = [...WAITING, probes(health())];
const HOOK_FAILED = [...READY, order(DEPLOY), plans([PRE_HOOK, APPLY]), fails('HookFailed')];
const UNREADY = health(problem('CrashLoopBackOff'));
const UNREADABLE = health(problem('ClusterUnreachable', ''));

/** Each move is made on a copy that has been through its stored form. */
function after(moves: Move[]): Target {
  let target = targetDocument({ cluster: 'dev', release: 'web' }).initial();
  for (const move of moves) {
    applyEvent(target, move(target));
    target = decodeTarget(JSON.parse(JSON.stringify(encodeTarget(target))));
  }
  return target;
}

const reportFor = (target: Target, bundle = 'shop') => reportOf(target, target.orders[bundle] as Order);

test.each<[string, Move[], string]>([
  ['an order awaits its plan', [order(DEPLOY)], 'unplanned - Pending'],
  ['an obstacle is shown', [order(DEPLOY), meets('Blocked')], 'unplanned - Blocked'],
  ['a plan clears it', [order(DEPLOY), meets('Blocked'), plans([APPLY])], 'running applying Applying'],
  ['the last write leaves readiness', WAITING, 'running applied Waiting'],
  ['health ends the run', READY, 'finished applied Ready'],
  ['ill health is waited out', [...WAITING, probes(UNREADY, 59_000)], 'running applied Waiting'],
  ['but not past the timeout', [...WAITING, probes(UNREADY, 60_000)], 'finished applied Failed'],
  ['a refused write fails it', [...APPLYING, fails('Invalid')], 'finished applying Failed'],
  ['an owner elsewhere blocks it', [...APPLYING, fails('ManagedElsewhere')], 'finished applying Blocked'],
  [
    'a provisional render is never Ready',
    [order(DEPLOY), plans([APPLY], true), applies],
    'finished provisional Applying',
  ],
  ['a new order hides the old verdict', [...READY, order(DEPLOY)], 'unplanned applied Pending'],
  [
    'an old run that ends answers no new order',
    [...WAITING, order(DEPLOY), probes(health())],
    'unplanned applied Pending',
  ],
  ['a suspension ends the run', [...APPLYING, order({ kind: 'suspend' })], 'idle applying Suspended'],
  [
    'a suspended target meets no obstacle',
    [...READY, order({ kind: 'suspend' }), meets('Failed')],
    'idle applied Suspended',
  ],
  ['a detached one is left as it is', [...READY, order({ kind: 'detach' })], 'idle applied Orphaned'],
  ['a check that finds nothing changes nothing', [...READY, checks([], health())], 'finished applied Ready'],
  ['a check that finds drift repairs it', [...READY, checks([APPLY])], 'running applied Applying'],
  ['a check that finds ill health waits again', [...READY, checks([], UNREADY)], 'running applied Waiting'],
  ['a retry is quiet', [...APPLYING, fails('Invalid'), checks([APPLY])], 'running applying Failed'],
  ["a check's obstacle is shown", [...READY, meets('Pending')], 'finished applied Pending'],
  ['and passes', [...READY, meets('Pending'), happens({ type: 'check-skipped' })], 'finished applied Ready'],
  [
    "a repair leaves a newer order's obstacle",
    [...READY, order(DEPLOY), meets('Blocked'), checks([APPLY])],
    'unplanned applied Blocked',
  ],
  [
    'a retried dead letter leaves no obstacle over a run that goes on',
    [...APPLYING, meets('Failed'), happens({ type: 'dead-letter-retried', now: 0 }), applies, probes(health())],
    'finished applied Ready',
  ],
  ['a lost render is planned again', [...READY, happens({ type: 'render-lost' })], 'unplanned applied Pending'],
  ['a new cluster starts from nothing', [...READY, happens({ type: 'cluster-replaced' })], 'unplanned - Pending'],
  ['a failed hook stops the revision', HOOK_FAILED, 'finished applying Failed'],
  [
    'and outlasts a restoration',
    [...HOOK_FAILED, (target) => ({ type: 'restoration-planned', ...launch(target, [APPLY]) }), applies],
    'finished applying Failed',
  ],
  ['a removal is under way', [...READY, order(REMOVE), removes], 'running applying Removing'],
  ['and ends', [...READY, order(REMOVE), removes, ends({ outcome: 'pruned' })], 'finished - Removed'],
  [
    'or lets go',
    [...READY, order({ ...REMOVE, keep: true }), removes, ends({ outcome: 'let-go' })],
    'finished - Orphaned',
  ],
  [
    'or leaves something behind',
    [...READY, order(REMOVE), removes, ends({ outcome: 'skipped' })],
    'finished applying Blocked',
  ],
])('%s', (_, moves, expected) => {
  const target = after(moves);
  expect(`${target.progress.kind} ${target.desired?.state ?? '-'} ${reportFor(target).status.phase}`).toBe(expected);
});

test.each<[string, Stage[], Stage, Stage['kind']]>([
  ['leaves it the pruning that it has planned', [PRUNE], PRUNE, 'readiness'],
  ['prunes an object that it has not planned for', [], PRUNE, 'prune'],
  ['cleans up a hook that was created late', [], stage('cleanup', { action: 'prune' }), 'cleanup'],
])('a check during a run that prunes after readiness %s', (_, planned, found, open) => {
  const goal = { ...DEPLOY, settings: { ...settings, pruneAfter: 'ready' } } as unknown as Goal;
  const { run } = after([order(goal), plans([APPLY, READINESS, ...planned]), applies, checks([found])]).progress;
  expect(openStage(run)?.kind).toBe(open);
});

test.each<[string, Move[], boolean]>([
  ['before its last write', APPLYING, false],
  ['after it', WAITING, true],
  ['during an upgrade', [...READY, order(DEPLOY), plans([APPLY])], true],
  ['once its pruning has begun', [...READY, order(REMOVE), removes], false],
])('a release is installed %s: %#', (_, moves, installed) => expect(isInstalled(after(moves))).toBe(installed));

test.each<[string, Move[], boolean]>([
  ['an object is refused', [...APPLYING, fails('Invalid')], true],
  ['it never gets ready', [...WAITING, probes(UNREADY, 60_000)], true],
  ['a write meets an outage', [...APPLYING, fails('ClusterUnreachable')], false],
  ['the wait ends in an outage', [...WAITING, probes(UNREADABLE, 60_000)], false],
  ['an outage took its time', [...WAITING, probes(UNREADABLE), probes(UNREADY, 60_000)], false],
  ['its plan is refused', [order(DEPLOY), meets('Failed')], false],
])('the revision is to blame when %s: %#', (_, moves, broken) => expect(reportFor(after(moves)).broken).toBe(broken));

describe('with a second bundle', () => {
  const [claims, reserves] = [order(DEPLOY, 'next'), order({ kind: 'reserve' }, 'next')];
  const withdraws = (keep: boolean) => order({ kind: 'withdraw', keep }, 'next');

  test.each<[string, Move[], string]>([
    ['the first keeps the release', [...READY, claims], 'shop Ready Blocked'],
    ['until it lets go', [...READY, claims, order(REMOVE)], 'next Removed Pending'],
    ['in either order', [...READY, order(REMOVE), claims], 'next Removed Pending'],
    ['but not while it is suspended', [...READY, claims, order({ kind: 'suspend' })], 'shop Suspended Blocked'],
    ['a reservation holds the removal', [...READY, reserves, order(REMOVE)], 'shop Removed Pending'],
    ['until it is withdrawn', [...READY, reserves, order(REMOVE), withdraws(false)], 'shop Removing Removed'],
    [
      'a claim that is given up goes back',
      [...READY, claims, order(REMOVE), order(REMOVE, 'next'), happens({ type: 'claim-abandoned' })],
      'shop Removing Removed',
    ],
  ])('%s', (_, moves, expected) => {
    const target = after(moves);
    const phases = ['shop', 'next'].map((bundle) => reportFor(target, bundle).status.phase);
    expect([target.owner, ...phases].join(' ')).toBe(expected);
  });

  test.each([true, false])('a withdrawal passes on keep: %s', (keep) => {
    expect(currentOrder(after([...READY, reserves, order(REMOVE), withdraws(keep)]))?.goal).toMatchObject({ keep });
  });

  test('its order voids a plan that was made without it', () => {
    expect(after([...READY, reserves]).generation).toBeGreaterThan(after(READY).generation);
  });
});

test.each<[string, Move[], Trigger['causes'], string]>([
  ['a new order', [order(DEPLOY)], [], 'deploy'],
  ['a repeated one', READY, [], 'none'],
  ['the schedule', READY, ['schedule'], 'repair'],
  ['the schedule during the wait', WAITING, ['schedule'], 'repair'],
  ['the schedule during the writes', APPLYING, ['schedule'], 'none'],
  ['the schedule while suspended', [...READY, order({ kind: 'suspend' })], ['schedule'], 'none'],
  ['a wake-up with nothing in the way', READY, ['wake'], 'none'],
  ['a retry of a check', [...READY, meets('Pending')], ['retry'], 'repair'],
  ['a late write', [...READY, happens({ type: 'late-write-suspected' })], ['late'], 'repair'],
  ['one that has been checked', READY, ['late'], 'none'],
  ['CRDs that are in place', [order(DEPLOY), plans([APPLY], true), applies], [], 'deploy'],
  ['an uninstall', [...READY, order(REMOVE)], [], 'remove'],
  ['one that is under way', [...READY, order(REMOVE), removes], ['schedule'], 'none'],
  ['one of a reserved release', [...READY, order({ kind: 'reserve' }, 'next'), order(REMOVE)], ['schedule'], 'none'],
  ['one by a mere claimant', [...READY, order(DEPLOY, 'next'), order(REMOVE), order(REMOVE, 'next')], [], 'event'],
])('what is done on %s', (_, moves, causes, kind) => {
  expect(nextAction(after(moves), { orders: [], causes, known: [], senders: [], attempt: 0, again: false }).kind).toBe(
    kind,
  );
});

test.each<[string, Move[], boolean]>([
  ['a newer order is blocked', [...READY, order(DEPLOY), meets('Blocked')], true],
  ['the cluster is down', [...READY, order(DEPLOY), meets('Pending')], false],
  ['the old run still writes', [...APPLYING, order(DEPLOY), meets('Failed')], false],
  ['it waits for another bundle', [...READY, order({ kind: 'reserve' }, 'next'), order(REMOVE)], true],
  ['its removal is blocked', [...READY, order(REMOVE), meets('Blocked')], false],
])('what runs is repaired while %s: %#', (_, moves, repaired) => {
  expect(repairableMeanwhile(after(moves)) !== undefined).toBe(repaired);
});

test.each<[string, Move[], Move, string[]]>([
  ['a plan sends its first stage', [order(DEPLOY)], plans([APPLY]), ['step']],
  ['the last write sends a probe', APPLYING, applies, ['probe']],
  ['a wait sends nothing', APPLYING, ends({ outcome: 'waiting', problem: problem('Terminating') }), []],
  ['results of a closed stage ask for a check', READY, applies, ['check']],
  ['provisional CRDs ask for the real render', [order(DEPLOY), plans([APPLY], true)], applies, ['check']],
])('%s', (_, moves, move, types) => {
  const [before, target] = [after(moves), after([...moves, move])];
  expect(commandsFor(target, checkpointOf(before), checkpointOf(target)).map(({ type }) => type)).toEqual(types);
});

test('an object is listed, and marked as in flight, by the write that opens its stage', () => {
  const { inventory, progress } = after(APPLYING);
  expect([inventory[ID]?.inFlight, progress.run && openStage(progress.run)?.kind]).toEqual([true, 'apply']);
});
