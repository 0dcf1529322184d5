import { writeFile } from 'node:fs/promises';
import { availableParallelism } from 'node:os';
import { sum } from 'es-toolkit';
import { changing, checkingDrift, droppingMany, installed, installing, installingCharts } from './contests.ts';
import { floor, helm, helmfile, KUBEDROP, kubectl, kubectlOn, kubedrops, SLOW_AWS, withSlowAws } from './deployers.ts';
import { atMost, fasterThan, type Goal, whenSlow, withinTimeOf, withinUseOf } from './goals.ts';
import { buildFunction } from './installation.ts';
import { commands } from './programs.ts';
import { type Contestant, type Figures, race } from './race.ts';
import { changingOneRelease, pruningEachRelease } from './releases.ts';
import type { Bench, Rig } from './rig.ts';

export interface Row {
  title: string;
  goals: Goal[];
  measure(bench: Bench): Promise<Figures[]>;
}

const TENTH = 'a tenth of them';
const ONE_RELEASE = 'a bundle of one';
const PEERS = ['kubectl', 'helm', 'helmfile'];
/** What takes a fraction of a second varies more, and is cheap to repeat. */
const MORE_RUNS = 5;

function onRig(
  contestants: (rig: Rig, size: Bench['size']) => Contestant[] | Promise<Contestant[]>,
  { repeat = 1, roundTripMs = 0, fleet = false } = {},
): Row['measure'] {
  return async ({ rig: start, runs, size }) => {
    await using rig = await start({ roundTripMs, clusters: fleet ? size.clusters : 1 });
    return await race(await contestants(rig, size), runs * repeat, rig);
  };
}

function driftRow(title: string, how: 'schedule' | 'sync'): Row {
  return {
    title,
    goals: [fasterThan(['kubectl diff'], 15, 50)],
    measure: onRig(async (rig, { objects }) => {
      const [ours, theirs] = [await installed(rig, kubedrops[0], objects), await installed(rig, kubectl, objects)];
      return [
        ...checkingDrift(rig, ours, how),
        { name: 'kubectl diff', prepare: () => kubectlOn(rig, 'diff', [theirs]) },
      ];
    }),
  };
}

/** In the order of running. Peak memory is that of a function's whole life, so `large` shows that of every row before it too. */
export const ROWS: Record<string, Row> = {
  install: {
    title: 'First install',
    goals: [fasterThan(PEERS, 1.25), withinTimeOf('floor', 1.35, 1.25)],
    measure: onRig((rig, { objects }) =>
      [...kubedrops, kubectl, helm, helmfile, floor].map((deployer) => installing(rig, deployer, objects)),
    ),
  },
  change: {
    title: 'Three objects changed',
    goals: [
      fasterThan(PEERS, 4, 10),
      whenSlow(fasterThan(PEERS, 10)),
      atMost(3, 'writes', ({ usage }) => usage.cluster.writes),
    ],
    measure: onRig((rig, { objects }) =>
      [...kubedrops, kubectl, helm].map((deployer) => changing(rig, deployer, objects, 3)),
    ),
  },
  drift: driftRow('Drift check, by the schedule', 'schedule'),
  sync: driftRow('Drift check, by a sync request', 'sync'),
  distant: {
    title: 'First install, 20 ms from the cluster',
    goals: [fasterThan(['kubectl'], 5), fasterThan(['helm'], 1)],
    measure: onRig(
      (rig, { objects }) => [...kubedrops, kubectl, helm].map((deployer) => installing(rig, deployer, objects)),
      { roundTripMs: 20 },
    ),
  },
  bundles: {
    title: '100 bundles of 4 objects at once',
    goals: [fasterThan(['kubectl'], 1)],
    measure: onRig((rig, { bundles }) => droppingMany(rig, bundles)),
  },
  charts: {
    title: '20 charts to 3 clusters',
    goals: [fasterThan(['helmfile'], 2)],
    measure: onRig(
      (rig, { charts }) => {
        const concurrencies = [2, 8].map((perCore) => perCore * availableParallelism());
        return installingCharts(rig, charts, concurrencies);
      },
      { fleet: true },
    ),
  },
  one: {
    title: 'A one-object change, warm',
    goals: [withinTimeOf('kubectl', 3), whenSlow(withinTimeOf('kubectl', 2))],
    measure: onRig((rig) => [...kubedrops, kubectl].map((deployer) => changing(rig, deployer, 1, 1)), { repeat: 2 }),
  },
  cold: {
    title: "Loading the applier's bundle, cold",
    goals: [withinTimeOf('empty node', 7)],
    async measure({ dir, runs }) {
      const node = (name: string, argument: string) => ({
        name,
        prepare: async () => commands([], ['node', argument]),
      });
      const applier = await buildFunction('applier', `${dir}/cold`);
      const empty = `${dir}/cold/empty.mjs`;
      await writeFile(empty, '');
      return race([node(KUBEDROP, applier), node('empty node', empty)], runs * MORE_RUNS);
    },
  },
  large: {
    title: '10,000 objects',
    goals: [withinTimeOf(TENTH, 12), atMost(512, 'MB', ({ peaksMb }) => Math.max(...Object.values(peaksMb)))],
    measure: onRig((rig, { objects, large }) => [
      installing(rig, kubedrops[0], large, objects),
      { ...installing(rig, kubedrops[0], objects), name: TENTH },
    ]),
  },
  releases: {
    title: 'One of 150 releases changed',
    goals: [withinTimeOf(ONE_RELEASE, 1.5)],
    measure: onRig(
      (rig, { releases }) => [
        ...[KUBEDROP, SLOW_AWS, 'kubectl'].map((name) => changingOneRelease(rig, name, releases.changed)),
        ...[ONE_RELEASE, withSlowAws(ONE_RELEASE)].map((name) => changingOneRelease(rig, name, 1)),
      ],
      { repeat: 2 },
    ),
  },
  prunes: {
    title: 'A prune in each of 400 releases',
    goals: [
      withinUseOf(TENTH, 12, 'CPU', ({ cpuSeconds: { render, applier, conductor } }) => render + applier + conductor),
      withinUseOf(TENTH, 12, 'requests', ({ aws, cluster }) => sum(Object.values(aws)) + cluster.requests),
    ],
    measure: onRig((rig, { releases }) => [
      pruningEachRelease(rig, KUBEDROP, releases.pruned),
      pruningEachRelease(rig, TENTH, releases.pruned / 10),
    ]),
  },
};
