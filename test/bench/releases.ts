import { once, range } from 'es-toolkit';
import { stringify } from 'yaml';
import { pack } from '../../shared/config/archive/pack.ts';
import { dropUntilApplied, kubedropTrial } from './deployers.ts';
import { commands } from './programs.ts';
import type { Contestant, Trial } from './race.ts';
import type { Rig } from './rig.ts';
import { workload } from './workload.ts';

/* Bundles of many releases, each in a file of its own. */

type Manifests = (release: string, at: number, run: number) => string;

interface Shape {
  releases: number;
  manifestsOf: Manifests;
  /** What the cluster must hold once a run is over. */
  check(run: number): Promise<void>;
}

/** Each run drops the next version of one installed bundle. */
function redropping(rig: Rig, name: string, shapeIn: (namespace: string) => Shape): Contestant {
  const { kubedrop } = rig;

  async function trialOf(namespace: string, run: number): Promise<Trial> {
    const { releases: count, manifestsOf, check } = shapeIn(namespace);
    const names = range(count).map((at) => `${namespace}-${at}`);
    const files = Object.fromEntries(names.map((release, at) => [`${release}.yaml`, manifestsOf(release, at, run)]));
    const releases = names.map((release) => ({ name: release, namespace, manifests: [`${release}.yaml`] }));
    const config = stringify({ apiVersion: 'kubedrop.dev/v1', kind: 'Bundle', releases });
    if (name === 'kubectl') {
      const line = ['kubectl', 'apply', '--server-side', '-f', await rig.folder(files)];
      return { ...commands([rig.clusters[0].kubeconfig], line), after: () => check(run) };
    }
    const archive = await pack(await rig.folder({ ...files, 'kubedrop.yaml': config }));
    const trial = await kubedropTrial(kubedrop, name, () => dropUntilApplied(kubedrop, `${namespace}.tar.gz`, archive));
    const after = async () => {
      await trial.after();
      await check(run);
      await rig.clusters[0].observeDeployments(namespace);
      await kubedrop.aws.status(namespace, { phase: 'Ready' });
      await kubedrop.aws.idle();
    };
    return { ...trial, after };
  }

  const installed = once(async () => {
    const namespace = await rig.namespace();
    const { act, after } = await trialOf(namespace, -1);
    await act();
    await after();
    return namespace;
  });
  return { name, prepare: async (run) => trialOf(await installed(), run) };
}

/** Each release has one object of each kind, and each run gives the first release's Deployment a new image. */
export function changingOneRelease(rig: Rig, name: string, releases: number): Contestant {
  const changedIn = (run: number) => ({ count: 1, version: `2.${run}` });
  return redropping(rig, name, (namespace) => ({
    releases,
    manifestsOf: (release, at, run) => workload(namespace, 4, at === 0 ? changedIn(run) : undefined, release).yaml,
    check: (run) => rig.clusters[0].expectObjects(namespace, 4 * releases, changedIn(run)),
  }));
}

/** Each release has one ConfigMap, to which each run gives another name. */
export function pruningEachRelease(rig: Rig, name: string, releases: number): Contestant {
  const nameOf = (release: string, run: number) => `${release}-run${run + 1}`;
  return redropping(rig, name, (namespace) => ({
    releases,
    manifestsOf: (release, _, run) =>
      stringify({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: nameOf(release, run) }, data: { release } }),
    async check(run) {
      const found = await rig.clusters[0].configMapsIn(namespace);
      if (found.length === releases && found.every((each) => each.endsWith(nameOf('', run)))) return;
      throw new Error(`${namespace} has ${found.length} ConfigMaps, and should have ${releases} of run ${run}`);
    },
  }));
}
