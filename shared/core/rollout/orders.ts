import { keyBy, memoize, once } from 'es-toolkit';
import { IN_PROGRESS } from '../../model/api/status.ts';
import type { ReleaseSettings } from '../../model/settings/bundle-settings.ts';
import {
  type Assignment,
  answerOf,
  type BundleState,
  type BundleTarget,
  clusterRolloutOf,
  hasAnswered,
  type Revision,
  revisionOf,
  targetName,
  targetsOf,
} from '../../model/state/bundle-state.ts';
import type { OrderMessage } from '../../model/state/messages.ts';
import type { Order, Sibling } from '../../model/state/order.ts';
import { type DeployGoal, type Goal, reachedBy, type Siblings } from '../../model/state/order.ts';
import { listOf } from '../../model/state/sibling-list.ts';
import { isUnconfirmed } from './carried-out.ts';
import { releasesAt, settingsAt } from './cluster-releases.ts';
import { isUnchanged } from './unchanged-targets.ts';

/** `releases` are those that the revision has for the cluster. */
export function siblingsOf(
  revision: Pick<Siblings, 'source' | 'labels'>,
  releases: Sibling[],
  release: string,
): Siblings {
  const { source, labels } = revision;
  return { source, ...(labels && { labels }), ...listOf(releases.filter(({ name }) => name !== release)) };
}

/** What a revision has for one cluster. It is worked out once for all the orders that go there. */
interface Lineup {
  releases: (ReleaseSettings & Pick<Sibling, 'unchangedSince'>)[];
  settingsOf(release: string): ReleaseSettings;
  /** Each release as it was when it was last enabled. */
  lastDeployed(): ReleaseSettings[];
}

function lineupOf(state: BundleState, cluster: string, revision: number, targets: () => BundleTarget[]): Lineup {
  const enabled = releasesAt(state, revision, cluster);
  const byName = keyBy(enabled, ({ name }) => name);
  return {
    releases: enabled.map((settings) => {
      const target = state.slots[targetName({ cluster, release: settings.name })];
      const isKept = target && isUnchanged(target) && target.assignment?.revision === revision;
      return isKept ? { ...settings, unchangedSince: target.sequence } : settings;
    }),
    settingsOf: (release) => byName[release] as ReleaseSettings,
    // One that new labels have disabled is enabled in no revision, and so counts as it is now.
    lastDeployed: once(() => {
      const assigned = targets().filter(({ assignment }) => assignment);
      const disabled = assigned.flatMap((target) => settingsAt(state, target.assignment?.revision, target) ?? []);
      const all = [...disabled, ...state.revisions.flatMap(({ number }) => releasesAt(state, number, cluster))];
      return [...new Map(all.map((settings) => [settings.name, settings])).values()];
    }),
  };
}

/** The releases that are going too and that, when they were last deployed, depended on this one. */
function dependantsOf(release: string, lastDeployed: ReleaseSettings[], staying: ReleaseSettings[]): string[] {
  const latest = new Map(lastDeployed.map((settings) => [settings.name, settings]));
  for (const { name } of staying) latest.delete(name);
  const needed = new Set(latest.get(release)?.dependsOn);
  for (const name of needed) for (const next of latest.get(name)?.dependsOn ?? []) needed.add(next);
  // Revisions can disagree on who depends on whom, and two releases must never wait for each other.
  return [...latest.values()]
    .filter(({ name, dependsOn }) => dependsOn.includes(release) && !needed.has(name))
    .map(({ name }) => name);
}

function goalOf(state: BundleState, target: BundleTarget, assignment: Assignment, lineup: Lineup): Goal {
  const { releases } = lineup;
  const { cluster, release, sequence, fullAt, refreshAt, resumeAt, rotationAt } = target;
  const siblings = (): Siblings => {
    const { source } = revisionOf(state, assignment.revision) as Revision;
    return siblingsOf({ source, labels: clusterRolloutOf(state, cluster)?.labels }, releases, release);
  };
  switch (assignment.kind) {
    case 'deploy': {
      const settings = lineup.settingsOf(release);
      const { stamp, rollback } = assignment;
      const asked: Partial<DeployGoal> = {
        ...(refreshAt === sequence && { refresh: true }),
        ...(rotationAt === sequence && { rotation: sequence }),
        ...(resumeAt === sequence && { resume: true }),
        ...(isUnconfirmed(state, target) && { unconfirmed: true }),
      };
      return { kind: 'deploy', settings, siblings: siblings(), stamp, rollback, full: fullAt === sequence, ...asked };
    }
    case 'remove': {
      const { force, keep, whole } = assignment;
      const staying = whole ? [] : releases;
      const heir = staying.find(({ movedFrom }) => movedFrom?.name === release)?.name ?? null;
      const dependants = dependantsOf(release, lineup.lastDeployed(), staying);
      return { kind: 'remove', force, keep, heir, siblings: whole ? null : siblings(), dependants };
    }
    default:
      return { kind: assignment.kind };
  }
}

/** Up to this many targets write their reports into the bundle's state themselves, which saves a hop. */
const FEW_TARGETS = 4;
/** So may as many in a bundle of up to this size, for a while after they alone have been ordered. */
const ALONE = { among: 500, forMs: 30_000 };

const isAtWork = (target: BundleTarget): boolean =>
  !hasAnswered(target) || IN_PROGRESS.includes(answerOf(target)?.status.phase ?? 'Ready');

/** It has yet to come to a verdict on its order. */
export const isUnderWay = (target: BundleTarget): boolean =>
  isAtWork(target) || answerOf(target)?.status.phase === 'Blocked';

export function reportsDirectly({ targets, fewUntil = 0 }: Order, now: number): boolean {
  return targets <= FEW_TARGETS || now < fewUntil;
}

export function ordersFor(state: BundleState, targets: BundleTarget[], now: number): OrderMessage[] {
  const count = Object.keys(state.slots).length;
  const isMostlyIdle =
    count > FEW_TARGETS && count <= ALONE.among && targetsOf(state).filter(isAtWork).length <= FEW_TARGETS;
  const kept = state.revisions.map(({ number }) => number);
  const byCluster = once(() => Map.groupBy(targetsOf(state), ({ cluster }) => cluster));
  const lineupFor = memoize(
    ({ cluster, assignment }: BundleTarget) =>
      lineupOf(state, cluster, assignment?.revision ?? 0, () => byCluster().get(cluster) ?? []),
    { getCacheKey: ({ cluster, assignment }) => `${cluster} ${assignment?.revision}` },
  );
  return targets.flatMap((target): OrderMessage[] => {
    const { cluster, release, sequence, assignment, reservation, unchanged } = target;
    const goal = assignment ? goalOf(state, target, assignment, lineupFor(target)) : reservation;
    if (!goal) return [];
    const order = { bundle: state.bundle, sequence, revision: assignment?.revision ?? 0, goal, targets: count, kept };
    return [
      {
        type: 'order',
        cluster,
        release,
        order: { ...order, ...(unchanged && { unchanged }), ...(isMostlyIdle && { fewUntil: now + ALONE.forMs }) },
        ...reachedBy(target.report),
      },
    ];
  });
}
