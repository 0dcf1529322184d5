import { range, round, sum, sumBy } from 'es-toolkit';
import { configMap, deployment } from '../simulation/objects.ts';
import { addFleet } from '../simulation/scene.ts';
import { World } from '../simulation/world.ts';
import type { FleetPeak } from './fleet-peaks.ts';
import { measurePeaks } from './fleet-peaks.ts';
import { type AwsRequests, usedBetween } from './usage.ts';

/* The real workers on the simulation's buckets, queues and clusters. */

export interface ScaleCount {
  shape: string;
  targets: number;
  work: 'install' | 'change' | 'reconcile';
  aws: AwsRequests;
  invocations: number;
  clusterRequests: number;
  writtenMb: number;
  readMb: number;
  /** In messages. */
  sentMb: number;
  /** Of the functions and the simulated world together. */
  cpuSeconds: number;
  /** On the simulation's clock, where every call takes 20 ms and computing takes none. */
  seconds: number;
}

const SHAPES = {
  clusters: 'one bundle on many clusters',
  bundles: 'many bundles on one cluster',
};
type Shape = keyof typeof SHAPES;

function metersOf({ drop, state, queues, invocations, clusterRequests, scheduler }: World) {
  const s3 = (count: (store: World['drop']) => number) => count(drop) + count(state);
  const sqs = (...names: string[]) => sumBy(names, (name) => sum(Object.values(queues[name].requests)));
  return {
    aws: {
      s3Get: s3(({ requests }) => requests.get),
      s3Put: s3(({ requests }) => requests.put),
      s3List: s3(({ requests }) => requests.list),
      sqs: sqs('render', 'apply', 'timers'),
      sqsFifo: sqs('results'),
    },
    invocations,
    // The real client answers `discover` from its cache.
    clusterRequests: sum(Object.values({ ...clusterRequests, discover: 0 })),
    writtenMb: s3(({ bytes }) => bytes.written) / 2 ** 20,
    readMb: s3(({ bytes }) => bytes.read) / 2 ** 20,
    sentMb: sumBy(Object.values(queues), ({ bytes }) => bytes) / 2 ** 20,
    cpuSeconds: sum(Object.values(process.cpuUsage())) / 1e6,
    seconds: scheduler.now() / 1000,
  };
}

async function countShape(shape: Shape, targets: number): Promise<{ counts: ScaleCount[]; world: World }> {
  const { bundles, clusters } = { bundles: 1, clusters: 1, [shape]: targets };
  const names = range(bundles).map((at) => `app-${String(at).padStart(4, '0')}`);
  const world = new World();
  world.latency = () => 10;
  await addFleet(world, clusters);

  function push(value: string): void {
    for (const name of names) {
      const objects = [...range(3).map((at) => configMap(`${name}-${at}`, 'fixed')), deployment(name, value)];
      world.push(name, { releases: [{ name, objects, timeoutMs: 3_600_000 }] });
    }
  }

  async function count(work: ScaleCount['work'], start: () => void): Promise<ScaleCount> {
    const before = metersOf(world);
    start();
    await world.settle();
    const unready = names.map((name) => world.status(name)).find((status) => status?.phase !== 'Ready');
    if (unready) throw new Error(`${unready.bundle} is ${unready.phase} after the ${work}: ${unready.message}`);
    const { writtenMb, readMb, sentMb, cpuSeconds, seconds, ...counts } = usedBetween(before, metersOf(world));
    const rounded = {
      writtenMb: round(writtenMb, 1),
      readMb: round(readMb, 1),
      sentMb: round(sentMb, 1),
      seconds: round(seconds, 1),
    };
    return { shape: SHAPES[shape], targets, work, ...counts, ...rounded, cpuSeconds: round(cpuSeconds, 2) };
  }

  const counts = [
    await count('install', () => push('one')),
    await count('change', () => push('two')),
    await count('reconcile', () => world.startReconcile()),
  ];
  return { counts, world };
}

/** Each shape at a tenth of the size too, which shows how the counts grow. */
export async function countAtScale(sizes: Record<Shape, number>, dir: string) {
  const measured = { scale: [] as ScaleCount[], fleetPeaks: [] as FleetPeak[] };
  for (const [shape, targets] of Object.entries(sizes) as [Shape, number][]) {
    // Without a rehearsal, the smaller size would pay for compiling the code.
    await countShape(shape, targets / 10);
    measured.scale.push(...(await countShape(shape, targets / 10)).counts);
    const { counts, world } = await countShape(shape, targets);
    measured.scale.push(...counts);
    if (shape === 'clusters') measured.fleetPeaks = await measurePeaks(world, dir);
  }
  return measured;
}
