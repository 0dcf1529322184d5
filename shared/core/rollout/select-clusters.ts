import { isSubset, memoize, minBy, pick, uniq } from 'es-toolkit';
import { matchingSelectors } from '../../config/bundle/cluster-settings.ts';
import { matchesSelector } from '../../config/fields/selector.ts';
import { type Fleet, type RegisteredCluster, registeredClusters } from '../../config/fleet/fleet.ts';
import { gatesIn } from '../../config/fleet/fleet-grant.ts';
import { canonicalJson } from '../../model/objects/json.ts';
import type { BundleSettings } from '../../model/settings/bundle-settings.ts';
import type { Gates } from '../../model/settings/gates.ts';
import {
  type BundleState,
  type ClusterRollout,
  clusterRolloutOf,
  headRevision,
  type RolloutPosition,
  revisionOf,
  targetsOf,
} from '../../model/state/bundle-state.ts';

function selects({ clusters }: BundleSettings, member: RegisteredCluster): boolean {
  return clusters === null ? member.default : matchesSelector(clusters, member.labels);
}

export function selectedBy(outline: BundleSettings, fleet: Fleet): RegisteredCluster[] {
  return registeredClusters(fleet).filter((member) => selects(outline, member));
}

/** The first wave that matches. Clusters that match none go last, together. */
function waveOf({ rollout }: BundleSettings, { labels }: RegisteredCluster): number {
  const index = rollout.findIndex((wave) => matchesSelector(wave.clusters, labels));
  return index < 0 ? rollout.length : index;
}

/** What the clusters of a wave have reached, those behind other gates aside. */
interface Peers {
  oldest: RolloutPosition | undefined;
  cleared: number[];
}

function peersIn(wave: ClusterRollout[], gates: Gates | undefined): Peers {
  const peers = gates ? wave.filter((peer) => isBehindSameGates(gates, peer)) : wave;
  const oldest = minBy(
    peers.flatMap(({ at }) => at ?? []),
    ({ revision }) => revision,
  );
  return { oldest, cleared: uniq(peers.flatMap(({ cleared = [] }) => cleared)) };
}

/**
 * A cluster that joins a wave starts at the old revision that the rest of the wave still runs, if that one selects it.
 * The bundle's own revision comes only by its turn in the wave.
 */
function startOf(
  state: BundleState,
  member: RegisteredCluster,
  oldest: RolloutPosition | undefined,
): RolloutPosition | null {
  if (!oldest || oldest.removal || oldest.revision === state.head?.revision) return null;
  const outline = revisionOf(state, oldest.revision)?.outline;
  return outline && selects(outline, member) ? { ...oldest } : null;
}

function isBehindSameGates({ approval, freezes }: Gates, peer: ClusterRollout): boolean {
  return peer.gates !== undefined && approval === peer.gates.approval && isSubset(peer.gates.freezes, freezes);
}

/** Behind gates, a cluster that joins gets only what has passed those gates for another. */
function joining(
  state: BundleState,
  member: RegisteredCluster,
  gates: Gates | undefined,
  { oldest, cleared }: Peers,
): Pick<ClusterRollout, 'at' | 'cleared'> {
  const at = startOf(state, member, oldest);
  if (!gates) return { at };
  return { at: at && cleared.includes(at.revision) ? at : null, cleared };
}

/**
 * A revision that no longer selects a gated cluster changes it like any other, so the cluster stays, in the last wave,
 * until that has passed its gates. When its own labels have changed, it goes as the revision that it runs says.
 */
function deselected(
  state: BundleState,
  member: RegisteredCluster,
  known: ClusterRollout,
): Pick<ClusterRollout, 'wave' | 'leaving' | 'onDeselect'> {
  const running = revisionOf(state, known.at?.revision)?.outline;
  if (known.leaving || (known.wave !== null && running && selects(running, member)))
    return { wave: headRevision(state)?.outline.rollout.length ?? 0, leaving: true };
  return { wave: null, onDeselect: known.onDeselect ?? running?.onDeselect };
}

/** Notes which clusters the bundle selects, in which wave, and behind which gates. A fleet older than the last one is ignored. */
export function selectClusters(state: BundleState, fleet: Fleet): void {
  const outline = headRevision(state)?.outline;
  if (!outline || fleet.counter < state.fleetCounter) return;
  const waves = new Map(selectedBy(outline, fleet).map((member) => [member.name, waveOf(outline, member)]));
  const peersOf = memoize(
    ([wave, gates]: [number | null, Gates | undefined]) =>
      peersIn(
        [...waves].flatMap(([name, its]) => (its === wave && clusterRolloutOf(state, name)) || []),
        gates,
      ),
    { getCacheKey: canonicalJson },
  );
  const inUse = new Set(targetsOf(state).map(({ cluster }) => cluster));

  const outlines = state.revisions.map((revision) => revision.outline);
  const hasLayers = outlines.some(({ releases }) => releases.some(({ layers }) => layers));

  const policy = gatesIn(fleet, state.bundle);

  const rollouts = registeredClusters(fleet).flatMap((member): [string, ClusterRollout][] => {
    const { name, version, labels } = member;
    const [wave = null, known] = [waves.get(name), clusterRolloutOf(state, name)];
    // A cluster that a removal has emptied stays in its wave, which may have to soak, until all of them are empty.
    const isMember = wave !== null && (!state.head?.removal || (known?.at && inUse.size > 0));
    if (!isMember && !inUse.has(name)) return [];
    const gates = policy.on(labels);
    const rollout: ClusterRollout = {
      version,
      wave,
      ...(known
        ? pick(known, ['at', 'clearance', 'detour', 'cleared', 'ready'])
        : joining(state, member, gates, peersOf([wave, gates]))),
      ...(hasLayers && { labels, matches: matchingSelectors(outlines, labels) }),
      ...(gates && { gates }),
      ...(gates && known && wave === null && deselected(state, member, known)),
    };
    // Coming back is a change too.
    if (gates && known?.wave === null && wave !== null) Object.assign(rollout, { at: null, cleared: undefined });
    return [[name, rollout]];
  });
  const clusters = Object.fromEntries(rollouts);
  const selection = { clusters, freezes: policy.freezes.length > 0 ? policy.freezes : undefined };
  // The same in another order would count as a change of the state.
  if (canonicalJson(selection) === canonicalJson(pick(state, ['clusters', 'freezes']))) return;
  Object.assign(state, selection, { fleetCounter: fleet.counter });
}
