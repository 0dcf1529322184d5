import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { once, sumBy } from 'es-toolkit';
import { startControlPlane } from '../../infra/local/control-plane.ts';
import { kubeconfigText } from '../../infra/local/control-plane-setup.ts';
import { type ApiServer, apiServerAt } from './api-server.ts';
import { type Installation, startInstallation } from './installation.ts';
import { startSlowLink } from './slow-link.ts';
import type { Usage } from './usage.ts';

export const FULL_SIZE = {
  objects: 1000,
  large: 10_000,
  bundles: 100,
  charts: 20,
  clusters: 3,
  releases: { changed: 150, pruned: 400 },
  scale: { clusters: 10_000, bundles: 1000 },
  priced: { clusters: 10, releases: 20, objects: 20 },
};

/** What one row is measured on: new API servers, and the installation that all rows share. */
export interface Rig extends AsyncDisposable {
  clusters: ApiServer[];
  kubedrop: Installation;
  /** A name that has not been used, with a namespace of that name on every cluster. */
  namespace(): Promise<string>;
  /** Writes the files to a new folder, and returns its path. */
  folder(files: Record<string, string>): Promise<string>;
  usage(): Promise<Usage>;
}

export interface Bench {
  dir: string;
  runs: number;
  /** The functions run from their zips, on the Lambda-like host. */
  onLambda?: boolean;
  size: typeof FULL_SIZE;
  rig(options?: { clusters?: number; roundTripMs?: number }): Promise<Rig>;
}

export function createBench(settings: Omit<Bench, 'rig'>, lasting: AsyncDisposableStack): Bench {
  const { dir, onLambda } = settings;
  const installation = once(() => startInstallation(dir, lasting, onLambda));
  let names = 0;

  async function startCluster(roundTripMs: number, parts: AsyncDisposableStack): Promise<ApiServer> {
    const name = `cluster-${++names}`;
    const plane = parts.adopt(await startControlPlane({ dir: join(dir, name), name, bare: true }), (it) => it.stop());
    if (roundTripMs === 0) return parts.use(apiServerAt(plane));
    const distant = { ...plane, server: parts.use(await startSlowLink(plane.server, roundTripMs)).server };
    await writeFile(plane.kubeconfig, kubeconfigText(name, distant));
    return parts.use(apiServerAt(distant));
  }

  async function folder(files: Record<string, string>): Promise<string> {
    const root = join(dir, `files-${++names}`);
    for (const [path, text] of Object.entries(files)) {
      await mkdir(dirname(join(root, path)), { recursive: true });
      await writeFile(join(root, path), text);
    }
    return root;
  }

  async function rig({ clusters: length = 1, roundTripMs = 0 } = {}): Promise<Rig> {
    await using starting = new AsyncDisposableStack();
    const [kubedrop, ...clusters] = await Promise.all([
      installation(),
      ...Array.from({ length }, () => startCluster(roundTripMs, starting)),
    ]);
    await kubedrop.register(clusters.map(({ kubeconfig }) => ({ name: `cluster-${++names}`, kubeconfig })));
    starting.defer(kubedrop.forgetBundles);
    const parts = starting.move();
    let readings = 0;
    return {
      clusters,
      kubedrop,
      folder,
      async namespace() {
        const name = `load-${++names}`;
        for (const cluster of clusters) await cluster.createNamespace(name);
        return name;
      },
      async usage() {
        await kubedrop.aws.idle();
        const used = await kubedrop.usage();
        const meters = await Promise.all(clusters.map((cluster) => cluster.meters()));
        const total = (key: keyof (typeof meters)[number]) => sumBy(meters, (each) => each[key]);
        // Reading the meters is a request too.
        const cluster = { requests: total('requests') - ++readings * length, writes: total('writes') };
        return { ...used, cluster, cpuSeconds: { ...used.cpuSeconds, apiServer: total('cpuSeconds') } };
      },
      [Symbol.asyncDispose]: () => parts.disposeAsync(),
    };
  }

  return { ...settings, rig };
}
