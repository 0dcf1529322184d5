import { readFileSync } from 'node:fs';
import { deserialize } from 'node:v8';
import { round } from 'es-toolkit';
import type { StoredObject } from '../../shared/ports/store.ts';
import type { FunctionName } from '../simulation/instance.ts';
import { configMap } from '../simulation/objects.ts';
import { World } from '../simulation/world.ts';
import type { HeavyWork } from './fleet-peaks.ts';
import { serve } from './remote.ts';

/* One invocation on a large bundle. The buckets and queues are in this process too, so its peak errs on the high side. */

const world = new World();
for (const [bucket, objects] of Object.entries<[string, StoredObject][]>(deserialize(readFileSync(process.argv[2]))))
  for (const [key, object] of objects) world[bucket].objects.set(key, object);
// Nothing that the invocation sends is handled.
world.lambda.wake = () => {};

const [stateKey] = world.state.objects.keys().filter((key) => key.startsWith('bundles/'));
const bundle = stateKey.slice('bundles/'.length, -'.json'.length);
const message = (fields: object) => [JSON.stringify({ formatVersion: 1, bundle, ...fields })];

const BODIES: Record<HeavyWork, () => string[]> = {
  drop() {
    world.push(bundle, { releases: [{ name: bundle, objects: [configMap('next', 'v1')] }] });
    return world.queues.render.messages.map(({ body }) => body);
  },
  reconcile: () => message({ type: 'visit', scheduled: true }),
  report() {
    const targets = Object.values(world.read<StoredBundle>('state', stateKey).slots);
    const reports = targets.slice(0, 2500).map(({ report }) => ({
      ...report,
      counter: report.counter + 1,
      status: { ...report.status, phase: 'Waiting' },
    }));
    return message({ type: 'report', targets: targets.length, reports });
  },
  schedule: () => [],
};

const methods = {
  async invoke(name: FunctionName, work: HeavyWork) {
    const deliveries = BODIES[work]().map((body, at) => ({ id: String(at), body, receiveCount: 1 }));
    const start = performance.now();
    const outcome: { failed?: string[] } = {};
    world.lambda.invoke(name, deliveries, (ids) => Object.assign(outcome, { failed: ids }));
    await world.settle();
    const seconds = round((performance.now() - start) / 1000, 1);
    const peakMb = Math.round(process.resourceUsage().maxRSS / 1024);
    const isDone = work === 'report' ? world.drop.requests.put > 0 : world.queues.render.sent > deliveries.length;
    if (outcome.failed?.length !== 0 || !isDone) throw new Error(`The ${work} did not go through`);
    return { peakMb, seconds };
  },
};

export type FleetProcess = typeof methods;

serve(methods);
