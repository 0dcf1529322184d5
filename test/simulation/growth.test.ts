import { range } from 'es-toolkit';
import { expect, test } from 'vitest';
import { bundleStateKey, targetKey } from '../../shared/model/state/state-keys.ts';
import { chaos, randomFaults } from './chaos.ts';
import { configMap, REFUSED } from './objects.ts';
import { Random } from './random.ts';
import { addFleet, contents, oneCluster, web } from './scene.ts';
import { World } from './world.ts';

const configMaps = (count: number) => range(count).map((at) => configMap(`map-${at}`, 'v1'));

async function writesUntilReady(world: World, key: string, objects: number): Promise<number> {
  let writes = 0;
  world.onStored = (_, written) => {
    if (written === key) writes++;
  };
  world.push('shop', web(configMaps(objects)));
  await world.settle();
  expect(world.status('shop')?.phase).toBe('Ready');
  return writes;
}

test('a release of 4,000 objects has its state rewritten no more often than one of 1,000', async () => {
  const writes = async (objects: number) => writesUntilReady(await oneCluster(), targetKey('dev', 'web'), objects);

  expect(await writes(4000)).toBeLessThanOrEqual((await writes(1000)) + 3);
});

test('a bundle on 1,000 clusters has its state rewritten a few times for each round of reports', async () => {
  const world = new World();
  await addFleet(world, 1000);

  expect(await writesUntilReady(world, bundleStateKey('shop'), 1)).toBeLessThan(25);
  expect(world.status('shop')?.targets).toHaveLength(1000);
});

test('one refusal among the results of a large stage is named, and the rest are counted', async () => {
  const world = await oneCluster();
  world.push('shop', web([configMap('bad', REFUSED), ...configMaps(500)]));
  await world.settle();

  expect(world.status('shop')?.targets).toMatchObject([
    { phase: 'Failed', counts: { created: 500, failed: 1 }, problems: [{ object: expect.stringContaining('bad') }] },
  ]);
});

test.each([1, 2])('no result of a large stage is lost under random faults (seed %i)', async (seed) => {
  const world = await oneCluster();
  world.faults = chaos(world, randomFaults(new Random(seed)), new Random(seed));
  world.push('shop', web(configMaps(300)));
  await world.wait(60_000);
  world.faults = {};
  await world.settle();
  if (world.status('shop')?.phase !== 'Ready') await world.reconcile();

  expect(world.status('shop')?.phase).toBe('Ready');
  expect(Object.keys(contents(world))).toHaveLength(300);
});
