import { hash } from 'node:crypto';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';
import { countBy, range } from 'es-toolkit';
import { afterAll, expect, onTestFinished, test } from 'vitest';
import { API_FAULTS, startFaultyApi } from '../support/api-proxy.ts';
import type { AwsCall } from '../support/aws-tap.ts';
import { killableHost } from '../support/killable-host.ts';
import { configMap, object, plainBundle } from '../support/manifests.ts';
import { sandboxForFile } from '../support/sandbox.ts';

// The scheduled reconcile never runs here. It would repair what these tests look for.

const LIVE_QUEUES = /(?<!DeadLetter)Queue$/;
const seed = Number(process.env.KUBEDROP_SEED ?? 1);
const KILLS = Number(process.env.KUBEDROP_TEST_KILLS ?? 12);
const FUNCTIONS = ['render', 'applier', 'conductor'];
let draws = 0;
const below = (limit: number) => hash('sha256', `${seed}/${draws++}`, 'buffer').readUInt32BE() % limit;

const sandbox = await sandboxForFile({ bare: true, functions: false, register: false });
const api = await startFaultyApi(sandbox.cluster());
const startHost = await killableHost(sandbox);
await sandbox.cluster().register({ default: true, kubeconfig: join(await sandbox.folder({ k: api.kubeconfig }), 'k') });
afterAll(() => api.stop());

/** A bundle that is dropped again and again, each time with other objects, and remembers what it dropped last. */
function series(name: string, size: number) {
  const last = { etag: '', objects: [] as string[], revision: 0 };
  async function drop() {
    const annotations = { revision: String(++last.revision) };
    // The two kinds are in different stages.
    const make = (index: number) =>
      index % 2
        ? configMap(`item-${index}`, {}, { annotations })
        : object('coordination.k8s.io/v1', 'Lease', `item-${index}`, {}, { annotations });
    const some = range(size).filter((index) => (index + last.revision) % 3 > 0 && below(4) > 0);
    const objects = [configMap('anchor', {}, { annotations }), ...some.map(make)];
    last.objects = objects.map(({ metadata }) => `${metadata.name}@${last.revision}`).sort();
    last.etag = await sandbox.drop(name, plainBundle(name, objects));
  }
  return { name, last, drop };
}

type Series = ReturnType<typeof series>;

async function idle() {
  await expect.poll(() => sandbox.messagesOn(LIVE_QUEUES), { interval: 500 }).toBe(0);
}

async function expectConverged(all: Series[]) {
  for (const { name, last } of all) {
    const status = await sandbox.waitForStatus(name, ({ etag, phase }) => etag === last.etag && phase === 'Ready');
    expect(status.applied).toBe(true);
  }
  await idle();
  const live = await sandbox.list('configmaps,leases', 'default', '--all-namespaces');
  for (const { name, last } of all) {
    const own = live.map(({ metadata }) => metadata).filter(({ namespace }) => namespace === name);
    expect(own.map(({ name, annotations }) => `${name}@${annotations.revision}`).sort(), name).toEqual(last.objects);
    expect((await sandbox.status(name))?.phase).toBe('Ready');
  }
  expect(api.requests.filter(({ method, path }) => method === 'DELETE' && path.includes('/anchor'))).toEqual([]);
}

async function runHost() {
  const host = await startHost();
  onTestFinished(() => host.stop());
  return host;
}

test('SIGKILLs in the middle of work lose nothing, leak nothing and leave no run stuck', async ({ annotate }) => {
  const all = range(Math.ceil(KILLS / 2.5)).map((index) => series(`killed-${index}`, 8));
  // Half of them are installed already, so that their very first drop among the kills has something to prune.
  const installed = all.filter((_, index) => index % 2 === 0);
  const first = await runHost();
  await Promise.all(installed.map(({ drop }) => drop()));
  await expectConverged(installed);
  await first.stop();
  const from = api.requests.length;

  const writes = () => countBy(api.requests.slice(from), ({ method }) => method);
  let [victim, callsLeft, doomed] = ['', 0, Promise.withResolvers<AwsCall>()];
  const count = (call: AwsCall) => void (call.caller === victim && --callsLeft === 0 && doomed.resolve(call));
  sandbox.tap.rules.add(count);

  // Pruning has to be among the work that is interrupted.
  for (let round = 0; round < KILLS || !writes().DELETE; round++) {
    // Counting one function's calls puts the kill inside its work, however fast the machine is.
    [victim, callsLeft, doomed] = [FUNCTIONS[round % FUNCTIONS.length], 1 + below(40), Promise.withResolvers()];
    const host = await runHost();
    // Each bundle is left alone after a few rounds, so that no later drop makes up for what a kill has lost.
    const dropOne = () => all[Math.min(Math.floor(round / 2.5) + below(2), all.length - 1)].drop();
    let call: AwsCall | undefined;
    const killed = doomed.promise.then(async (last) => {
      call = last;
      await sleep(below(10));
      await host.stop('SIGKILL');
    });
    // With a backlog, every kill would hit the same messages, and they would do nothing but die.
    while (!call) {
      if ((await sandbox.messagesOn(LIVE_QUEUES)) < 4) await dropOne();
      await Promise.race([killed, sleep(200)]);
    }
    await killed;
  }
  sandbox.tap.rules.delete(count);
  const { PATCH, DELETE } = writes();

  await runHost();
  await idle();
  const dead = await sandbox.messagesOn(/DeadLetter/);
  await annotate(`Between the kills: ${PATCH} patches and ${DELETE} deletes. Dead letters: ${dead}.`);
  // A message that five kills have hit is a dead letter by right.
  if (dead > 0) expect((await sandbox.cli(['redrive'])).exitCode).toBe(0);
  await expectConverged(all.filter(({ last }) => last.revision > 0));
}, 900_000);

test('a run goes on after its API server has been killed and started again', async () => {
  await runHost();
  const bundle = series('restarted', 120);
  await bundle.drop();
  await expectConverged([bundle]);

  const writing = Promise.withResolvers<void>();
  const from = api.requests.length;
  api.faultFor = () =>
    void (api.requests.slice(from).filter(({ method }) => method === 'PATCH')[5] && writing.resolve());
  await bundle.drop();
  await writing.promise;
  await sandbox.cluster().stopApiServer();
  await sandbox.waitForStatus(bundle.name, (status) => JSON.stringify(status).includes('ClusterUnreachable'));
  await sandbox.cluster().startApiServer();
  await expectConverged([bundle]);
});

test('drops converge while 30% of requests to the API server fail, some of them after they were carried out', async () => {
  await runHost();
  const from = api.requests.length;
  api.faultFor = () => (below(10) < 3 ? API_FAULTS[below(API_FAULTS.length)] : undefined);
  const all = range(4).map((index) => series(`flaky-${index}`, 12));
  const dropTwice = async ({ name, last, drop }: Series) => {
    await drop();
    expect((await sandbox.settled(name, last.etag, { timeoutMs: 200_000 })).phase).toBe('Ready');
    await drop();
    expect((await sandbox.settled(name, last.etag, { timeoutMs: 200_000 })).phase).toBe('Ready');
  };
  await Promise.all(all.map(dropTwice));
  await expectConverged(all);

  const writes = api.requests.slice(from).filter(({ method }) => method !== 'GET');
  expect(writes.filter(({ fault }) => String(fault).startsWith('lost'))).not.toEqual([]);
  expect(await sandbox.messagesOn(/DeadLetter/)).toBe(0);
}, 600_000);
