import { round, sum, sumBy } from 'es-toolkit';
import type { Report } from './benchmark.ts';
import { billOf } from './bill.ts';
import { KUBEDROP } from './deployers.ts';
import type { Verdict } from './goals.ts';
import type { ScaleCount } from './scale.ts';
import type { AwsRequests, Usage } from './usage.ts';

/* The report as Markdown tables, which read well in a terminal too. */

type Cell = string | number | undefined;

const number = (value: number): string =>
  value.toLocaleString('en-US', { maximumSignificantDigits: value < 100 ? 3 : 9 });
const dollars = (value: number): string => `$${value.toFixed(2)}`;
export const duration = (seconds: number): string =>
  seconds < 1 ? `${Math.round(seconds * 1000)} ms` : `${seconds.toPrecision(3)} s`;
export const ratio = (value: number): string => number(round(value, value < 10 ? 2 : 1));

function table(head: string[], body: Cell[][]): string {
  if (body.length === 0) return '';
  const rows = [head, ...body].map((row) =>
    row.map((cell) => (typeof cell === 'number' ? number(cell) : (cell ?? ''))),
  );
  const widths = head.map((_, at) => Math.max(3, ...rows.map((row) => row[at].length)));
  const line = (row: string[]) => `| ${row.map((cell, at) => cell.padEnd(widths[at])).join(' | ')} |`;
  return [rows[0], widths.map((width) => '-'.repeat(width)), ...rows.slice(1)].map(line).join('\n');
}

function goalOf({ bound, must, aim }: Verdict): string {
  const sign = bound === 'at least' ? '≥' : '≤';
  return [must && `${sign} ${must}`, aim && `aim ${sign} ${aim}`].filter(Boolean).join(', ');
}

const AWS_HEAD = ['S3 GET', 'S3 PUT', 'S3 LIST', 'SQS'];
const awsCells = ({ s3Get, s3Put, s3List, sqs, sqsFifo }: AwsRequests): Cell[] => [s3Get, s3Put, s3List, sqs + sqsFifo];
const total = (functions: Usage['functions'], key: 'invocations' | 'seconds') =>
  sumBy(Object.values(functions), (each) => each[key]);

const verdicts = ({ rows }: Report) =>
  table(
    ['Work', 'Measured', 'Goal', 'Met', 'With slow AWS'],
    rows.flatMap(({ title, verdicts }) =>
      verdicts.map((verdict, at) => [
        at === 0 ? title : '',
        `${ratio(verdict.measured)}${verdict.unit}`,
        goalOf(verdict),
        verdict.met ? 'yes' : 'no',
        verdict.withSlowAws === null ? '' : ratio(verdict.withSlowAws),
      ]),
    ),
  );

const times = ({ rows }: Report) =>
  table(
    ['Row', 'Contestant', 'Runs', 'Median', 'Range', 'Cluster requests', 'Writes', 'Peak MB'],
    rows.flatMap(({ id, contestants }) =>
      contestants.map(({ name, seconds, samples, usage, peaksMb }, at) => [
        at === 0 ? `\`${id}\`` : '',
        name,
        samples.length,
        duration(seconds),
        `${duration(Math.min(...samples))} to ${duration(Math.max(...samples))}`,
        usage?.cluster.requests,
        usage?.cluster.writes,
        Math.max(0, ...Object.values(peaksMb)) || undefined,
      ]),
    ),
  );

const ours = ({ rows }: Report) =>
  rows.flatMap(({ id, contestants: [{ name, usage }] }) => (name === KUBEDROP && usage ? [{ id, ...usage }] : []));

const requests = (report: Report) =>
  table(
    ['Row', ...AWS_HEAD, 'Invocations', 'Function seconds'],
    ours(report).map(({ id, aws, functions }) => [
      `\`${id}\``,
      ...awsCells(aws),
      total(functions, 'invocations'),
      round(total(functions, 'seconds'), 2),
    ]),
  );

const PROCESSES = ['apiServer', 'render', 'applier', 'conductor', 'host', 'emulator'];

const processors = (report: Report) =>
  table(
    ['CPU seconds', 'API server', ...PROCESSES.slice(1)],
    ours(report).map(({ id, cpuSeconds }) => [`\`${id}\``, ...PROCESSES.map((name) => cpuSeconds[name].toFixed(2))]),
  );

const scale = (report: Report) =>
  table(
    [
      'Shape',
      'Work',
      'Targets',
      ...AWS_HEAD,
      'Invocations',
      'Cluster requests',
      'MB written',
      'MB read',
      'CPU seconds',
      'Seconds',
    ],
    report.scale
      .toSorted((a, b) => b.shape.localeCompare(a.shape) || b.work.localeCompare(a.work))
      .map(
        ({ shape, work, targets, aws, invocations, clusterRequests, writtenMb, readMb, cpuSeconds, seconds }, at) => [
          ...[at % 6 === 0 ? shape : '', at % 2 === 0 ? work : '', targets],
          ...[...awsCells(aws), invocations, clusterRequests, writtenMb, readMb, cpuSeconds, seconds],
        ],
      ),
  );

/** Each count at the full size over that at a tenth of it. */
function growth(report: Report): string {
  const measures = [
    ({ aws, invocations, clusterRequests }: ScaleCount) => sum([...Object.values(aws), invocations, clusterRequests]),
    ({ writtenMb, readMb, sentMb }: ScaleCount) => writtenMb + readMb + sentMb,
    ({ cpuSeconds }: ScaleCount) => cpuSeconds,
  ];
  const pairs = Map.groupBy(
    report.scale.filter(({ shape }) => shape.endsWith('many clusters')),
    ({ work }) => work,
  ).values();
  return table(
    ['Work', 'Clusters', 'Requests', 'Bytes', 'CPU', 'All within 12×'],
    [...pairs].map(([tenth, whole]) => {
      const ratios = measures.map((measure) => measure(whole) / measure(tenth));
      const sizes = `${number(tenth.targets)} to ${number(whole.targets)}`;
      return [
        whole.work,
        sizes,
        ...ratios.map((each) => `${ratio(each)}×`),
        ratios.every((each) => each <= 12) ? 'yes' : 'no',
      ];
    }),
  );
}

const fleetMemory = (report: Report) =>
  table(
    ['Function', 'Invocation', 'Peak MB', 'It has', 'Seconds', 'Its limit'],
    report.fleetPeaks.map(({ name, work, peakMb, memoryMb, seconds, timeoutSeconds }) => [
      `\`${name}\``,
      work,
      peakMb,
      memoryMb,
      seconds,
      timeoutSeconds,
    ]),
  );

const prices = (report: Report) =>
  table(
    ['Installation', 'Charge', 'Times a month', ...AWS_HEAD, 'Invocations', 'Function seconds', 'A month'],
    report.prices.flatMap(({ title, charges, ...price }) => [
      ...charges.map(({ what, timesAMonth, usage: { aws, functions }, ...each }, at) => [
        ...[at === 0 ? title : '', what, timesAMonth, ...awsCells(aws)],
        ...[total(functions, 'invocations'), round(total(functions, 'seconds'), 2)],
        dollars(sum(Object.values(each.dollars))),
      ]),
      ['', 'All requests', ...Array(7).fill(''), dollars(price.dollars)],
    ]),
  );

function bill(report: Report): string {
  const bills = report.prices.map((price) => ({ ...price, ...billOf(price) }));
  if (bills.length === 0) return '';
  const rows = (part: 'lines' | 'options') =>
    bills[0][part].map(({ what }, at) => [what, ...bills.map((each) => dollars(each[part][at].dollars))]);
  return table(
    ['A month', ...bills.map(({ title }) => title)],
    [
      ...rows('lines'),
      ['Total', ...bills.map(({ total }) => dollars(total))],
      ['Goal', ...bills.map(({ total, must }) => (must ? `under $${must}, ${total < must ? 'met' : 'not met'}` : ''))],
      ...rows('options'),
    ],
  );
}

function machine({ machine: { cpu, cores, memoryGb, system, loadAverageBefore }, versions, ...run }: Report): string {
  const tools = Object.entries(versions).map((entry) => entry.join(' '));
  return [
    `${cpu}, ${cores} cores, ${memoryGb} GB, ${system}; load average ${loadAverageBefore} at the start.`,
    `${tools.join(', ')}.`,
    `It took ${run.minutes} minutes, on ${run.date.slice(0, 10)}.`,
  ].join('\n');
}

export const SECTIONS = { verdicts, times, requests, processors, scale, growth, fleetMemory, bill, prices, machine };

export function describeReport(report: Report): string {
  return Object.values(SECTIONS)
    .map((section) => section(report))
    .filter(Boolean)
    .join('\n\n');
}
