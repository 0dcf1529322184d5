import { omit, range, sum } from 'es-toolkit';
import { expect, test } from 'vitest';
import { GRACE_MS } from '../../shared/engine/intake/collect-garbage.ts';
import { configMap, deployment, placed } from './objects.ts';
import type { Bundle, Release } from './renderer.ts';
import { GENERATED } from './renderer.ts';
import { contents, oneCluster, web } from './scene.ts';
import type { World } from './world.ts';

const shop = (value: string, db: Partial<Release> = {}, ...more: Release[]): Bundle => ({
  releases: [
    { name: 'web', objects: [configMap('web', value)] },
    { name: 'db', objects: [configMap('db', 'v1')], ...db },
    ...more,
  ],
});

async function push(world: World, bundle: Bundle): Promise<string[]> {
  const written = new Set<string>();
  world.onStored = (_, key) =>
    key.startsWith('targets/') && written.add(key.slice('targets/dev/'.length, -'.json'.length));
  world.push('shop', bundle);
  await world.settle();
  return [...written].sort();
}

async function running(bundle: Bundle): Promise<World> {
  const world = await oneCluster();
  world.parameters.set('password', 'old');
  await push(world, bundle);
  expect(world.status('shop')?.phase).toBe('Ready');
  return world;
}

test('a release that a revision leaves unchanged gets no order, and shows as unchanged at that revision', async () => {
  const world = await running(shop('v1'));
  expect(await push(world, shop('v2'))).toEqual(['web']);
  const counts = { created: 0, configured: 0, unchanged: 1 };
  expect(world.status('shop')).toMatchObject({
    phase: 'Ready',
    targets: [{ release: 'db', revision: 2, applied: true, cache: 'hit', counts, changes: [] }, { revision: 2 }],
  });
});

test('one changed release of 150 takes as many requests as a bundle of one', async () => {
  async function requestsOf(releases: number) {
    const others = range(releases - 1).map((at) => ({
      name: `other-${at}`,
      objects: [configMap(`other-${at}`, 'v1')],
    }));
    const bundle = (value: string) => ({ releases: [{ name: 'web', objects: [configMap('web', value)] }, ...others] });
    const world = await running(bundle('v1'));
    world.latency = () => 10;
    const total = () =>
      sum([world.state, world.drop, ...Object.values(world.queues)].flatMap(({ requests }) => Object.values(requests)));
    const before = total();
    await push(world, bundle('v2'));
    return total() - before;
  }
  expect(await requestsOf(150)).toBe(await requestsOf(1));
});

test.each<[string, Partial<Release>]>([
  ['reads a reference', { reads: 'password' }],
  ['leaves drift alone', { drift: 'warn' }],
  ['depends on the release that has changed', { dependsOn: ['web'] }],
])('a release that %s is deployed again', async (_, db) => {
  const world = await running(shop('v1', db));
  expect(await push(world, shop('v2', db))).toEqual(['db', 'web']);
});

test('the same content dropped again checks every release', async () => {
  const world = await running(shop('v1'));
  await push(world, shop('v2'));
  world.cluster('dev').remove(placed(configMap('db', 'v1')));
  await world.wait(2000);
  expect(await push(world, shop('v2'))).toEqual(['db', 'web']);
  expect(contents(world)).toEqual({ web: 'v2', db: 'v1' });
});

test('the schedule still repairs an unchanged release', async () => {
  const world = await running(shop('v1'));
  await push(world, shop('v2'));
  world.cluster('dev').remove(placed(configMap('db', 'v1')));
  await world.reconcile();
  expect(contents(world)).toEqual({ web: 'v2', db: 'v1' });
  expect(world.status('shop')).toMatchObject({ phase: 'Ready', targets: [{ revision: 2 }, { revision: 2 }] });
});

test('a rollback to a revision that a release got no order for brings back its generated password', async () => {
  const db = (value: string) => ({ objects: [configMap('db', value), configMap('password', GENERATED)] });
  const world = await running({ ...shop('v1', db('v1')), keepRevisions: 2 });
  const { password } = contents(world);
  await push(world, { ...shop('v2', db('v1')), keepRevisions: 2 });
  await push(world, { ...shop('v3', db('v1')), keepRevisions: 2 });
  await push(world, { ...shop('v3', db('v2')), keepRevisions: 2 });
  expect(contents(world).password).not.toBe(password);
  await world.wait(2 * GRACE_MS);
  await world.reconcile();
  world.ask('rollback', 'shop', { revision: 3 });
  await world.settle();
  expect(contents(world)).toEqual({ web: 'v3', db: 'v1', password });
});

test('such a revision can be compared and is listed', async () => {
  const world = await running(shop('v1'));
  await push(world, shop('v2'));
  const target = { cluster: 'dev', release: 'db' };
  const answers = [world.ask('compare', 'shop', { ...target, from: 1, to: 2 }), world.ask('inspect', 'shop', target)];
  await world.settle();
  expect(answers.map((answer) => answer())).toMatchObject([
    { ok: true, data: { objects: [] } },
    { ok: true, data: { revisions: [{ revision: 2 }, { revision: 1 }] } },
  ]);
});

test('an unchanged release whose render and files are lost goes on from those of the latest drop', async () => {
  const world = await running(shop('v1'));
  await push(world, shop('v2'));
  for (const key of [...world.state.objects.keys()])
    if (/^(renders|sources)\//.test(key)) world.state.objects.delete(key);
  world.lambda.retireInstances();
  await world.reconcile();
  expect(world.status('shop')).toMatchObject({ phase: 'Ready' });
});

test("a small change reaches its status after ten S3 calls in a row, the user's own included", async () => {
  const world = await running(web([deployment('api', 'v1')]));
  // An S3 call takes a second, and all else next to nothing.
  world.latency = () => 0;
  world.faults.fault = ({ port }) => (port === 'drop' || port === 'state' ? { name: 'slow', slowMs: 1000 } : undefined);
  const start = world.scheduler.now();
  world.push('shop', web([deployment('api', 'v2')]));
  await world.scheduler.run(() => world.status('shop')?.revision === 2 && world.status('shop').applied);
  expect(1 + Math.floor((world.scheduler.now() - start) / 1000)).toBe(10);
});

test('a revision that changes no release is announced as Ready all the same', async () => {
  const world = await running(shop('v1'));
  const notices: unknown[] = [];
  world.onOutput = (where, content) => where === 'a notice' && notices.push(...(content as unknown[]));
  expect(await push(world, { ...shop('v1'), keepRevisions: 5 })).toEqual([]);
  expect(notices).toContainEqual(expect.objectContaining({ type: 'BundlePhaseChanged', revision: 2, phase: 'Ready' }));
});

test('an order that is planned early still finds that all state was lost, and changes nothing', async () => {
  const world = await running(web([configMap('a', 'v1')]));
  await push(world, web([configMap('a', 'v2')]));
  world.ask('rollback', 'shop');
  await world.settle();
  world.state.objects.clear();
  const status = world.drop.objects.get('status/shop.json');
  const body = Buffer.from(JSON.stringify(omit(world.status('shop'), ['checkpoint'])));
  world.drop.objects.set(status.key, { ...status, body, size: body.length });
  world.lambda.retireInstances();
  world.drop.onChange({ type: 'created', key: 'bundles/shop.json' });
  await world.settle();
  expect(contents(world)).toEqual({ a: 'v1' });
  expect(world.status('shop')?.phase).toBe('Blocked');
});
