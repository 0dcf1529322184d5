import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { availableParallelism, cpus, loadavg, tmpdir, totalmem } from 'node:os';
import { join } from 'node:path';
import { round } from 'es-toolkit';
import { execa } from 'execa';
import type { FleetPeak } from './fleet-peaks.ts';
import type { Verdict } from './goals.ts';
import { measurePrices, type Price } from './price.ts';
import type { Figures } from './race.ts';
import { type Bench, createBench, FULL_SIZE } from './rig.ts';
import { ROWS } from './rows.ts';
import { countAtScale, type ScaleCount } from './scale.ts';

export interface Report {
  formatVersion: 1;
  date: string;
  minutes: number;
  runs: number;
  machine: { cpu: string; cores: number; memoryGb: number; system: string; loadAverageBefore: number };
  versions: Record<string, string>;
  rows: { id: string; title: string; verdicts: Verdict[]; contestants: Figures[] }[];
  scale: ScaleCount[];
  fleetPeaks: FleetPeak[];
  prices: Price[];
}

export const PARTS = [...Object.keys(ROWS), 'price', 'scale'];

export interface BenchOptions {
  only?: string[];
  runs: number;
  onLambda?: boolean;
  size?: Partial<Bench['size']>;
  onStart?(part: string): void;
}

const VERSION_ARGUMENTS = {
  'kube-apiserver': ['--version'],
  kubectl: ['version', '--client'],
  helm: ['version', '--short'],
  helmfile: ['--version'],
};

async function versions(): Promise<Record<string, string>> {
  const asked = Object.entries(VERSION_ARGUMENTS).map(async ([tool, args]) => {
    const { stdout } = await execa(tool, args);
    return [tool, /\d+\.\d+\.\d+/.exec(stdout)?.[0] ?? stdout];
  });
  return { node: process.versions.node, ...Object.fromEntries(await Promise.all(asked)) };
}

/** A run that fails leaves its folder, with what it had measured and the logs of the functions and the API servers. */
export async function runBenchmark({ only = PARTS, runs, onLambda, size, onStart }: BenchOptions): Promise<Report> {
  const start = new Date();
  const machine = {
    cpu: cpus()[0]?.model ?? 'unknown',
    cores: availableParallelism(),
    memoryGb: Math.round(totalmem() / 2 ** 30),
    system: `${process.platform} ${process.arch}`,
    loadAverageBefore: round(loadavg()[0], 2),
  };
  const tools = await versions();
  const dir = await mkdtemp(join(tmpdir(), 'kubedrop-bench-'));
  const measured: Pick<Report, 'rows' | 'scale' | 'fleetPeaks' | 'prices'> = {
    rows: [],
    scale: [],
    fleetPeaks: [],
    prices: [],
  };
  try {
    await using parts = new AsyncDisposableStack();
    const bench = createBench({ dir, runs, onLambda, size: { ...FULL_SIZE, ...size } }, parts);
    for (const id of PARTS.filter((part) => only.includes(part))) {
      onStart?.(id);
      if (id === 'price') measured.prices = await measurePrices(bench);
      else if (id === 'scale') Object.assign(measured, await countAtScale(bench.size.scale, dir));
      else {
        const { title, goals, measure } = ROWS[id];
        const contestants = await measure(bench);
        measured.rows.push({ id, title, verdicts: goals.map((goal) => goal(contestants)), contestants });
      }
      await writeFile(join(dir, 'so-far.json'), JSON.stringify(measured));
    }
  } catch (cause) {
    throw new Error(`The benchmark failed. Its logs are in ${dir}`, { cause });
  }
  await rm(dir, { recursive: true });
  const minutes = round((Date.now() - start.getTime()) / 60_000, 1);
  return { formatVersion: 1, date: start.toISOString(), minutes, runs, machine, versions: tools, ...measured };
}
