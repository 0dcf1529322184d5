import { readFile } from 'node:fs/promises';
import { expect, test } from 'vitest';
import { folderOf } from '../support/rendering.ts';
import { generate } from './generate.ts';
import { SCRIPTS, simulate } from './run-main.ts';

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

test.each([
  ['late-delete-during-hand-over', 'no-nudge-in-hand-over'],
  ['dependency-with-damaged-state', 'no-look-past-damage'],
  ['resume-held-up-past-a-rollback', 'held-up-request-counts'],
  ['retry-lost-after-planning-in-place', 'planning-in-place-never-dies'],
  ['slow-successor', 'hand-over-waits-for-the-schedule'],
  ['late-create-behind-a-failed-list', 'unread-tombstone-is-gone'],
  ['late-takeover-from-a-release-that-ignores-drift', 'takeover-counts-as-drift'],
  ['damaged-state-of-a-removed-predecessor', 'damaged-predecessor-blocks'],
  ['retry-within-the-outage', 'one-prompt-retry'],
  ['late-create-for-a-sibling-that-has-gone', 'held-sweep-tells-nobody'],
  ['render-lost-after-a-full-sync', 'full-sync-lasts'],
  ['rollback-of-a-suspended-target', 'suspended-rollback-unwatched'],
])('the script %s still meets its fault: it fails with %s', async (name, sabotage) => {
  const { stdout, stderr } = await simulate(['--script', `${SCRIPTS}/${name}.json`], sabotage);
  expect(stdout, stderr).toMatch(/0 passed, 1 failed$/);
});

test('a takeover that was held up lands only with no-nudge-of-a-join', async () => {
  const args = ['--script', `${SCRIPTS}/late-takeover-of-a-renamed-release.json`, '--tally'];
  const [sound, broken] = await Promise.all([simulate(args), simulate(args, 'no-nudge-of-a-join')]);
  expect([sound, broken].map(({ stdout }) => stdout.includes('  late takeover'))).toEqual([false, true]);
});
