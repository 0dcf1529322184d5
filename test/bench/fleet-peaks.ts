import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { serialize } from 'node:v8';
import type { FunctionName } from '../simulation/instance.ts';
import type { World } from '../simulation/world.ts';
import { lambdaHeap, service } from './installation.ts';
import { startRemote } from './remote.ts';

export interface FleetPeak {
  name: FunctionName;
  work: string;
  peakMb: number;
  memoryMb: number;
  seconds: number;
  timeoutSeconds: number;
}

/** The invocations that grow with the fleet. The applier has none. */
const HEAVIEST = [
  ['render', 'drop'],
  ['render', 'reconcile'],
  ['conductor', 'report'],
  ['drift', 'schedule'],
] as const;

export type HeavyWork = (typeof HEAVIEST)[number][1];

/** Runs each of them on this world's one bundle, in a process of its own that has the heap sizes of its function. */
export async function measurePeaks({ drop, state }: World, dir: string): Promise<FleetPeak[]> {
  const file = join(dir, 'buckets.bin');
  const ofBundle = ({ objects }: World['drop']) => [...objects].filter(([key]) => !/^(targets|reports)\//.test(key));
  await writeFile(file, serialize({ drop: ofBundle(drop), state: ofBundle(state) }));
  const peaks: FleetPeak[] = [];
  for (const [name, work] of HEAVIEST) {
    const { memorySize, timeout } = service.functions[name];
    const options = { env: {}, log: join(dir, 'fleet.log'), execArgv: lambdaHeap(memorySize) };
    await using remote = await startRemote<FleetProcess>('fleet-process.ts', [file], options);
    peaks.push({ name, work, ...(await remote.invoke(name, work)), memoryMb: memorySize, timeoutSeconds: timeout });
  }
  return peaks;
}
