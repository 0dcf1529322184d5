import type { JsonObject } from '../../shared/model/objects/json.ts';
import type { Manifest } from '../../shared/model/objects/manifest.ts';
import { ClusterError } from '../../shared/ports/cluster-error.ts';
import type { MemoryCluster, Write } from '../support/memory/cluster.ts';
import { CRASHES, REFUSED, SLOW, valueIn } from './objects.ts';
import type { World } from './world.ts';

const STATUS_OF: Record<string, (works: boolean, observedGeneration?: number) => JsonObject> = {
  Deployment: (works, observedGeneration) => ({
    observedGeneration,
    replicas: 1,
    updatedReplicas: 1,
    availableReplicas: Number(works),
  }),
  Job: (works) => ({ conditions: [{ type: works ? 'Complete' : 'Failed', status: 'True', reason: 'Finished' }] }),
};

export function admit(object: Manifest): void {
  if (valueIn(object) === REFUSED)
    throw new ClusterError('invalid', `the value is not allowed: ${JSON.stringify(object.data)}`);
}

/** A moment after its spec has changed, a Deployment rolls out and a Job ends. */
export function control({ scheduler, random }: World, cluster: MemoryCluster, { ref, before, after }: Write): void {
  const statusOf = STATUS_OF[ref.kind];
  if (!statusOf || !after || after.metadata.generation === before?.metadata.generation) return;
  const { uid, generation } = after.metadata;
  const takesMs = valueIn(after) === SLOW ? 10_000 : random.between(10, random.pick([100, 100, 3000]));
  scheduler.after(takesMs, () => {
    const { metadata } = cluster.peek(ref) ?? {};
    if (metadata?.uid !== uid || metadata.generation !== generation) return;
    cluster.setStatus(ref, statusOf(valueIn(after) !== CRASHES, generation));
  });
}
