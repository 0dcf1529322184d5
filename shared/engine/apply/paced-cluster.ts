import { limitAsync } from 'es-toolkit';
import type { Clock } from '../../ports/clock.ts';
import type { Cluster } from '../../ports/cluster.ts';
import { wrapCalls } from '../../ports/cluster.ts';
import { ClusterError } from '../../ports/cluster-error.ts';

/** With the apply queue's `maximumConcurrency` of 50 this makes 150, and an API server admits 200 writes by default. */
const REQUESTS_AT_ONCE = 3;
/** With the time-out of the request itself, this stays inside the applier's own. */
const LONGEST_WAIT_MS = 8_000;

export type Pace = (cluster: Cluster) => Cluster;

/** For one invocation and one API server. The clusters that it is given share a few requests at a time. */
export function pacer(clock: Clock): Pace {
  const inTurn = limitAsync(async (since: number, request: () => Promise<unknown>) => {
    if (clock.now() - since <= LONGEST_WAIT_MS) return request();
    throw new ClusterError('transient', 'the API server is still busy with other objects');
  }, REQUESTS_AT_ONCE);
  const paced = <T>(request: () => Promise<T>): Promise<T> => inTurn(clock.now(), request) as Promise<T>;
  return (cluster) => wrapCalls(cluster, paced);
}
