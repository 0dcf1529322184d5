import { expect, test } from 'vitest';
import { hasSteps } from '../../../shared/core/plan/plan.ts';
import { configMap, crd, deployment, namespace, object, secret } from '../../support/manifests.ts';
import { applied, NOW, planFor, type Scenario, stagesFor, stepsFor } from '../../support/planning.ts';

const it = configMap('it');
const web = deployment('it');
const DELETE = { annotations: { 'kubedrop.dev/prune': 'delete' } };
const since = (history: Parameters<typeof applied>[1], manifest = it): Scenario => ({
  existing: [applied(manifest, history)],
});
const USED = { podUsers: { 'ConfigMap/shop/it': ['Pod/shop/a', 'Pod/shop/b'] } };
const GUARDED = { action: 'prune', uid: 'uid-it' };
const CLEARED = { ...GUARDED, seen: { uid: 'uid-it', resourceVersion: '7' } };
const KEPT = { ...GUARDED, keep: true };
const HAND_OVER = { action: 'hand-over', to: 'db' };
const tombstone = { goneAt: NOW - 1, receipt: undefined };
const space = namespace('it', DELETE);
const tenant = secret('tenant', {}, { namespace: 'it' });

test.for<[string, Scenario, fate?: string, work?: object]>([
  ['is ours alone', since({}), 'delete', CLEARED],
  ['is a workload', since({}, web), 'delete', CLEARED],
  ['is terminating', since({ live: { deletionTimestamp: 'now' } }), 'delete', GUARDED],
  ['is gone', since({ live: 'absent' })],
  ["is someone else's now", since({ by: [], live: { uid: 'other' } })],
  ['was replaced by a copy with our label', since({ live: { uid: 'other', managedFields: [] } })],
  ['is unmanaged', since({ live: { annotations: { 'kubedrop.dev/managed': 'false' } } })],
  ["can't be read", since({ live: 'unknown' }), 'unknown', GUARDED],
  ['is shared', since({ by: ['web', 'db'] }), 'let-go', GUARDED],
  ['is a PVC', since({}, object('v1', 'PersistentVolumeClaim', 'it')), 'let-go', GUARDED],
  ['asked to be kept', since({ entry: { keep: true } }), 'let-go', KEPT],
  ['is abandoned', { ...since({}), prune: 'let-go' }, 'let-go', KEPT],
  ['is missing from a provisional render', { ...since({}), prune: 'none' }],
  ['is a Namespace, which may have contents', since({}, space), 'delete', GUARDED],
  [
    'is a CRD, which may have instances',
    since({}, crd('It', 'x.io', DELETE)),
    'delete',
    { ...GUARDED, uid: 'uid-its.x.io' },
  ],
  ['is the Namespace of a desired object', { desired: [tenant], existing: [space, tenant] }, 'let-go', KEPT],
  ["is the Namespace of a sibling's object", { existing: [space], siblings: { db: [tenant] } }, 'delete', KEPT],
  ['was created late, after its pruning', since({ entry: tombstone }), 'delete', { ...CLEARED, uid: undefined }],
  ['was pruned, and is back with our label alone', since({ entry: tombstone, live: { managedFields: [] } })],
  ["was pruned, and can't be read", since({ entry: tombstone, live: 'unknown' })],
  [
    "may be created late, and can't be read",
    since({ entry: { ...tombstone, inFlight: true }, live: 'unknown' }),
    'unknown',
    { action: 'prune', nudge: true },
  ],
  ['pods use', { ...since({}), ...USED }, 'delete', GUARDED],
  ["pods may use, which can't be listed", { ...since({}, secret('it')), podUsers: null }, 'delete', GUARDED],
  [
    'pods use in an uninstall',
    { ...since({}), ...USED, hooks: null },
    'delete',
    { ...GUARDED, awaitPods: true, uninstall: true },
  ],
  ['is a workload in an uninstall', { ...since({}, web), hooks: null }, 'delete', { ...CLEARED, uninstall: true }],
  [
    'a sibling has taken over',
    { ...since({ by: ['web', 'db'] }), siblings: { other: [], db: [it] } },
    'let-go',
    HAND_OVER,
  ],
  [
    'a sibling is about to take over',
    { ...since({}), siblings: { db: [it] }, options: { insist: true } },
    'delete',
    HAND_OVER,
  ],
  ['has lost our field manager', since({ live: { managedFields: [] } }), 'let-go', GUARDED],
  ['has lost all its labels', since({ live: { labels: undefined } }), 'let-go', GUARDED],
])('a removed object that %s', ([, scenario, fate, work]) => {
  const { pruneCandidates, held } = planFor(scenario);
  expect([pruneCandidates.map((each) => each.fate), held]).toEqual([fate ? [fate] : [], []]);
  expect(stepsFor(scenario).map((step) => step.work)).toEqual(work ? [work] : []);
});

test.for<[string, Scenario, string]>([
  [
    'a sibling does not render',
    { siblings: null },
    'another release of this revision does not render, and may want it',
  ],
  ['a sibling has yet to apply it', { siblings: { db: [it] } }, 'release db has yet to take it over'],
  [
    'a sibling may have applied it',
    { ...since({ live: 'unknown' }), siblings: { db: [it] } },
    'release db has yet to take it over',
  ],
])('pruning is held while %s', ([, scenario, why]) => {
  const plan = planFor({ ...since({}), ...scenario });
  expect(plan.held).toEqual([
    { object: 'ConfigMap/shop/it', reason: 'PruneHeld', message: `it is not pruned yet: ${why}` },
  ]);
  expect([hasSteps(plan), plan.pruneCandidates]).toEqual([false, []]);
  expect(plan.inventory['ConfigMap/shop/it']?.receipt).toBeDefined();
});

const gadget = (version: string) => object(`example.com/${version}`, 'Gadget', 'gadget');
const update = { desired: [secret('new')], existing: [it] };

test.for<[string, Scenario, string[]]>([
  ['after the writes', update, ['configuration: apply new', 'prune: prune it', 'readiness']],
  [
    'once ready, if asked to',
    { ...update, settings: { pruneAfter: 'ready' } },
    ['configuration: apply new', 'readiness', 'prune: prune it'],
  ],
  [
    'last, while pods use it',
    { ...update, ...USED },
    ['configuration: apply new', 'readiness', 'deferred prune: prune it'],
  ],
  [
    'at once in an uninstall, although pods use it',
    { existing: [it], ...USED, hooks: null },
    ['prune: prune it', 'readiness'],
  ],
  [
    'at once in a hand-over, although pods use it',
    { existing: [it], ...USED, siblings: { db: [it] }, options: { insist: true } },
    ['prune: hand-over it', 'readiness'],
  ],
  [
    'what depends-on put last, then custom resources, then the stages in reverse',
    {
      existing: [
        ...[space, configMap('config'), gadget('v1'), deployment('api'), secret('key')],
        ...[applied(secret('later'), { entry: { level: 2001 } }), applied(secret('last'), { entry: { level: 3001 } })],
      ],
    },
    ['last', 'later', 'gadget', 'api', 'config, prune key', 'it']
      .map((names) => `prune: prune ${names}`)
      .concat('readiness'),
  ],
])('pruning goes %s', ([, scenario, stages]) => {
  expect(stagesFor(scenario)).toEqual(stages);
});

test('what pods still use is named, and is no work for now', () => {
  const plan = planFor({ existing: [it], ...USED });
  const message = 'it is not pruned yet: it is still used by Pod/shop/a, Pod/shop/b';
  expect(plan.inUse).toEqual([{ object: 'ConfigMap/shop/it', reason: 'PruneHeld', message }]);
  expect([hasSteps(plan), hasSteps(plan, 'prune')]).toEqual([false, false]);
});

test.for<[string[], boolean]>([
  [[], true],
  [['apply'], true],
  [['hook', 'prune'], true],
  [['hook'], false],
  [['readiness'], false],
])('a plan that applies and prunes has steps of the kinds %j: %s', ([kinds, has]) => {
  expect(hasSteps(planFor(update), ...kinds)).toBe(has);
});

test.for([
  [gadget('v1'), 'example.com/v1'],
  [gadget('v1beta1'), 'example.com/v2'],
  [object('gone.io/v1', 'Thing', 'it'), 'gone.io/v1'],
] as const)('an object is pruned at a version that is served: %j', ([manifest, apiVersion]) => {
  expect(stepsFor({ existing: [manifest] })[0]?.ref.apiVersion).toBe(apiVersion);
});

test("an object whose namespace was a guess is not pruned once its kind's scope is known", () => {
  const volume = object('v1', 'PersistentVolume', 'disk');
  const ref = { apiVersion: 'v1', kind: 'PersistentVolume', name: 'disk' };
  const guessed = {
    ...applied(volume, { entry: { ref: { ...ref, namespace: 'shop' } } }),
    id: 'PersistentVolume/shop/disk',
  };
  const scenario = { desired: [volume], existing: [guessed, applied(volume, { entry: null })] };
  expect(stagesFor(scenario)).toEqual(['readiness']);
  expect(Object.keys(planFor(scenario).inventory)).toEqual(['PersistentVolume//disk']);
});
