import { readdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { execa } from 'execa';
import { expect, test } from 'vitest';
import { folderOf } from '../support/rendering.ts';
import { FAULT_NAMES } from './chaos.ts';
import { ACTION_NAMES, generate } from './generate.ts';
import { simulate as play } from './simulate.ts';

/* Each run is a process of its own, as `npm run simulate` is: Vitest's module wrappers would slow the engine down. */

function simulate(args: string[], sabotage?: string) {
  const preload = sabotage ? ['--import', new URL('sabotage.ts', import.meta.url).href] : [];
  const main = `${import.meta.dirname}/main.ts`;
  return execa(process.execPath, [...preload, main, ...args], { reject: false, env: { SABOTAGE: sabotage } });
}

const SEEDS = process.env.KUBEDROP_TEST_ALL ? '500' : '150';
const LANDMARKS = [
  ...['late create', 'dead letter', 'hook', 'lost state', 'custom resource', 'renamed release', 'opened gate'],
  ...['hidden secret', 'unchanged release', 'sibling index'],
];

test(`${SEEDS} seeds keep every guarantee, and between them meet every fault, action and feature`, async () => {
  const { stdout, stderr, exitCode } = await simulate(['--seeds', SEEDS, '--tally']);
  expect(stdout.split('\n').at(-1), stdout + stderr).toBe(`${SEEDS} passed, 0 failed`);
  expect(exitCode).toBe(0);
  for (const name of [...FAULT_NAMES, ...ACTION_NAMES, ...LANDMARKS])
    expect(stdout).toMatch(new RegExp(`^ *\\d+  ${name}$`, 'm'));
});

test('a seed gives the same history alone as after other seeds, and another seed another', async () => {
  const [both, alone] = await Promise.all([
    simulate(['--from', '10', '--seeds', '2', '--trace']),
    simulate(['--seed', '11', '--trace']),
  ]);
  const histories = (output: string) => output.replace(/\d+ passed.*$/, '').split(/^seed \d+\n/m);
  const [, tenth, eleventh] = histories(both.stdout);

  expect(eleventh).toContain('STATUS');
  expect(histories(alone.stdout)[1]).toBe(eleventh);
  expect(tenth).not.toBe(eleventh);
});

/** The seed is where the sabotage was last caught. It only saves the search, which follows if the engine has moved on. */
test.each([
  ['no-supersession-check', 'superseded run wrote', 3],
  ['inventory-after-apply', 'write outside the inventory', 1],
  ['unconditional-state-write', 'lost update', 1],
  ['any-release-unchanged', 'release passed over', 4],
  ['unfinished-release-unchanged', 'release passed over', 19],
  ['dependency-waits-for-unchanged', 'not the last revision', 27],
  ['index-concerns-nobody', 'desired object deleted', 7],
  ['stale-index', 'desired object deleted', 80],
  ['commit-before-the-order', 'wave entered early', 23],
  ['unconfirmed-keys', 'older drop recorded', 55],
  ['envelope-drops-the-rest', 'not the last revision', 12],
  ['no-approval', 'gate passed', 5],
  ['no-freeze', 'gate passed', 24],
  ['no-suspension', 'suspended target wrote', 22],
  ['no-masking', 'secret leaked', 41],
  ['no-cancellation', 'superseded run wrote', 209],
  ['no-dependants-check', 'desired object deleted', 149],
  ['no-rebuild', 'lost update', 42],
])('an engine with %s is caught within 500 seeds, as "%s"', async (sabotage, rule, seed) => {
  const first = await simulate(['--seed', String(seed)], sabotage);
  const { stdout, stderr, exitCode } = first.stdout.includes(`: ${rule}: `)
    ? first
    : await simulate(['--bail'], sabotage);
  expect(stdout, stderr).toContain(`: ${rule}: `);
  expect(exitCode).toBe(1);
});

test('a failing seed shrinks to a short script that fails in the same way', async () => {
  const [folder, sabotage] = [folderOf({}), 'no-approval'];
  const { stdout } = await simulate(['--bail', '--shrink', folder], sabotage);
  const [, file, seed] = /--script (\S+seed-(\d+)\.json)/.exec(stdout) ?? [];
  const { steps, faults } = JSON.parse(await readFile(file, 'utf8'));
  expect(steps.length).toBeLessThan(Math.min(generate(Number(seed)).steps.length, 5));
  expect(faults).toEqual([]);
  expect((await simulate(['--script', file], sabotage)).stdout).toContain(': gate passed: ');
  expect((await simulate(['--script', file])).stdout).toBe('1 passed, 0 failed');
});

const SCRIPTS = `${import.meta.dirname}/scripts`;

test.each(readdirSync(SCRIPTS))('the script %s keeps every guarantee', async (name) => {
  expect((await play(JSON.parse(await readFile(`${SCRIPTS}/${name}`, 'utf8')))).violations).toEqual([]);
});

test.each([
  ['late-delete-during-hand-over', 'no-nudge-in-hand-over'],
  ['dependency-with-damaged-state', 'no-look-past-damage'],
  ['resume-held-up-past-a-rollback', 'held-up-request-counts'],
  ['retry-lost-after-planning-in-place', 'planning-in-place-never-dies'],
  ['late-takeover-of-a-renamed-release', 'no-nudge-of-a-join'],
  ['late-create-that-a-sibling-wants', 'tombstone-stays'],
  ['slow-successor', 'hand-over-waits-for-the-schedule'],
  ['rollback-of-a-suspended-target', 'suspended-rollback-unwatched'],
])('the script %s still meets its fault: it fails with %s', async (name, sabotage) => {
  const { stdout, stderr } = await simulate(['--script', `${SCRIPTS}/${name}.json`], sabotage);
  expect(stdout, stderr).toMatch(/0 passed, 1 failed$/);
});
