import { mapValues, omit, partition } from 'es-toolkit';
import { AMBUSHED, chaos } from './chaos.ts';
import { HANDING_OVER, isHeld, offTheirHold, unconverged, unsettled } from './outcome.ts';
import { Random } from './random.ts';
import { EPOCH } from './scheduler.ts';
import type { Script, ScriptedBundle, Strike } from './script.ts';
import { PLATFORM, SHOP } from './script.ts';
import { Users } from './users.ts';
import type { Violation } from './watch.ts';
import { Watch } from './watch.ts';
import { World } from './world.ts';

export interface Outcome {
  violations: Violation[];
  tally: Record<string, number>;
  /** The faults that struck. With these in place of its own, the script gives the same history. */
  strikes: Strike[];
}

/** Far more than the longest honest chain: probing a workload that never gets ready, on every cluster. */
const MOST_INVOCATIONS = 5000;
/** One finds a lost event or resumes a run, one retries what that left failed, and one hands over what it held. */
const MOST_RECONCILES = 3;
/** The policy's and a wave's own, for each cluster that goes by itself. */
const MOST_APPROVALS = 8;
const SCHEDULE_MS = 5 * 60_000;

async function waitUntil(world: World, ms: number): Promise<void> {
  const left = EPOCH + ms - world.scheduler.now();
  if (left > 0) await world.wait(left);
}

async function faults({ world, users }: Watch, script: Script, strikes: Strike[]): Promise<void> {
  const [ambushes, timed] = partition(script.steps, ({ at }) => at === 'ambush');
  world.faults = chaos(world, script.faults, new Random(script.seed + 1), (strike) => {
    strikes.push(strike);
    if (AMBUSHED.includes(strike.fault))
      world.scheduler.after(1, () => ambushes.length > 0 && users.act(ambushes.shift()));
  });
  for (const step of timed) {
    await waitUntil(world, step.at as number);
    users.act(step);
  }
  await waitUntil(world, script.faultsUntil);
  world.trace?.('THE FAULTS STOP');
  world.faults = {};
  ambushes.length = 0;
}

function deadLetters({ queues }: World): number {
  return Object.values(queues).flatMap((queue) => queue.deadLetters).length;
}

/**
 * Everything else is made up for by redelivery and the engine's own messages. The messages of a dead `render` stay
 * hidden for longer than the schedule's interval, so its work is the schedule's to take up.
 */
function needsSchedule({ world, users }: Watch): boolean {
  const isExcused = ['lost event', 'failed target', 'render died'].some((what) => world.tally[what]);
  return isExcused || deadLetters(world) > 0 || users.touched.size > 0;
}

/** What the guarantees leave to the schedule, even without a fault. */
function waitsForSchedule({ tally }: World, found: string[]): boolean {
  // A removed release looks for its successor until its timeout. Nothing tells a CRD that its instances have gone.
  const isBlocked = (each: string) =>
    /is Blocked: .* (has yet to take it over|deleting it would also delete)/.test(each);
  // A rename that was undone while it ran may have taken a release's label off an object that another release has too.
  const lacksLabel = (each: string) => tally['undone rename'] && /is (\S+) from \[.+\], not \1 from/.test(each);
  return found.some(isBlocked) || found.every((each) => each.includes(HANDING_OVER) || lacksLabel(each));
}

async function reconcile(world: World): Promise<void> {
  await world.wait(SCHEDULE_MS);
  world.startReconcile();
  await world.settle(MOST_INVOCATIONS);
}

type Check = (watch: Watch, bundle: string) => string[];

const findings = (watch: Watch, ...checks: Check[]) =>
  watch.users.bundles.flatMap((bundle) => checks.flatMap((check) => check(watch, bundle)));

/** Lets the queues drain and the schedule fire until the checks find nothing. Returns whether it got there. */
async function converge(watch: Watch, rule: string, ...checks: Check[]): Promise<boolean> {
  const { world, users } = watch;
  await world.settle(MOST_INVOCATIONS);
  for (let reconciles = 0; ; reconciles++) {
    for (let left = MOST_APPROVALS; left > 0 && users.bundles.some((bundle) => users.approve(bundle)); left--)
      await world.settle(MOST_INVOCATIONS);
    const found = findings(watch, ...checks);
    if (found.length === 0) return true;
    world.trace?.(`NOT YET: ${found.join('; ')}`);
    if (reconciles === 0 && !needsSchedule(watch) && !waitsForSchedule(world, found))
      watch.report('stalled until the next reconcile', found.join('; '));
    if (reconciles === MOST_RECONCILES) {
      watch.report(rule, found.join('; '));
      return false;
    }
    await reconcile(world);
  }
}

/** A sound revision takes the place of a bad one, and the platform comes back for a bundle that needs it. */
function dropWhatIsSound({ users }: Watch): boolean {
  const due = users.bundles.filter((bundle) => {
    const { dropped, sound } = users.wishes[bundle];
    return sound && (dropped ? dropped !== sound : bundle === PLATFORM && users.wishes[SHOP].dropped);
  });
  for (const bundle of due) users.act({ do: 'drop', bundle, content: users.wishes[bundle].sound });
  return due.length > 0;
}

/** Ends a rollback, a suspension, or a deletion without an event, as a user would. */
function release(watch: Watch, bundle: string): void {
  const { world, users } = watch;
  const [status, { dropped, lastRollback, hasSuspended }] = [world.status(bundle), users.wishes[bundle]];
  if (lastRollback?.()?.ok && dropped && !isHeld(status)) watch.report('rollback lost', status?.message ?? '');
  const mayHaveMissedIt = world.tally['lost event'] || deadLetters(world) > 0;
  if (!dropped && status?.phase === 'Orphaned' && mayHaveMissedIt) world.ask('uninstall', bundle);
  if (isHeld(status) || hasSuspended) world.ask('resume', bundle);
}

async function calm(watch: Watch, { gates }: Script): Promise<void> {
  const { world, users } = watch;
  await world.settle(MOST_INVOCATIONS);
  await waitUntil(world, gates?.freeze?.[1] ?? 0);
  // The schedule carries out a request whose event was lost, however long everything has looked calm.
  const count = (prefix: string) => [...world.drop.objects.keys()].filter((key) => key.startsWith(prefix)).length;
  if (count('requests/') > count('results/')) await reconcile(world);
  if (!(await converge(watch, 'run stuck', unsettled, offTheirHold))) return;
  if (dropWhatIsSound(watch)) await converge(watch, 'run stuck', unsettled);
  if (deadLetters(world) > 0) world.count('dead letter');
  for (const bundle of users.bundles) release(watch, bundle);
  if (await converge(watch, 'not the last revision', unconverged)) await rest(watch);
}

/** Further reconciles leave everything as it is. */
async function rest(watch: Watch): Promise<void> {
  // The first may still take back a field whose value is right but that another manager has come to own.
  for (const mayWrite of [true, false]) {
    const { count } = watch.writes;
    await reconcile(watch.world);
    const undone = findings(watch, unconverged);
    if (undone.length > 0) watch.report('not the last revision', `after one more reconcile, ${undone.join('; ')}`);
    if (watch.writes.count === count) return;
    if (!mayWrite) watch.report('needless write', 'by a reconcile with nothing to do');
  }
}

/** Some or all of the state bucket is lost. Nothing on a cluster changes, and the next drop arrives. */
async function loseState(watch: Watch, share: number, random: Random): Promise<void> {
  const { world, users } = watch;
  const { count } = watch.writes;
  for (const [key, stored] of [...world.state.objects].filter(() => random.odds(share))) {
    world.trace?.(`LOST ${key}`);
    watch.noteLoss(key);
    if (random.odds(0.5)) world.state.objects.delete(key);
    else world.state.objects.set(key, { ...stored, etag: 'cut', body: stored.body.subarray(0, stored.size / 2) });
  }
  world.count('lost state');
  world.lambda.retireInstances();
  await reconcile(world);
  await reconcile(world);
  if (watch.writes.count !== count) watch.report('needless write', 'by a recovery');
  // What a release has left as someone edited it may be a reason to hold it, and so may a secret that has changed since.
  const undone = users.touched.size > 0 || users.secrets.length > 1 ? [] : findings(watch, unconverged);
  if (undone.length > 0) watch.report('not recovered', undone.join('; '));
  for (const bundle of users.bundles.filter((each) => users.wishes[each].sound))
    users.act({ do: 'drop', bundle, content: withOtherValues(users.wishes[bundle].sound) });
  await converge(watch, 'not the last revision', unconverged);
}

/** The next revision, which changes an object and prunes one. */
function withOtherValues(content: ScriptedBundle): ScriptedBundle {
  const changed = (objects: Record<string, string>) =>
    mapValues(omit(objects, ['colours']), (value, name) => (['web', 'base'].includes(name) ? 'next' : value));
  return { ...content, releases: mapValues(content.releases, (each) => ({ ...each, objects: changed(each.objects) })) };
}

/** One history: faults while users are at work, then none. The same script gives the same history. */
export async function simulate(script: Script, print?: (line: string) => void): Promise<Outcome> {
  const world = new World({ seed: script.seed, print });
  const watch = new Watch(world, new Users(world, script), script);
  const strikes: Strike[] = [];
  try {
    await faults(watch, script, strikes);
    await calm(watch, script);
    if (watch.violations.length === 0 && script.loses)
      await loseState(watch, script.loses, new Random(script.seed + 2));
  } catch (error) {
    watch.report('did not end', String((error as Error).stack));
  }
  return { violations: watch.violations, tally: world.tally, strikes };
}
