import { range } from 'es-toolkit';
import { ClusterError } from '../../shared/ports/cluster-error.ts';
import type { Effect, Fault } from './instance.ts';
import { valueIn } from './objects.ts';
import { type Bundle, NAMESPACE, type Release } from './renderer.ts';
import { World } from './world.ts';

/* For scripted histories: one cluster, `dev`, and faults exactly where a test puts them. */

export async function oneCluster(): Promise<World> {
  const world = new World({ print: process.env.TRACE ? console.log : undefined });
  world.addCluster('dev');
  await world.settle();
  return world;
}

/** Registers clusters `cluster-0` and so on. One event has all of their files read. */
export async function addFleet(world: World, clusters: number): Promise<void> {
  const { faults } = world;
  world.faults = { copies: () => [] };
  for (const at of range(clusters - 1)) world.addCluster(`cluster-${at}`);
  world.faults = faults;
  world.addCluster(`cluster-${clusters - 1}`);
  await world.settle();
}

export function web(objects: Release['objects'], settings: Partial<Release> = {}): Bundle {
  return { releases: [{ name: 'web', objects, ...settings }] };
}

/** The value of each object in the release's namespace, by name. */
export function contents(world: World, cluster = 'dev'): Record<string, string | undefined> {
  const objects = world.cluster(cluster).objects();
  const placed = objects.filter(({ metadata }) => metadata.namespace === NAMESPACE);
  return Object.fromEntries(placed.map((object) => [object.metadata.name, valueIn(object)]));
}

/** With a wait too long for the read to be tried again on the spot. */
export const throttled = { error: new ClusterError('transient', '429', { retryAfterSeconds: 5 }) };

type Pattern = Partial<Pick<Effect, 'by' | 'port' | 'method' | 'subject'>> & { object?: string };

/** The next `times` requests that match get the fault. */
export function injectFault(world: World, { object, ...fields }: Pattern, fault: Omit<Fault, 'name'>, times = 1) {
  const earlier = world.faults.fault;
  const progress = { left: times };
  const matches = (effect: Effect) =>
    Object.entries(fields).every(([key, value]) => effect[key as keyof Effect] === value) &&
    (!object || effect.ref?.name === object);
  world.faults.fault = (effect, instance) => {
    if (progress.left === 0 || !matches(effect)) return earlier?.(effect, instance);
    progress.left--;
    return { name: 'scripted', ...fault };
  };
  return {
    /** Runs the world up to the last of them. */
    async reached(): Promise<void> {
      await world.scheduler.run(() => progress.left === 0);
      if (progress.left > 0) throw new Error(`No request came to match ${JSON.stringify({ object, ...fields })}`);
    },
  };
}
