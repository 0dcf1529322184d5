import { randomUUID } from 'node:crypto';
import { attempt, compact } from 'es-toolkit';
import { jobSecrets } from '../../shared/model/masking/job-secrets.ts';
import { digestOf } from '../../shared/model/objects/json.ts';
import type { Manifest } from '../../shared/model/objects/manifest.ts';
import { inputError } from '../../shared/model/problems/problem.ts';
import type { BundleSettings, ReleaseSettings } from '../../shared/model/settings/bundle-settings.ts';
import type { PreparedRelease, Renderer } from '../../shared/ports/renderer.ts';

export interface Release extends Partial<ReleaseSettings> {
  name: string;
  objects: Manifest[];
  /** `render` fails on each cluster, as a chart can. `check` has the whole drop refused. */
  failsAt?: 'render' | 'check';
  /** An SSM parameter. The release also has a ConfigMap `secret`, with its value. */
  reads?: string;
  /** An SSM parameter, whose value is a secret and takes the place of `PLANTED`. */
  plants?: string;
}

/** A bundle as the simulation drops it: JSON that is already rendered. */
export interface Bundle extends Partial<Omit<BundleSettings, 'releases'>> {
  releases: Release[];
}

export const NAMESPACE = 'shop';

function settingsOf({
  objects: _objects,
  failsAt: _failsAt,
  reads: _reads,
  plants: _plants,
  ...settings
}: Release): ReleaseSettings {
  return {
    ...{ namespace: NAMESPACE, enabled: true, adopt: false, dependsOn: [], requires: [], drift: 'correct' },
    ...{ ignore: [], readyWhen: [], preflight: false, onFailure: 'hold', pruneAfter: 'applied', allowEmpty: false },
    timeoutMs: 120_000,
    ...settings,
  };
}

export const isHook = ({ metadata }: Manifest): boolean => metadata.annotations?.['helm.sh/hook'] !== undefined;

/** Every render gives this value another, as a chart does that generates a password. */
export const GENERATED = '(generated)';

function generating(objects: Manifest[]): Manifest[] {
  return JSON.parse(JSON.stringify(objects).replaceAll(GENERATED, randomUUID()));
}

export const PLANTED = '(planted)';

/** The flags are JSON, and give the value of the ConfigMap that is named after each release. */
export function withFlags(bundle: Bundle, flags: Record<string, string> | null | undefined): Bundle {
  const flagged = (name: string) => (object: Manifest) =>
    flags?.[name] && object.metadata.name === name
      ? { ...object, data: { ...(object.data as object), value: flags[name] } }
      : object;
  return {
    ...bundle,
    releases: bundle.releases.map((each) => ({ ...each, objects: each.objects.map(flagged(each.name)) })),
  };
}

type Parameters = Map<string, string>;

const readOf = (parameters: Parameters, ssm = '') => ({
  reference: { ssm },
  digest: digestOf(parameters.get(ssm) ?? ''),
});

function prepared({ name, objects: own, failsAt, reads, plants }: Release, parameters: Parameters): PreparedRelease {
  const secret = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'secret' } };
  const secretValues = plants ? [parameters.get(plants)] : [];
  jobSecrets().learn(secretValues, () => secretValues);
  const filled: Manifest[] = plants ? JSON.parse(JSON.stringify(own).replaceAll(PLANTED, secretValues[0])) : own;
  const objects = reads ? [...own, { ...secret, data: { value: parameters.get(reads) ?? '' } }] : filled;
  return {
    inputs: digestOf([name, objects, failsAt]),
    readsCluster: objects.some(isHook),
    isPlain: !objects.some(isHook),
    volatile: JSON.stringify(objects).includes(GENERATED),
    secretValues,
    references: compact([reads, plants]).map((name) => readOf(parameters, name)),
    async render() {
      if (failsAt) throw inputError('RenderFailed', `release ${name} does not render`);
      return { objects: generating(objects).map((manifest) => ({ manifest })), warnings: [] };
    },
  };
}

/** Stands in for unpacking, Helm and kustomize, which need a disk and processes. */
export const rendererOf = (parameters: Parameters): Renderer => ({
  build: async () => 'simulation',
  readAgain: async (reads) => reads.map(({ reference }) => readOf(parameters, reference.ssm)),
  async open({ archive, flags }) {
    const text = Buffer.from(archive.body).toString();
    const { releases, ...outline } = withFlags(
      JSON.parse(text),
      flags && attempt(() => JSON.parse(Buffer.from(flags).toString()))[1],
    );
    return {
      digest: digestOf(flags ? [text, Buffer.from(flags).toString()] : text),
      outline: {
        ...{ clusters: '*', onDelete: 'uninstall', onDeselect: 'keep', rollout: [] },
        ...outline,
        releases: releases.map(settingsOf),
      },
      warnings: [],
      async check() {
        if (releases.some(({ failsAt }) => failsAt === 'check')) throw inputError('InvalidManifest', 'it is cut short');
      },
      fetchRemotes: async () => ({}),
      releaseDigests: async () =>
        Object.fromEntries(
          releases.flatMap((each) => (each.reads || each.plants ? [] : [[each.name, digestOf(each)]])),
        ),
      remoteKey: (release) => release,
      prepare: async (release) => prepared(releases.find(({ name }) => name === release) as Release, parameters),
      [Symbol.asyncDispose]: async () => {},
    };
  },
});
