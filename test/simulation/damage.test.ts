import { gunzipSync, gzipSync } from 'node:zlib';
import { describe, expect, test } from 'vitest';
import { GRACE_MS } from '../../shared/engine/intake/collect-garbage.ts';
import { POLICY_KEY } from '../../shared/model/api/bucket-keys.ts';
import { bundleStateKey, FLEET_KEY, targetKey } from '../../shared/model/state/state-keys.ts';
import { configMap, deployment, SLOW } from './objects.ts';
import type { Release } from './renderer.ts';
import { contents, injectFault, oneCluster, web } from './scene.ts';
import type { World } from './world.ts';

const shop = (value: string) => web([configMap('base', value), configMap(`only-${value}`, value)]);
const other = (value: string, settings = {}) => ({
  releases: [{ name: 'other', objects: [configMap('other', value)], ...settings }],
});
const deadLetters = (world: World) => Object.values(world.queues).flatMap((queue) => queue.deadLetters);
const stateKeys = (world: World) => [...world.state.objects.keys()];

const DAMAGE = {
  'cut off': (text: string) => text.slice(0, text.length / 2),
  'not JSON': () => '<html>',
  'of the wrong shape': (text: string) =>
    JSON.stringify({ ...JSON.parse(text), inventory: { a: 1 }, slots: [null], objects: [{}], clusters: 7 }),
};

async function damage(world: World, key: string, spoil = DAMAGE['cut off']) {
  const { body } = world.state.objects.get(key);
  await world.state.put(
    key,
    key.endsWith('.gz') ? gzipSync(spoil(gunzipSync(body).toString())) : spoil(body.toString()),
  );
}

async function deployed() {
  const world = await oneCluster();
  world.push('shop', shop('v1'));
  world.push('other', other('v1'));
  await world.settle();
  return world;
}

const KEYS = {
  'target document': () => targetKey('dev', 'web'),
  'bundle document': () => bundleStateKey('shop'),
  render: (world: World) => stateKeys(world).find((key) => key.startsWith('renders/shop/')),
};

describe.each(Object.entries(KEYS))('a damaged %s', (_, keyIn) => {
  test.each(Object.entries(DAMAGE))('that is %s is replaced, and troubles no other bundle', async (_, spoil) => {
    const world = await deployed();
    const key = keyIn(world);
    await damage(world, key, spoil);
    const { etag } = world.state.objects.get(key);
    world.ask('sync', 'shop');
    world.push('other', other('v2'));
    await world.settle(30);

    expect([world.status('shop')?.phase, world.status('other')?.phase]).toEqual(['Ready', 'Ready']);
    expect(contents(world)).toEqual({ base: 'v1', 'only-v1': 'v1', other: 'v2' });
    expect([world.state.objects.get(key)?.etag === etag, deadLetters(world)]).toEqual([false, []]);
  });

  test('in the middle of a run is made up for by the next scheduled reconcile', async () => {
    const world = await oneCluster();
    const applying = injectFault(world, { method: 'apply', object: 'api' }, {});
    world.push('shop', web([deployment('api', SLOW)]));
    await applying.reached();
    await damage(world, keyIn(world));
    await world.settle(60);
    await world.reconcile();

    expect([world.status('shop')?.phase, deadLetters(world)]).toEqual(['Ready', []]);
  });
});

test('a release that depends on a damaged one waits for it, and does not fail', async () => {
  const world = await deployed();
  await damage(world, targetKey('dev', 'web'));
  world.push('other', other('v2', { dependsOn: ['web'] }));
  await world.settle(20);
  expect(world.status('other')?.phase).toBe('Blocked');

  for (let round = 0; round < 2; round++) await world.reconcile();
  expect(world.status('other')).toMatchObject({ phase: 'Ready', revision: 2 });
});

test('a release and its sibling both get a new revision, although the state of one is damaged', async () => {
  const world = await oneCluster();
  const both = (value: string) => ({ releases: [...shop(value).releases, ...other(value).releases] });
  world.push('shop', both('v1'));
  await world.settle();
  await damage(world, targetKey('dev', 'web'));
  world.push('shop', both('v2'));
  await world.settle(30);

  expect(contents(world)).toEqual({ base: 'v2', 'only-v2': 'v2', other: 'v2' });
});

test('a policy whose file was deleted does not lapse with the fleet document', async () => {
  const world = await deployed();
  await world.drop.put(POLICY_KEY, 'apiVersion: kubedrop.dev/v1\nkind: Policy\nrules: [{bundles: shop}]');
  await world.settle();
  await world.drop.delete(POLICY_KEY);
  await damage(world, FLEET_KEY);
  world.push('other', other('v2'));
  await world.settle(30);

  expect(world.status('other')).toMatchObject({ phase: 'Failed', message: expect.stringContaining('Upload it again') });
  expect(contents(world).other).toBe('v1');
});

describe.each([
  ['render', { type: 'order', cluster: 'dev', release: 'web', order: { bundle: 'shop', sequence: 99, goal: {} } }],
  ['apply', { type: 'step', cluster: 'dev', release: 'web', context: { bundle: 'shop' }, work: { action: 'prune' } }],
  ['results', { type: 'report', bundle: 'shop', targets: 1, reports: [{ release: 'web' }] }],
  ['timers', { type: 'tick', bundle: 'shop', until: 7 }],
] as const)('a message on the %s queue', (queue, message) => {
  const whole = JSON.stringify({ formatVersion: 1, ...message });
  test.each([
    ['of the wrong shape', whole],
    ['cut off', whole.slice(0, -3)],
  ])('that is %s fails its own bundle until the next scheduled reconcile', async (_, body) => {
    const world = await deployed();
    world.queues[queue].sendText(body, { group: 'any' });
    world.lambda.wake(queue);
    await world.settle(20);
    expect(world.status('shop')).toMatchObject({ phase: 'Failed', problems: [{ reason: 'MessageDamaged' }] });
    expect([world.status('other')?.phase, deadLetters(world).length]).toEqual(['Ready', 1]);

    await world.reconcile();
    expect(world.status('shop')?.phase).toBe('Ready');
  });
});

test("the damaged state of a release that has left doesn't keep its bundle's garbage", async () => {
  const world = await oneCluster();
  const sources = () => stateKeys(world).filter((key) => key.startsWith('sources/shop/'));
  async function pushAndCollect(releases: Release[]) {
    world.push('shop', { keepRevisions: 1, releases });
    await world.settle();
    await world.wait(2 * GRACE_MS);
    await world.reconcile();
  }
  await pushAndCollect([...shop('v1').releases, ...other('v1').releases]);
  await pushAndCollect(shop('v2').releases);
  expect(world.read('state', bundleStateKey('shop'))).toMatchObject({ formerTargets: [{ release: 'other' }] });

  await damage(world, targetKey('dev', 'other'));
  await pushAndCollect(shop('v3').releases);
  expect(sources()).toHaveLength(1);
});
