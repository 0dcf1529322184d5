import { toMerged } from 'es-toolkit';
import * as fc from 'fast-check';
import { beforeAll, expect, test, vi } from 'vitest';
import { valueAt } from '../../shared/model/objects/json.ts';
import type { Cluster } from '../../shared/ports/cluster.ts';
import { ClusterError } from '../../shared/ports/cluster-error.ts';
import { MemoryCluster } from '../support/memory/cluster.ts';
import { seenOf, useRealCluster } from '../support/real-cluster.ts';

/* The simulation's cluster and a real API server get the same generated requests, and must give the same answers. */

const real = useRealCluster(() => ({ name: 'model', bare: true }));

const WIDGETS = {
  apiVersion: 'apiextensions.k8s.io/v1',
  kind: 'CustomResourceDefinition',
  metadata: { name: 'widgets.example.com' },
  spec: {
    group: 'example.com',
    names: { kind: 'Widget', plural: 'widgets' },
    scope: 'Namespaced',
    versions: [
      {
        ...{ name: 'v1', served: true, storage: true },
        schema: {
          openAPIV3Schema: {
            type: 'object',
            properties: { spec: { type: 'object', additionalProperties: { type: 'string' } } },
          },
        },
      },
    ],
  },
};

const podSpec = { containers: [{ name: 'app', image: 'app' }] };

/** Each kind that the simulation deploys, with the map that holds its values. */
const KINDS = {
  ConfigMap: { apiVersion: 'v1', path: ['data'], rest: {} },
  Widget: { apiVersion: 'example.com/v1', path: ['spec'], rest: {} },
  Deployment: {
    apiVersion: 'apps/v1',
    path: ['spec', 'template', 'metadata', 'annotations'],
    rest: {
      spec: {
        selector: { matchLabels: { app: 'a' } },
        template: { metadata: { labels: { app: 'a' } }, spec: podSpec },
      },
    },
  },
  Job: {
    apiVersion: 'batch/v1',
    path: ['spec', 'template', 'metadata', 'annotations'],
    // Without a label of its own, the server would default its labels at the next write.
    rest: { metadata: { labels: { app: 'a' } }, spec: { template: { spec: { ...podSpec, restartPolicy: 'Never' } } } },
  },
};
type Kind = keyof typeof KINDS;

const value = fc.constantFrom('1', '2');
const values = <T>(each: fc.Arbitrary<T>) =>
  fc.dictionary(fc.constantFrom('a', 'b', 'c'), each, { minKeys: 1, noNullPrototype: true });
const some = <T>(each: fc.Arbitrary<T>) => fc.option(values(each), { nil: undefined, freq: 2 });
const manager = fc.constantFrom('first', 'second');
/** The version that a write says it was decided on. */
const seen = fc.constantFrom('latest', 'latest', 'latest', 'first');

const request = fc.oneof(
  {
    weight: 6,
    arbitrary: fc.record({
      verb: fc.constant('apply'),
      ...{ manager, content: values(value), labels: some(value), annotations: some(value) },
      ...{ force: fc.boolean(), dryRun: fc.constantFrom(false, false, true) },
      seen: fc.oneof(seen, fc.constantFrom('absent', 'any')),
    }),
  },
  {
    weight: 3,
    arbitrary: fc.record({
      verb: fc.constant('patch'),
      manager,
      seen,
      content: some(fc.option(value)),
      labels: some(fc.option(value)),
    }),
  },
  {
    weight: 1,
    arbitrary: fc.record({
      verb: fc.constant('patch'),
      manager,
      seen,
      finalizers: fc.constantFrom(['example.com/hold'], null),
    }),
  },
  { weight: 1, arbitrary: fc.record({ verb: fc.constant('delete'), seen }) },
  { weight: 1, arbitrary: fc.record({ verb: fc.constant('list'), labelSelector: fc.constantFrom('a', 'b=1') }) },
);

const nested = (path: string[], leaf: unknown) => path.reduceRight((inner, key) => ({ [key]: inner }), leaf);

/** What kubedrop reads of an object. The real server's defaults and ids are left out. */
function viewOf(kind: Kind, object) {
  if (!object) return undefined;
  const {
    labels = {},
    annotations = {},
    generation,
    finalizers = [],
    deletionTimestamp,
    managedFields = [],
  } = object.metadata;
  const paths = [KINDS[kind].path, ['metadata', 'labels'], ['metadata', 'annotations']];
  const owned = managedFields.flatMap(({ manager, operation, fieldsV1 }) =>
    paths.flatMap((path) =>
      Object.keys(valueAt(fieldsV1, ...path.map((key) => `f:${key}`)) ?? {})
        .filter((key) => key !== '.')
        .map((key) => `${manager} ${operation} ${path.at(-1)} ${key}`),
    ),
  );
  return {
    content: valueAt(object, ...KINDS[kind].path) ?? {},
    labels: labels,
    ...{ annotations, generation, finalizers, isDeleted: Boolean(deletionTimestamp), owned: owned.sort() },
  };
}

/** Makes the requests about one object, and gives each answer with what the object then is. */
async function answersOf(cluster: Cluster, kind: Kind, name: string, requests) {
  const { apiVersion, path, rest } = KINDS[kind];
  const ref = { apiVersion, kind, namespace: 'default', name };
  const versions = [];
  const versionFor = (which: string) =>
    versions.at(which === 'first' ? 0 : -1) ?? { uid: crypto.randomUUID(), resourceVersion: '2' };

  async function perform({ verb, seen, content, labels, annotations, finalizers, labelSelector, ...options }) {
    if (verb === 'list')
      return (await cluster.listMetadata({ ...ref, labelSelector, fieldSelector: `metadata.name=${name}` })).length;
    if (verb === 'delete') return cluster.delete(ref, { seen: versionFor(seen) });
    const change = JSON.parse(
      JSON.stringify({
        metadata: { labels, annotations, finalizers },
        ...(content && (nested(path, content) as object)),
      }),
    );
    if (verb === 'patch')
      return viewOf(kind, await cluster.mergePatch(ref, change, { ...options, seen: versionFor(seen) } as never));
    const fence = { absent: { resourceVersion: '1' }, any: {} }[seen] ?? versionFor(seen);
    const manifest = toMerged(
      toMerged({ apiVersion, kind, metadata: { name, namespace: 'default', ...fence } }, rest),
      change,
    );
    const { object, created } = await cluster.apply(manifest, options as never);
    return { created, object: viewOf(kind, object) };
  }

  const answers = [];
  for (const each of requests) {
    const answer = await perform(each).catch((error) =>
      error instanceof ClusterError ? error.fault : Promise.reject(error),
    );
    const live = await cluster.get(ref);
    const hasMoved = live && live.metadata.resourceVersion !== versions.at(-1)?.resourceVersion;
    if (hasMoved) versions.push(seenOf(live));
    answers.push({ answer, hasMoved, live: viewOf(kind, live) });
  }
  return answers;
}

beforeAll(async () => {
  await real.cluster.apply(WIDGETS, { manager: 'test' });
  await vi.waitUntil(
    async () => (await real.cluster.discover({ fresh: true })).kinds.has('Widget.example.com'),
    60_000,
  );
});

const RUNS = Number(process.env.KUBEDROP_TEST_RUNS ?? 40);
let objects = 0;

test.each(Object.keys(KINDS) as Kind[])('the simulated cluster answers as a real one does about a %s', async (kind) => {
  const property = fc.asyncProperty(
    fc.array(request, { minLength: 2, maxLength: 10, size: 'max' }),
    async (requests) => {
      const [name, model] = [`object-${++objects}`, new MemoryCluster()];
      await model.apply(WIDGETS, { manager: 'test' });
      expect(await answersOf(model, kind, name, requests)).toEqual(await answersOf(real.cluster, kind, name, requests));
    },
  );
  await fc.assert(property, { seed: 16, numRuns: RUNS });
});
