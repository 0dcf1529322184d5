import { readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { setImmediate } from 'node:timers/promises';
import { Command, InvalidArgumentError } from 'commander';
import { uniqBy } from 'es-toolkit';
import { generate } from './generate.ts';
import { describeScript, shrink } from './shrink.ts';
import { simulate } from './simulate.ts';

function wholeNumber(text: string): number {
  if (!/^[1-9]\d{0,8}$/.test(text)) throw new InvalidArgumentError('It must be a whole number from 1.');
  return Number(text);
}

const options = new Command('npm run simulate --')
  .description('Runs the functions in memory under random faults, and checks the guarantees.')
  .option('--seeds <count>', 'how many seeds to run', wholeNumber, 500)
  .option('--from <seed>', 'the first of them', wholeNumber, 1)
  .option('--seed <seed>', 'run this seed alone', wholeNumber)
  .option('--script <file>', 'run this script in place of a seed')
  .option('--shrink <folder>', 'cut each failing seed down to a short script, and write it there')
  .option('--trace', 'print every request, message, fault and change')
  .option('--lose-state', 'end every history with a loss of state, and not one in ten')
  .option('--bail', 'stop at the first seed that fails')
  .option('--tally', 'print how often each fault and action came up')
  .parse()
  .opts();

const [from, count] = options.seed || options.script ? [options.seed ?? 0, 1] : [options.from, options.seeds];
const total = new Map<string, number>();
let [passed, failed] = [0, 0];

for (let seed = from; seed < from + count && !(options.bail && failed > 0); seed++) {
  if (options.trace) console.log(`seed ${seed}`);
  const script = options.script
    ? JSON.parse(await readFile(options.script, 'utf8'))
    : generate(seed, options.loseState && 1);
  const { violations, tally } = await simulate(script, options.trace && console.log);
  for (const [name, times] of Object.entries(tally)) total.set(name, (total.get(name) ?? 0) + times);
  for (const { rule, detail } of uniqBy(violations, ({ rule }) => rule))
    console.log(`seed ${seed}: ${rule}: ${detail}`);
  if (violations.length === 0) passed++;
  else {
    failed++;
    const file = options.shrink && join(options.shrink, `seed-${seed}.json`);
    if (file) await writeFile(file, describeScript(await shrink(script, violations[0].rule)));
    const source = file || options.script ? `--script ${file ?? options.script}` : `--seed ${seed}`;
    console.log(`  replay it: npm run simulate -- ${source} --trace`);
  }
  // A seed never yields to the event loop, so output and signals get their turn here.
  await setImmediate();
}

for (const [name, times] of options.tally ? [...total].sort() : [])
  console.log(`${String(times).padStart(8)}  ${name}`);
console.log(`${passed} passed, ${failed} failed`);
process.exitCode = failed > 0 ? 1 : 0;
