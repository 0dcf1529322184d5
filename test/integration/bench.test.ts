import { expect, test } from 'vitest';
import { runBenchmark } from '../bench/benchmark.ts';
import { drawChart } from '../bench/chart.ts';
import { describeReport } from '../bench/tables.ts';

test('the benchmark measures every contestant on a real API server, and counts what each asks of it', async () => {
  const report = await runBenchmark({
    only: ['install', 'scale'],
    runs: 1,
    size: { objects: 8, scale: { clusters: 10, bundles: 10 } },
  });
  const byName = Object.fromEntries(report.rows[0].contestants.map((figures) => [figures.name, figures.usage]));

  expect(Object.keys(byName)).toEqual(['kubedrop', 'kubedrop, slow AWS', 'kubectl', 'helm', 'helmfile', 'floor']);
  expect(byName.floor.cluster).toEqual({ requests: 8, writes: 8 });
  expect(byName.kubedrop.cluster.writes).toBe(8);
  expect(byName.kubedrop.aws.s3Put).toBeGreaterThan(0);
  expect(byName.kubectl.functions.applier.invocations).toBe(0);
  expect(report.scale.filter(({ work }) => work === 'reconcile').map(({ aws }) => aws.s3Put)).toEqual([0, 0, 0, 0]);
  expect(describeReport(report)).toMatch(/\| First install +\| [\d.]+× as fast as /);
  expect(drawChart(report).match(/<rect x=/g)).toHaveLength(6);
});
