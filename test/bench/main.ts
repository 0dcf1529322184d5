import { Command, InvalidArgumentError, Option } from 'commander';
import { PARTS, runBenchmark } from './benchmark.ts';
import { publish } from './publish.ts';
import { describeReport } from './tables.ts';

function count(text: string): number {
  if (!/^[1-9]\d*$/.test(text)) throw new InvalidArgumentError('It must be a whole number above zero.');
  return Number(text);
}

const options = new Command('npm run bench --')
  .description('Measures kubedrop beside kubectl, helm and helmfile. docs/reference/performance.md has the method.')
  .addOption(new Option('--only <row...>', 'measure only these').choices(PARTS))
  .option('--runs <n>', 'the runs that each median is taken from', count, 3)
  .option('--lambda', 'run the zips of `npm run package` on the Lambda-like host')
  .option('--json', 'print the report as JSON')
  .addOption(
    new Option('--publish', 'write the figures and the chart into docs/reference/').conflicts(['only', 'lambda']),
  )
  .exitOverride(({ exitCode }) => process.exit(exitCode && 2))
  .parse()
  .opts();

const onStart = (part: string) => console.error(`${new Date().toLocaleTimeString('en-GB')} ${part}`);
const report = await runBenchmark({ only: options.only, runs: options.runs, onLambda: options.lambda, onStart });
console.log(options.json ? JSON.stringify(report, null, 2) : describeReport(report));
if (options.publish) await publish(report);
