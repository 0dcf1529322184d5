import { addressOf, findCluster, type RegisteredCluster } from '../../config/fleet/fleet.ts';
import { identityIn } from '../../config/fleet/fleet-grant.ts';
import { inputError } from '../../model/problems/problem.ts';
import type { ClusterAddress } from '../../model/settings/cluster-definition.ts';
import type { Target } from '../../model/state/target.ts';
import type { Cluster } from '../../ports/cluster.ts';
import type { ObjectReader } from '../../ports/renderer.ts';
import { readOnlyView } from '../observe/read-only-cluster.ts';
import type { JobContext } from '../runtime/runtime.ts';

/** A target with everything that planning for it takes. */
export interface TargetContext extends JobContext {
  bundle: string;
  target: Target;
  member: RegisteredCluster;
  address: ClusterAddress;
  /** Read-only, and as the identity that the policy gives the bundle. */
  cluster: Cluster;
  /** Nothing that is rendered for it may be stored. */
  isPreview?: true;
  /** Its order has only just been made, so a render that it lacks is unlikely to be in the cache. */
  isFirstToRender?: boolean;
  /** For references, in place of the cluster as it is. */
  readObject?: ObjectReader;
  /** A preview of this target may do without a ConfigMap or Secret. */
  placeholders?: boolean;
}

export function createTargetContext(parts: JobContext & Pick<TargetContext, 'bundle' | 'target'>): TargetContext {
  const { runtime, bundle, target, fleet } = parts;
  const member = findCluster(fleet, target.cluster);
  if (!member) throw inputError('ClusterUnknown', `cluster ${target.cluster} is not registered`, { mayPass: true });
  const address = addressOf(member, identityIn(fleet, bundle, target.desired?.serviceAccount ?? null));
  return { ...parts, member, address, cluster: readOnlyView(runtime.clusters.connect(address), runtime.clock) };
}
