import { expect, test } from 'vitest';
import { chartOf, configMap, type Files, open, under } from '../support/rendering.ts';

const RELEASES = {
  plain: { manifests: ['plain'], substitute: true, patches: [{ path: 'patch.yaml' }] },
  chart: {
    helm: { chart: './chart' },
    valueFiles: ['extra.yaml'],
    overrides: [{ target: 'a', valueFrom: { file: 'a.txt' } }],
  },
  overlay: { kustomize: { path: 'overlay' }, perCluster: [{ clusters: 'env=prod', kustomize: { path: 'prod' } }] },
};

const FILES: Files = {
  'plain/map.yaml': configMap('plain'),
  'patch.yaml': configMap('plain', '{a: b}'),
  ...under('chart', chartOf(configMap('chart'))),
  'extra.yaml': 'a: 1',
  'a.txt': 'one',
  'base/kustomization.yaml': 'resources: [map.yaml]',
  'base/map.yaml': configMap('base'),
  'overlay/kustomization.yaml': 'resources: [../base]',
  'prod/kustomization.yaml': 'resources: [../base]',
};

interface Change {
  files?: Files;
  releases?: object;
  config?: object;
  flags?: string;
}

async function digestsOf({ files, releases, config, flags = 'chart: {replicas: 3}' }: Change = {}) {
  const listed = Object.entries(RELEASES).map(([name, fields]) => ({ name, ...fields, ...releases?.[name] }));
  return (
    await open({ ...FILES, ...files, 'kubedrop.yaml': { releases: listed, ...config } }, { flags })
  ).releaseDigests();
}

const ALL = Object.keys(RELEASES);

test.each<[string, Change, string[]]>([
  ['a file that no release reads', { files: { 'README.md': 'Hello' } }, []],
  ['the waves', { config: { rollout: [{ clusters: 'env=staging' }] } }, []],
  ['a manifest', { files: { 'plain/map.yaml': configMap('plain', '{b: c}') } }, ['plain']],
  ['a new manifest', { files: { 'plain/new.yaml': configMap('new') } }, ['plain']],
  ['a patch', { files: { 'patch.yaml': configMap('plain', '{a: c}') } }, ['plain']],
  ['a template', { files: under('chart', chartOf(configMap('other'))) }, ['chart']],
  ['a listed values file', { files: { 'extra.yaml': 'a: 2' } }, ['chart']],
  ['a file that a flag is read from', { files: { 'a.txt': 'two' } }, ['chart']],
  ["one cluster's values file", { files: { 'values/chart/prod-1.yaml': 'a: 2' } }, ['chart']],
  ['the shared values file', { files: { 'values/default.yaml': 'a: 2' } }, ALL],
  ['a base', { files: { 'base/map.yaml': configMap('base', '{b: c}') } }, ['overlay']],
  [
    'the overlay of some clusters',
    { files: { 'prod/kustomization.yaml': 'resources: [../base]\nnamePrefix: p' } },
    ['overlay'],
  ],
  ['a setting', { releases: { plain: { timeout: '1m' } } }, ['plain']],
  ['the defaults', { config: { defaults: { namespace: 'other' } } }, ALL],
  ['a flag', { flags: 'chart: {replicas: 4}' }, ['chart']],
  ['the type of a flag', { flags: 'chart: {replicas: !!int 3}' }, ['chart']],
  [
    'a flag for some clusters',
    { flags: 'chart: {replicas: 3}\nperCluster: [{clusters: a=b, flags: {plain: {a: 1}}}]' },
    ['plain'],
  ],
])('a change to %s gives just the releases that it goes into another digest', async (_, change, releases) => {
  const [before, after] = [await digestsOf(), await digestsOf(change)];
  expect([Object.keys(before), Object.keys(after)]).toEqual([ALL, ALL]);
  expect(ALL.filter((name) => before[name] !== after[name])).toEqual(releases);
});

test.each([
  { overrides: [{ target: 'a', valueFrom: { ssm: '/a' } }] },
  { overrides: [{ target: 'a', valueFrom: { environment: 'KUBEDROP_VALUE_A' } }] },
  { perCluster: [{ clusters: 'a=b', flagsFrom: [{ configMap: 'values' }] }] },
  { substitute: { from: [{ secret: 'variables' }] } },
])('a release with %j has no digest', async (plain) => {
  expect(Object.keys(await digestsOf({ releases: { plain } }))).toEqual(['chart', 'overlay']);
});
