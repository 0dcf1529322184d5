import type { Clock } from '../../ports/clock.ts';
import type { Cluster } from '../../ports/cluster.ts';
import { wrapCalls } from '../../ports/cluster.ts';
import { isFault } from '../../ports/cluster-error.ts';

const PAUSES_MS = [20, 100, 300];
const QUICK_MS = 1000;

/**
 * The cluster for planning: every patch is a dry run, and a quick, passing failure is tried again. A plan takes many
 * requests, and would hardly ever be finished on a flaky network if one failure threw all of them away.
 */
export function readOnlyView(cluster: Cluster, clock: Clock): Cluster {
  async function retry<T>(request: () => Promise<T>): Promise<T> {
    for (const pause of PAUSES_MS) {
      const started = clock.now();
      try {
        return await request();
      } catch (error) {
        const passing = isFault(error, 'transient', 'unreachable') && !error.retryAfterSeconds;
        if (!passing || clock.now() - started > QUICK_MS) throw error;
      }
      await clock.sleep(pause);
    }
    return request();
  }
  return {
    ...wrapCalls(cluster, retry),
    apply: (manifest, options) => retry(() => cluster.apply(manifest, { ...options, dryRun: true })),
    mergePatch: (ref, patch, options) => retry(() => cluster.mergePatch(ref, patch, { ...options, dryRun: true })),
    delete: readOnly,
  };
}

function readOnly(): never {
  throw new TypeError('Only the applier writes to a cluster');
}
