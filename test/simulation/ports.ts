import { createRenderRuntime } from '../../functions/root/render-runtime.ts';
import type { Runtime } from '../../shared/engine/runtime/runtime.ts';
import { mask } from '../../shared/model/masking/mask.ts';
import type { Manifest } from '../../shared/model/objects/manifest.ts';
import { type ObjectRef, refOf } from '../../shared/model/objects/manifest.ts';
import type { Cluster } from '../../shared/ports/cluster.ts';
import type { Outgoing } from '../../shared/ports/queue.ts';
import type { Store } from '../../shared/ports/store.ts';
import type { LogFields } from '../../shared/ports/telemetry.ts';
import type { Instance } from './instance.ts';
import { rendererOf } from './renderer.ts';
import type { QueueName, World } from './world.ts';

function storeFor(instance: Instance, port: 'drop' | 'state', store: Store): Store {
  const ask = <T>(method: string, subject: string, perform: () => Promise<T>, more = {}) =>
    instance.request({ port, method, subject, ...more }, perform);
  return {
    get: (key, options) => ask('get', key, () => store.get(key, options)),
    getIfChanged: (key, etag) => ask('get', key, () => store.getIfChanged(key, etag)),
    head: (key) => ask('head', key, () => store.head(key)),
    list: (prefix, options) => ask('list', prefix, () => store.list(prefix, options)),
    put: (key, body, options) =>
      ask('put', key, () => store.put(key, body, options), {
        writes: true,
        conditional: options?.expect !== undefined,
      }),
    delete: (key) => ask('delete', key, () => store.delete(key), { writes: true }),
  };
}

function clusterFor(instance: Instance, subject: string, cluster: Cluster): Cluster {
  const ask = <T>(method: string, perform: () => Promise<T>, ref?: ObjectRef, writes?: boolean, body?: Manifest) =>
    instance.request({ port: 'cluster', method, subject, ref, writes, body }, perform);
  return {
    discover: () => ask('discover', () => cluster.discover()),
    version: () => ask('version', () => cluster.version()),
    get: (ref) => ask('get', () => cluster.get(ref), ref),
    getMetadata: (ref) => ask('getMetadata', () => cluster.getMetadata(ref), ref),
    list: (query) => ask('list', () => cluster.list(query)),
    listMetadata: (query) => ask('listMetadata', () => cluster.listMetadata(query)),
    apply: (body, options) => ask('apply', () => cluster.apply(body, options), refOf(body), !options.dryRun, body),
    validateCreate: (body) => ask('validateCreate', () => cluster.validateCreate(body), refOf(body)),
    mergePatch: (ref, patch, options) => ask('mergePatch', () => cluster.mergePatch(ref, patch, options), ref, true),
    delete: (ref, options) => ask('delete', () => cluster.delete(ref, options), ref, true),
    kubeconfig: () => cluster.kubeconfig(),
  };
}

/** The world as one instance sees it, with caches of its own. */
export function runtimeFor(world: World, instance: Instance): Runtime {
  const queue = (subject: QueueName) => ({
    send: (messages: Outgoing<object>[]) =>
      instance.request({ port: 'queue', method: 'send', subject, writes: true }, (fault) =>
        world.send(subject, fault?.lands === 'partly' ? messages.filter((_, index) => index % 2 === 0) : messages),
      ),
  });
  const logger =
    (level: string) =>
    (message: string, { error, ...fields }: LogFields = {}) => {
      // As the real log does.
      const line = mask({ message, fields: { ...fields, ...(error && { error: String(error) }) } });
      world.onLog(`${instance.id} ${level}`, line.message, line.fields);
      if (error) world.onError(error);
    };
  return createRenderRuntime({
    drop: storeFor(instance, 'drop', world.drop),
    state: storeFor(instance, 'state', world.state),
    queues: { render: queue('render'), apply: queue('apply'), results: queue('results'), timers: queue('timers') },
    clusters: { connect: ({ name }) => clusterFor(instance, name, world.cluster(name)) },
    clock: { now: world.scheduler.now, random: world.random.next, sleep: (ms) => instance.sleep(ms) },
    log: { info: logger('info'), warn: logger('warn'), error: logger('error') },
    notifier: { publish: async (notices) => world.onOutput('a notice', notices) },
    installation: world.installation,
    renderer: rendererOf(world.parameters),
    managerUid: async () => 'simulation',
  });
}
