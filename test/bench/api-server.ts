import { sumBy } from 'es-toolkit';
import pMap from 'p-map';
import { Pool } from 'undici';
import type { AdminAccess } from '../../infra/local/admin-client.ts';
import { collectionsIn, type Workload } from './workload.ts';

export type ApiServer = ReturnType<typeof apiServerAt>;

const AT_ONCE = 32;
const METADATA = 'application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1';
/** The API server also writes for itself: leases, and an IPAddress for each Service. */
const WRITE =
  /^apiserver_request_total\{.*dry_run="".*resource="(serviceaccounts|services|ingresses|deployments|secrets|configmaps)".*verb="(APPLY|POST|PUT|PATCH|DELETE)"/;

/** The benchmark's own access to a cluster, for setting it up, reading its meters, and the floor. */
export function apiServerAt({ server, ca, token, kubeconfig }: AdminAccess & { kubeconfig: string }) {
  const pool = new Pool(server, { connect: { ca }, connections: AT_ONCE, allowH2: false });

  async function send(method: string, path: string, headers = {}, body?: string): Promise<string> {
    const answer = await pool.request({
      method,
      path,
      body,
      headers: { authorization: `Bearer ${token}`, ...headers },
    });
    const text = await answer.body.text();
    if (answer.statusCode >= 300) throw new Error(`${method} ${path}: ${answer.statusCode} ${text}`);
    return text;
  }

  const apply = (path: string, body: string) =>
    send('PATCH', `${path}?fieldManager=floor`, { 'content-type': 'application/apply-patch+yaml' }, body);
  const list = async (path: string) => JSON.parse(await send('GET', path, { accept: METADATA })).items ?? [];

  return {
    kubeconfig,
    createNamespace: (name: string) =>
      apply(`/api/v1/namespaces/${name}`, JSON.stringify({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } })),

    applyAll: (objects: Workload['requests']) =>
      pMap(objects, ({ path, body }) => apply(path, body), { concurrency: AT_ONCE }),

    /** No contestant is taken at its word. */
    async expectObjects(namespace: string, count: number, changed?: Workload['changed']): Promise<void> {
      const found = (await Promise.all(collectionsIn(namespace).map(list))).flat();
      const marked = found.filter(({ metadata }) => changed && metadata.annotations?.version === changed.version);
      if (found.length === count && marked.length === (changed?.count ?? 0)) return;
      throw new Error(`${namespace} has ${found.length} objects of ${count}, and ${marked.length} of them are changed`);
    },

    configMapsIn: async (namespace: string): Promise<string[]> =>
      (await list(`/api/v1/namespaces/${namespace}/configmaps`)).map(({ metadata }) => metadata.name),
    /** The API server counts all Services' addresses for each new one, so those left behind would slow the next run. */
    deleteServices: (namespace: string) => send('DELETE', `/api/v1/namespaces/${namespace}/services`),

    /** Does the part of the Deployment controller, which doesn't run, so that a release can become Ready. */
    async observeDeployments(namespace: string, prefix = ''): Promise<void> {
      const path = `/apis/apps/v1/namespaces/${namespace}/deployments`;
      const observe = ({ metadata: { name, generation } }) => {
        const body = JSON.stringify({ status: { observedGeneration: generation } });
        return send('PATCH', `${path}/${name}/status`, { 'content-type': 'application/merge-patch+json' }, body);
      };
      const chosen = (await list(path)).filter(({ metadata }) => metadata.name.startsWith(prefix));
      await pMap(chosen, observe, { concurrency: AT_ONCE });
    },

    async meters() {
      const lines = (await send('GET', '/metrics')).split('\n');
      const total = (pattern: RegExp) =>
        sumBy(lines, (line) => (pattern.test(line) ? Number(line.split(' ').at(-1)) : 0));
      return {
        requests: total(/^authenticated_user_requests\{username="admin"/),
        writes: total(WRITE),
        cpuSeconds: total(/^process_cpu_seconds_total/),
      };
    },
    [Symbol.asyncDispose]: () => pool.destroy(),
  };
}
