import { enabledOn, settingsOn } from '../../config/bundle/cluster-settings.ts';
import { memoizeWeakly } from '../../model/objects/memoize-weakly.ts';
import type { BundleSettings, ReleaseSettings } from '../../model/settings/bundle-settings.ts';
import { type BundleState, clusterRolloutOf, revisionOf } from '../../model/state/bundle-state.ts';
import type { TargetId } from '../../model/state/order.ts';

/* What a revision holds for one cluster, by the labels that the bundle last saw on it. */

export function releasesAt(state: BundleState, revision: number | undefined, cluster: string): ReleaseSettings[] {
  return enabledOn(revisionOf(state, revision)?.outline, clusterRolloutOf(state, cluster)?.matches);
}

const releasesByName = memoizeWeakly(
  ({ releases }: BundleSettings) => new Map(releases.map((release) => [release.name, release])),
);

/** Also for a release that is disabled. */
export function settingsAt(
  state: BundleState,
  revision: number | undefined,
  { cluster, release }: TargetId,
): ReleaseSettings | undefined {
  const outline = revisionOf(state, revision)?.outline;
  const outlined = outline && releasesByName(outline).get(release);
  return outlined && settingsOn(outlined, clusterRolloutOf(state, cluster)?.matches);
}

export function isEnabledAt(state: BundleState, revision: number | undefined, target: TargetId): boolean {
  return settingsAt(state, revision, target)?.enabled ?? false;
}
