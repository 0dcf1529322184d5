import { join } from 'node:path';
import { stringify } from 'yaml';
import type { Installation } from './installation.ts';
import { commands } from './programs.ts';
import type { Trial } from './race.ts';
import type { Rig } from './rig.ts';
import { chartOf, type Workload } from './workload.ts';

/** One way to bring a workload to the first cluster, whether or not an earlier version of it is there. */
export interface Deployer {
  name: string;
  deploy(rig: Rig, load: Workload): Promise<Trial>;
}

export const KUBEDROP = 'kubedrop';
export const withSlowAws = (name: string): string => `${name}, slow AWS`;
export const SLOW_AWS = withSlowAws(KUBEDROP);
export const FLOOR = 'floor';
export const AWS_DELAYS_MS = { s3: 25, sqs: 10 };

/** Readies a trial of kubedrop. Under a name from `withSlowAws`, every call to S3 and SQS is delayed until it is over. */
export async function kubedropTrial(kubedrop: Installation, name: string, act: Trial['act']): Promise<Trial> {
  await kubedrop.aws.idle();
  if (name.endsWith(withSlowAws(''))) await kubedrop.aws.delay(AWS_DELAYS_MS);
  return { act, peaksMb: kubedrop.peaksMb, after: () => kubedrop.aws.delay({ s3: 0, sqs: 0 }) };
}

export async function dropUntilApplied({ drop, aws }: Installation, file: string, body: string | Uint8Array) {
  const etag = await drop.put(`bundles/${file}`, body);
  return aws.status(file.split('.')[0], { etag, applied: true });
}

export const kubedrops: Deployer[] = [KUBEDROP, SLOW_AWS].map((name) => ({
  name,
  deploy: ({ kubedrop }, { namespace, yaml }) =>
    kubedropTrial(kubedrop, name, () => dropUntilApplied(kubedrop, `${namespace}.yaml`, yaml)),
}));

export const floor: Deployer = {
  name: FLOOR,
  deploy: async ({ clusters: [cluster] }, { requests }) => ({ act: () => cluster.applyAll(requests) }),
};

export async function kubectlOn(rig: Rig, verb: string, loads: Workload[]): Promise<Trial> {
  const folder = await rig.folder(Object.fromEntries(loads.map(({ yaml }, index) => [`${index}.yaml`, yaml])));
  const lines = loads.map((_, index) => ['kubectl', verb, '--server-side', '-f', join(folder, `${index}.yaml`)]);
  return commands([rig.clusters[0].kubeconfig], ...lines);
}

export const kubectl: Deployer = { name: 'kubectl', deploy: (rig, load) => kubectlOn(rig, 'apply', [load]) };

export const helm: Deployer = {
  name: 'helm',
  async deploy(rig, { namespace, yaml, changed }) {
    const chart = await rig.folder(chartOf('load', yaml));
    const verb = changed ? 'upgrade' : 'install';
    return commands([rig.clusters[0].kubeconfig], ['helm', verb, 'load', chart, '--namespace', namespace]);
  },
};

/** `sync`, with no diff and no repositories to update, is the least that helmfile can do. */
export async function helmfileSync(rig: Rig, releases: object[], concurrency: number): Promise<Trial> {
  const file = join(await rig.folder({ 'helmfile.yaml': stringify({ releases }) }), 'helmfile.yaml');
  const line = ['helmfile', '--quiet', '--file', file, 'sync', '--skip-deps', `--concurrency=${concurrency}`];
  return commands(
    rig.clusters.map(({ kubeconfig }) => kubeconfig),
    line,
  );
}

export const helmfile: Deployer = {
  name: 'helmfile',
  async deploy(rig, { namespace, yaml }) {
    const chart = await rig.folder(chartOf('load', yaml));
    return helmfileSync(rig, [{ name: 'load', namespace, chart, createNamespace: false }], 1);
  },
};
