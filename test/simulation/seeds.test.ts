import { readdirSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { FAULT_NAMES } from './chaos.ts';
import { ACTION_NAMES } from './generate.ts';
import { SCRIPTS, simulate } from './run-main.ts';
import { simulate as play } from './simulate.ts';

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

test.each(readdirSync(SCRIPTS))('the script %s keeps every guarantee', async (name) => {
  expect((await play(JSON.parse(await readFile(`${SCRIPTS}/${name}`, 'utf8')))).violations).toEqual([]);
});
