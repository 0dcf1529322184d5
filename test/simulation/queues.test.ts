import { describe, expect, test } from 'vitest';
import { statusKey } from '../../shared/model/api/bucket-keys.ts';
import { bundleStateKey, FLEET_KEY, targetKey } from '../../shared/model/state/state-keys.ts';
import { ClusterError } from '../../shared/ports/cluster-error.ts';
import { CRASHES, configMap, deployment, hook, REFUSED, SLOW } from './objects.ts';
import { contents, injectFault, oneCluster, web } from './scene.ts';
import type { QueueName, World } from './world.ts';

const QUEUES: QueueName[] = ['render', 'apply', 'results', 'timers'];
const app = (value: string) => web([configMap('base', value), deployment('api', value)]);
const deadLetters = (world: World, name: QueueName) => world.queues[name].deadLetters.map(({ body }) => body);

/** Puts bodies made from the first message of a queue into the same batch as that message. Returns them. */
function accompany(world: World, name: QueueName, make: (message: object) => string[]): string[] {
  const queue = world.queues[name];
  const send = queue.send.bind(queue);
  const bodies: string[] = [];
  queue.send = (messages) => {
    const [first] = messages;
    if (first && bodies.length === 0) {
      bodies.push(...make(first.body));
      for (const body of bodies) queue.sendText(body, { group: 'strangers' });
    }
    return send(messages);
  };
  return bodies;
}

describe.each(QUEUES)('on the %s queue', (name) => {
  async function deployBeside(make: (message: object) => string[]) {
    const world = await oneCluster();
    const bodies = accompany(world, name, make);
    const errors: unknown[] = [];
    world.onError = (error) => errors.push(error);
    world.push('shop', app(SLOW));
    await world.wait(30_000);
    expect(world.status('shop')).toMatchObject({ phase: 'Ready' });
    await world.reconcile();
    expect(bodies).not.toEqual([]);
    expect(deadLetters(world, name).sort()).toEqual(bodies.toSorted());
    expect(world.status('shop')).toMatchObject({ phase: 'Ready' });
    return errors;
  }

  test('a malformed message fails alone', async () => {
    const hollow = ['visit', 'step', 'results', 'probe'].map((type) =>
      JSON.stringify({ formatVersion: 1, type, cluster: 7, bundle: null }),
    );
    await deployBeside(() => ['{"cut', 'null', '[]', '{"formatVersion":1,"type":"constructor"}', ...hollow]);
  });

  test('a message of a newer format is refused, and kept as a dead letter', async () => {
    const errors = await deployBeside((message) => [JSON.stringify({ ...message, formatVersion: 2 })]);

    expect(String(errors[0])).toContain('Upgrade kubedrop');
  });
});

test.each([
  ['state', bundleStateKey('shop')],
  ['state', targetKey('dev', 'web')],
  ['state', FLEET_KEY],
  ['drop', statusKey('shop')],
] as const)('a newer format of the %s bucket’s %s is refused and never overwritten', async (bucket, key) => {
  const world = await oneCluster();
  world.push('shop', app('v1'));
  await world.settle();
  const metadata = { ...world[bucket].objects.get(key)?.metadata, 'format-version': '2' };
  const newer = JSON.stringify({ ...world.read<object>(bucket, key), formatVersion: 2 });
  const etag = await world[bucket].put(key, newer, { metadata });
  const errors = new Set<string>();
  world.onError = (error) => errors.add(String(error));

  world.addCluster('second');
  world.push('shop', app('v2'));
  await world.settle();
  world.delete('shop');
  await world.reconcile();

  expect(world[bucket].objects.get(key)?.etag).toBe(etag);
  expect([...errors]).toEqual([expect.stringContaining(`${key} has formatVersion 2`)]);
});

test.each([
  ['render', 'a drop', { by: 'render', method: 'list', subject: 'bundles/shop' }],
  ['render', 'a plan', { by: 'render', method: 'discover' }],
  ['apply', 'an object', { method: 'apply', object: 'api' }],
  ['results', 'a result', { by: 'conductor', method: 'put', subject: targetKey('dev', 'web') }],
  ['timers', 'a probe', { by: 'conductor', port: 'cluster' }],
] as const)(
  'a dead letter of the %s queue, for %s, shows in the status until a reconcile recovers',
  async (name, what, at) => {
    const world = await oneCluster();
    // The first try at a plan is made by the drop's own invocation, which hands it on when it fails.
    if (what === 'a plan') injectFault(world, at, { error: new Error('unexpected') }, 5);
    else injectFault(world, at, { kill: 'before' }, 4);
    world.push('shop', app('v1'));
    await world.settle();

    expect(world.status('shop')?.phase).toBe('Failed');
    expect(deadLetters(world, name)).toHaveLength(1);
    expect(world.status('shop')?.message).toContain('kubedrop redrive');
    await world.reconcile();
    expect(world.status('shop')?.phase).toBe('Ready');
    expect(contents(world)).toEqual({ base: 'v1', api: 'v1' });
  },
);

test('at the deadline only the unfinished part of a batch is handed back', async () => {
  const world = await oneCluster();
  world.addCluster('slow');
  world.push('shop', web([configMap('base', 'v1')]));
  await world.settle();
  // Both steps wait for one batch, and the slow cluster takes a request and never answers.
  world.faults.copies = (source) => [source === 'apply' ? 5 : 0];
  world.cluster('slow').intercept = (call, perform) => (call.method === 'apply' ? new Promise(() => {}) : perform());
  world.push('shop', web([configMap('base', 'v2')]));
  await world.wait(2000);
  const steps = world.queues.apply.messages;
  world.queues.apply.return(
    steps.map(({ id }) => id),
    5,
  );
  const before = world.lambda.invocations.applier;

  await world.wait(5000 + 25_500);

  expect(world.lambda.invocations.applier).toBe(before + 1);
  expect(steps).toHaveLength(2);
  expect(world.queues.apply.messages.map(({ body }) => JSON.parse(body).cluster)).toEqual(['slow']);
  world.cluster('slow').intercept = (_, perform) => perform();
  await world.wait(10_000);
  expect(world.status('shop')).toMatchObject({ phase: 'Ready', revision: 2 });
});

describe('with the schedule off, the queues drain after', () => {
  const down = (world: World) =>
    injectFault(world, { port: 'cluster' }, { error: new ClusterError('unreachable', '') }, 1e6);
  const missingApi = { requires: [{ api: 'example.com/v1/Widget' }] };
  const cycle = ['a', 'b'].map((name, index, all) => ({ name, objects: [], dependsOn: [all[1 - index] ?? ''] }));

  test.each([
    ['a deployment that works', app('v1'), 'Ready'],
    ['a workload that never gets ready', app(CRASHES), 'Failed'],
    ['an object that is refused', app(REFUSED), 'Failed'],
    ['a hook that fails', web([configMap('base', 'v1'), hook('migrate', CRASHES, 'pre-install')]), 'Failed'],
    ['a requirement that is never met', web([configMap('base', 'v1')], missingApi), 'Blocked'],
    ['a dependency that never comes', web([configMap('base', 'v1')], { dependsOn: ['db'] }), 'Blocked'],
    ['releases that wait for each other', { releases: cycle }, 'Failed'],
    ['a cluster that stays down', app('v1'), 'Failed', down],
  ])('%s', async (_, bundle, phase, spoil = undefined) => {
    const world = await oneCluster();
    spoil?.(world);
    world.push('shop', bundle);

    await world.settle(100);
    expect(world.status('shop')?.phase).toBe(phase);
    world.startReconcile();
    await world.settle(100);
    expect(world.status('shop')?.phase).toBe(phase);
  });
});
