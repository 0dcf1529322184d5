import { expect, test } from 'vitest';
import type { Manifest } from '../../../shared/model/objects/manifest.ts';
import { type Entry, TOMBSTONE_MS } from '../../../shared/model/state/inventory.ts';
import { configMap, crd, deployment, job } from '../../support/manifests.ts';
import { applied, NOW, planFor, type Scenario } from '../../support/planning.ts';

const api = deployment('it');
const it = configMap('it');
const annotated = (key: string, value: string) => deployment('it', { annotations: { [`kubedrop.dev/${key}`]: value } });
const failure = { object: 'it', reason: 'HookFailed', message: '' } as const;
const READY = { readyVersion: '7', readySpec: 'u/1', unanswered: true, failure, probed: true } as const;
const was = (manifest: Manifest, entry: Partial<Entry>, live?: 'absent' | 'unknown' | object) => [
  applied(manifest, { entry, live }),
];
const { receipt } = applied(api).entry as Entry;
const fresh = { uid: 'u', generation: 2, digest: 'd', fingerprint: 'f' };
const WORKLOAD = { level: 3000, probed: true, guarded: true };
const readyWhen = [{ kind: 'ConfigMap', ready: 'true' }] as never;
const asHook = configMap('it', {}, { annotations: { 'helm.sh/hook': 'pre-upgrade' } });

test.for<[string, Scenario, object | undefined]>([
  ['a new ConfigMap', { desired: [it] }, { level: 2000 }],
  ['a new workload', { desired: [api] }, WORKLOAD],
  ['a CRD', { desired: [crd('It', 'x.io')] }, { level: 1000 }],
  ['a CRD, under readyWhen', { desired: [crd('It', 'x.io')], settings: { readyWhen } }, { ...WORKLOAD, level: 1000 }],
  ['a kept workload', { desired: [annotated('prune', 'keep')] }, { ...WORKLOAD, keep: true }],
  ['a workload that is applied once', { desired: [annotated('apply', 'once')] }, { level: 3000, probed: true }],
  [
    'a workload whose drift is only reported',
    { desired: [api], settings: { drift: 'warn' } },
    { level: 3000, probed: true },
  ],
  ['a workload under strict', { desired: [api], settings: { drift: 'strict' } }, WORKLOAD],
  [
    'a workload with ignored fields',
    { desired: [api], settings: { ignore: [{ paths: ['/spec'] }] } },
    { level: 3000, probed: true },
  ],
  ['a Job', { desired: [job('it')] }, WORKLOAD],
  [
    'a Job with a TTL',
    { desired: [job('it', { spec: { ttlSecondsAfterFinished: 0 } })] },
    { ...WORKLOAD, expires: true },
  ],
  ['another kind with a TTL', { desired: [deployment('it', { spec: { ttlSecondsAfterFinished: 0 } })] }, WORKLOAD],
  [
    'an undisturbed workload',
    { desired: [api], existing: was(api, { ...READY, level: 3001 }) },
    { ...WORKLOAD, ...READY, level: 3001, receipt },
  ],
  [
    'a workload whose status has moved',
    { desired: [api], existing: was(api, READY, { resourceVersion: '8' }) },
    { ...WORKLOAD, ...READY, readyVersion: undefined, receipt },
  ],
  [
    'a workload that is written again',
    { desired: [api], existing: was(api, { ...READY, level: 3001, inFlight: true }) },
    { ...WORKLOAD, readySpec: 'u/1', inFlight: true, receipt },
  ],
  [
    'a workload that a dry run has cleared',
    { desired: [api], existing: was(api, {}, { generation: 2 }), dryRun: { state: 'intact', receipt: fresh } },
    { ...WORKLOAD, receipt: fresh },
  ],
  [
    'an unmanaged workload',
    { desired: [api], existing: [applied(annotated('managed', 'false'), { entry: null })] },
    { level: 3000 },
  ],
  ['a prune candidate', { existing: was(api, { probed: true }) }, { level: 3000, receipt }],
  ['an object that is found gone', { existing: was(api, READY, 'absent') }, { level: 3000, goneAt: NOW }],
  [
    'a tombstone',
    { existing: was(api, { goneAt: NOW - TOMBSTONE_MS }, 'absent') },
    { level: 3000, goneAt: NOW - TOMBSTONE_MS },
  ],
  [
    'an object that was created after its pruning',
    { existing: [applied(it, { entry: { goneAt: NOW, receipt: undefined } })] },
    { level: 2000 },
  ],
  ['an old tombstone', { existing: was(api, { goneAt: NOW - TOMBSTONE_MS - 1 }, 'absent') }, undefined],
  [
    'a tombstone that is desired again',
    { desired: [it], existing: was(it, { goneAt: NOW, receipt: undefined }, 'absent') },
    { level: 2000 },
  ],
  ['a hook', { desired: [asHook] }, { level: 2000, hook: true }],
  [
    "a removed hook's object that is gone",
    { existing: was(it, { hook: true }, 'absent') },
    { level: 2000, goneAt: NOW },
  ],
  ['an ordinary object that is a hook too', { desired: [asHook, it] }, { level: 2000 }],
])('the next inventory has for %s', ([, scenario, entry]) => {
  const entries = Object.values(planFor(scenario).inventory).map(({ ref: _ref, ...rest }) => rest);
  expect(entries).toEqual(entry ? [entry] : []);
});

test('the next inventory lists neither the namespace that is created nor an outside dependency', () => {
  const { inventory } = planFor({ desired: [annotated('depends-on', 'Secret/key')], namespace: 'absent' });
  const ref = { apiVersion: 'apps/v1', kind: 'Deployment', namespace: 'shop', name: 'it' };
  expect(inventory).toEqual({ 'Deployment.apps/shop/it': { ...WORKLOAD, ref, level: 3001 } });
});
