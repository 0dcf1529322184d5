import { mapValues, omit, pickBy, range } from 'es-toolkit';
import { expect, test } from 'vitest';
import { bundleStateKey, siblingIndexKey, targetKey } from '../../shared/model/state/state-keys.ts';
import { ServiceError } from './chaos.ts';
import { configMap, deployment, placed } from './objects.ts';
import type { Bundle, Release } from './renderer.ts';
import { NAMESPACE } from './renderer.ts';
import { contents, injectFault, oneCluster } from './scene.ts';
import type { World } from './world.ts';

/** Each release has a ConfigMap that is named after the version. */
const renaming = (count: number, version: string, more: Record<number, Partial<Release>> = {}): Bundle => ({
  releases: range(count).map((at) => ({
    name: `app-${at}`,
    objects: [configMap(`app-${at}-${version}`, version)],
    ...more[at],
  })),
});

async function running(bundle: Bundle): Promise<World> {
  const world = await oneCluster();
  world.push('shop', bundle);
  await world.settle();
  expect(world.status('shop')?.phase).toBe('Ready');
  return world;
}

async function readsOf(world: World, bundle: Bundle): Promise<number> {
  const before = world.state.requests.get;
  world.push('shop', bundle);
  await world.settle();
  expect(world.status('shop')?.phase).toBe('Ready');
  return world.state.requests.get - before;
}

const limitTo = (world: World, namespace: string) =>
  world.drop.put('policy.yaml', JSON.stringify({ rules: [{ bundles: '*', namespaces: [namespace] }] }));

test('a prune in each release, under a policy that limits objects, reads in step with their number', async () => {
  async function reads(count: number): Promise<number> {
    const world = await running(renaming(count, 'v1'));
    await limitTo(world, NAMESPACE);
    const made = await readsOf(world, renaming(count, 'v2'));
    expect(Object.values(contents(world))).toEqual(Array(count).fill('v2'));
    return made;
  }
  expect(await reads(120)).toBeLessThan(12 * (await reads(12)));
});

test('once they are indexed, a prune in one release reads none of the unchanged ones', async () => {
  const withFirst = (version: string) =>
    renaming(40, 'v1', { 0: { objects: [configMap(`first-${version}`, version)] } });
  const world = await running(withFirst('v1'));
  await readsOf(world, withFirst('v2'));
  expect(await readsOf(world, withFirst('v3'))).toBeLessThan(30);
});

test('an object that moves to a release which has yet to start is not deleted', async () => {
  const moving = configMap('moving', 'v1');
  const world = await running(renaming(40, 'v1', { 3: { objects: [configMap('stays', 'v1'), moving] } }));
  const { uid } = world.cluster('dev').peek(placed(moving)).metadata;
  await readsOf(
    world,
    renaming(40, 'v2', { 3: { objects: [configMap('stays', 'v1')] }, 39: { objects: [moving], dependsOn: ['app-3'] } }),
  );
  expect(world.cluster('dev').peek(placed(moving)).metadata.uid).toBe(uid);
});

test('nothing is pruned while one of many releases does not render', async () => {
  const world = await running(renaming(40, 'v1'));
  world.push('shop', renaming(40, 'v2', { 39: { failsAt: 'render' } }));
  await world.settle();
  expect(Object.values(contents(world)).filter((value) => value === 'v1')).toHaveLength(40);
});

test('nothing is written when one of many releases is outside the policy', async () => {
  const world = await oneCluster();
  const stray = { ...configMap('stray', 'v1'), metadata: { name: 'stray', namespace: 'kube-system' } };
  await limitTo(world, NAMESPACE);
  world.push('shop', renaming(40, 'v1', { 39: { objects: [stray] } }));
  await world.settle();
  expect(world.status('shop')?.targets.map(({ phase }) => phase)).toEqual(Array(40).fill('Failed'));
  expect(contents(world)).toEqual({});
});

test('the others wait, and say so, when the job that indexes the releases has died', async () => {
  const world = await running(renaming(40, 'v1'));
  const death = injectFault(world, { method: 'put', subject: siblingIndexKey('shop', 'dev') }, { kill: 'after' });
  world.push('shop', renaming(40, 'v2'));
  await death.reached();
  await world.wait(20_000);
  expect(world.status('shop')?.targets.flatMap(({ problems }) => problems)).toContainEqual(
    expect.objectContaining({ reason: 'WaitingForSiblings' }),
  );
  await world.settle();
  expect(Object.values(contents(world))).toEqual(Array(40).fill('v2'));
});

async function manyBundles(count: number): Promise<World> {
  const world = await oneCluster();
  for (const at of range(count))
    world.push(`app-${at}`, {
      releases: [{ name: `app-${at}`, objects: [configMap(`map-${at}`, 'v1'), deployment(`app-${at}`, 'v1')] }],
    });
  await world.settle();
  return world;
}

async function clusterRequestsOfPass(world: World): Promise<Record<string, number>> {
  const before = { ...world.clusterRequests };
  await world.reconcile();
  // The real client answers `discover` from its cache.
  return pickBy(
    mapValues(omit(world.clusterRequests, ['discover']), (count, method) => count - (before[method] ?? 0)),
    Boolean,
  );
}

test("a quiet pass lists each kind once for all of a cluster's bundles, and reads no target that it has seen", async () => {
  const world = await manyBundles(60);
  expect(await clusterRequestsOfPass(world)).toEqual({ listMetadata: 2 });
  const read: string[] = [];
  world.faults.fault = ({ method, subject }) => void (method === 'get' && read.push(subject));
  // Which instance gets a message is chance, and each remembers what it has checked.
  for (const _ of range(4)) {
    read.length = 0;
    await world.reconcile();
  }
  expect(read.filter((key) => key.startsWith('targets/'))).toEqual([]);

  world.cluster('dev').edit(placed(configMap('map-7', 'v1')), { data: { value: 'edited' } });
  world.state.objects.delete(targetKey('dev', 'app-8'));
  await world.reconcile();
  expect(contents(world)['map-7']).toBe('v1');
  expect(world.state.objects.has(targetKey('dev', 'app-8'))).toBe(true);
});

test('each release lists its own objects of a kind of which the cluster has many others', async () => {
  const world = await manyBundles(3);
  for (const at of range(600)) {
    const other = { ...configMap('', 'foreign'), metadata: { name: `a-${at}`, namespace: NAMESPACE } };
    await world.cluster('dev').apply(other, { manager: 'other' });
  }
  expect(await clusterRequestsOfPass(world)).toEqual({ listMetadata: 2 + 3 });
});

test.each([bundleStateKey('app-0'), targetKey('dev', 'app-0')])(
  'a failure to read %s holds up no other check',
  async (subject) => {
    const world = await manyBundles(3);
    injectFault(world, { method: 'get', subject }, { error: new ServiceError('503') }, Infinity);
    world.cluster('dev').remove(placed(configMap('map-2', 'v1')));
    await world.reconcile();
    expect(contents(world)['map-2']).toBe('v1');
    expect(world.queues.render.deadLetters.map(({ body }) => JSON.parse(body))).toMatchObject([{ bundle: 'app-0' }]);
  },
);
