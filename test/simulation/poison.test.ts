import { range } from 'es-toolkit';
import { describe, expect, test } from 'vitest';
import { bundleKey, clusterKey, clusterReportKey } from '../../shared/model/api/bucket-keys.ts';
import type { Effect, Instance } from './instance.ts';
import { configMap, deployment, SLOW } from './objects.ts';
import { NAMESPACE } from './renderer.ts';
import { contents, injectFault, oneCluster } from './scene.ts';
import type { World } from './world.ts';

const HOUR = 3_600_000;
const OTHERS = range(4).map((index) => `other-${index}`);

const bundleOf = (name: string, value = 'v1') => ({
  // With more than four targets, orders and reports go by the queues.
  releases: ['', '-b', '-c', '-d', '-e'].map((suffix) => ({
    name: `${name}${suffix}`,
    objects: suffix ? [] : [configMap(name, value), configMap(`${name}-twin`, value), deployment(`${name}-api`, SLOW)],
  })),
});

type Kills = (effect: Effect, messages: string[]) => boolean;

const holding =
  (message: RegExp): Kills =>
  (_, messages) =>
    messages.some((body) => message.test(body));

/** The function dies whenever `kills` holds. Full batches are gathered, so that others share the death. */
async function poisoned(kills: Kills) {
  const world = await oneCluster();
  const poison = { deaths: 0, isActive: true };
  world.faults.copies = (source) => [typeof source === 'string' ? 1 - ((world.scheduler.now() / 1000) % 1) : 0];
  world.faults.fault = (effect: Effect, { invocation }: Instance) => {
    const { deliveries } = invocation;
    // Reporting a last delivery is not trying it, and nothing is tried until the other messages have been sent away.
    const tried = deliveries.some(({ receiveCount }) => receiveCount === 5) ? [] : deliveries.map(({ body }) => body);
    if (!poison.isActive || ['requeue', 'delete'].includes(effect.method) || !kills(effect, tried)) return undefined;
    poison.deaths++;
    return { name: 'poison', kill: 'before' };
  };
  return { world, poison };
}

const deadLetters = (world: World) => Object.values(world.queues).flatMap((queue) => queue.deadLetters);
const phases = (world: World) => OTHERS.map((name) => world.status(name)?.phase);

const readsDrop: Kills = ({ port, method, subject }) =>
  port === 'drop' && method === 'get' && subject.startsWith('bundles/bad');
const plansRelease: Kills = ({ method, subject }) => method === 'put' && subject.startsWith('renders/bad/');

describe.each([
  ['a drop', readsDrop],
  ['a drop whose event was lost', readsDrop, 'lost'],
  ['a plan', plansRelease],
  ['an object', ({ method, ref }) => method === 'apply' && ref?.name === 'bad'],
  ['a probe', ({ by, port, ref }) => by === 'conductor' && port === 'cluster' && ref?.name === 'bad-api'],
] as [string, Kills, string?][])('%s that kills its function', (_, kills, lost) => {
  async function dropAll() {
    const { world, poison } = await poisoned(kills);
    const { copies } = world.faults;
    if (lost) world.faults.copies = (source) => (typeof source === 'string' ? (copies?.(source) ?? []) : []);
    for (const name of ['bad', ...OTHERS]) world.push(name, bundleOf(name));
    await (lost ? world.reconcile() : world.settle());
    world.faults.copies = copies;
    return { world, poison };
  }

  test('fails alone', async () => {
    const { world } = await dropAll();

    expect(world.status('bad')).toMatchObject({
      phase: 'Failed',
      message: expect.stringContaining('dead-letter'),
      etag: world.drop.objects.get(bundleKey('bad', 'json'))?.etag,
    });
    expect(phases(world)).toEqual(OTHERS.map(() => 'Ready'));
    expect(deadLetters(world).filter(({ body }) => !body.includes('bad'))).toEqual([]);
  });

  test('is tried again by the next reconcile, and in the end only every six hours', async () => {
    const { world, poison } = await dropAll();
    const diesAtPass = async () => {
      const before = poison.deaths;
      await world.reconcile();
      return poison.deaths > before;
    };

    for (const _try of range(8)) {
      expect(await diesAtPass()).toBe(true);
      await world.wait(6 * HOUR);
    }
    const triedAt = world.scheduler.now();
    expect([await diesAtPass(), await diesAtPass()]).toEqual([true, false]);
    await world.wait(triedAt + 5.9 * HOUR - world.scheduler.now());
    expect(await diesAtPass()).toBe(false);
    await world.wait(0.2 * HOUR);
    expect(await diesAtPass()).toBe(true);
    expect([world.status('bad')?.phase, ...phases(world)]).toEqual(['Failed', ...OTHERS.map(() => 'Ready')]);
  });

  test('is tried again soon after a first retry that came too early', async () => {
    const { world, poison } = await dropAll();
    world.addCluster('prod');
    await world.settle();
    poison.isActive = false;
    await world.wait(5 * 60_000);
    await world.reconcile();

    expect(world.status('bad')?.phase).toBe('Ready');
  });

  test.each([
    ['a new drop', (world: World) => world.push('bad', bundleOf('bad', 'v2'))],
    [
      'a redrive',
      (world: World) => {
        for (const [name, queue] of Object.entries(world.queues)) {
          queue.redrive();
          world.lambda.wake(name as keyof World['queues']);
        }
      },
    ],
  ])('gives way to %s at once', async (_, act) => {
    const { world, poison } = await dropAll();
    await world.reconcile();
    poison.isActive = false;
    act(world);
    await world.settle();

    expect(world.status('bad')?.phase).toBe('Ready');
  });
});

test('the dead letter of one upload is not recorded over a newer upload', async () => {
  const { world, poison } = await poisoned(readsDrop);
  const { fault } = world.faults;
  world.faults.fault = (effect, instance) => {
    const isGivingUp = instance.invocation.deliveries.some(({ receiveCount }) => receiveCount === 5);
    if (!isGivingUp || !poison.isActive || effect.subject !== bundleKey('bad', 'json') || effect.port !== 'drop')
      return fault?.(effect, instance);
    // The upload has been looked at, and the next one is read while the verdict's first look at the state is held up.
    poison.isActive = false;
    injectFault(world, { method: 'get', port: 'state', subject: 'bundles/bad.json' }, { slowMs: 10_000 });
    world.scheduler.after(1000, () => world.push('bad', bundleOf('bad', 'v2')));
    return undefined;
  };
  world.push('bad', bundleOf('bad'));
  await world.settle();

  expect(poison.isActive).toBe(false);
  expect(world.status('bad')).toMatchObject({
    phase: 'Ready',
    etag: world.drop.objects.get(bundleKey('bad', 'json'))?.etag,
  });
});

test('a check that dies after a retry has begun gets a retry of its own', async () => {
  const isStraggler = holding(/"attempt":7/);
  const { world, poison } = await poisoned((...args) => plansRelease(...args) || isStraggler(...args));
  world.push('bad', { releases: bundleOf('bad').releases.slice(0, 1) });
  await world.settle();
  await world.reconcile();
  const check = { formatVersion: 1, type: 'check', cluster: 'dev', release: 'bad', cause: 'retry', attempt: 7 };
  world.queues.render.sendText(JSON.stringify(check), {});
  world.lambda.wake('render');
  await world.settle();
  poison.isActive = false;
  await world.reconcile();

  expect(world.status('bad')?.phase).toBe('Ready');
});

test('the objects that share a batch with one that kills the applier are applied', async () => {
  const { world } = await poisoned(holding(/"type":"step".*"name":"bad"/));
  world.push('bad', bundleOf('bad'));
  await world.settle();

  expect(contents(world)).toMatchObject({ 'bad-twin': 'v1' });
  expect(deadLetters(world)).toHaveLength(1);
});

test.each([
  ['results', /"type":"results","bundle":"bad"/],
  ['report', /"type":"report","bundle":"bad"/],
])('a %s message that kills the conductor fails its bundle alone', async (_, message) => {
  const { world } = await poisoned(holding(message));
  for (const name of ['bad', ...OTHERS]) world.push(name, bundleOf(name));
  await world.settle(2000);

  expect(world.status('bad')).toMatchObject({ phase: 'Failed', message: expect.stringContaining('dead-letter') });
  expect(phases(world)).toEqual(OTHERS.map(() => 'Ready'));
});

test.each([
  ['a drop', readsDrop],
  ['a plan', plansRelease],
])(
  'until %s that kills has its verdict, scheduled reconciles still reach the other bundles at once',
  async (_, kills) => {
    const { world } = await poisoned(kills);
    for (const name of OTHERS) world.push(name, bundleOf(name));
    await world.settle();
    world.push('bad', { releases: bundleOf('bad').releases.slice(0, 1) });
    await world.wait(60_000);
    for (const name of OTHERS)
      world.cluster('dev').remove({ apiVersion: 'v1', kind: 'ConfigMap', namespace: NAMESPACE, name });

    world.startReconcile();
    await world.wait(60_000);

    expect(Object.keys(contents(world))).toEqual(expect.arrayContaining(OTHERS));
    expect(world.tally['render died']).toBe(2);
  },
);

test('several drops that kill in one batch all get their verdicts', async () => {
  const { world } = await poisoned(readsDrop);
  const bad = range(5).map((index) => `bad-${index}`);
  for (const name of [...bad, ...OTHERS]) world.push(name, bundleOf(name));
  await world.settle();

  expect(bad.map((name) => world.status(name)?.phase)).toEqual(bad.map(() => 'Failed'));
  expect(phases(world)).toEqual(OTHERS.map(() => 'Ready'));
  expect(deadLetters(world)).toHaveLength(bad.length);
});

test('a request that kills its function is refused', async () => {
  const { world } = await poisoned(({ method, subject }) => method === 'get' && subject.startsWith('requests/'));
  const result = world.ask('sync', 'shop');
  await world.settle();

  expect(result()).toMatchObject({ ok: false, problems: [{ reason: 'DeadLetter' }] });
});

test('a cluster file whose reading became a dead letter says so in its report, until it is read', async () => {
  const world = await oneCluster();
  injectFault(world, { method: 'get', subject: clusterKey('second') }, { kill: 'before' }, 4);
  world.addCluster('second');
  await world.settle();
  expect(world.read('drop', clusterReportKey('second'))).toMatchObject({ accepted: false });

  await world.reconcile();
  expect(world.read('drop', clusterReportKey('second'))).toMatchObject({ accepted: true });
});
