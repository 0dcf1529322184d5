import { BUNDLE_EXTENSIONS } from '../../model/api/bucket-keys.ts';
import { describeGate, describeGatedChange } from '../../model/api/describe-gate.ts';
import type { BundleStatus, GateStatus, Phase, TargetStatus, WaveStatus } from '../../model/api/status.ts';
import { describeFirst, type Problem } from '../../model/problems/problem.ts';
import {
  type BundleState,
  type BundleTarget,
  clusterRolloutOf,
  headRevision,
  isOrphaned,
  type Refusal,
  targetName,
  targetsOf,
} from '../../model/state/bundle-state.ts';
import { FORMAT_VERSION } from '../../model/state/format.ts';
import { isReserving } from './reservations.ts';
import { targetStatusOf } from './target-status.ts';
import { provenanceOf } from './timeline.ts';
import { gateStatuses, headChange } from './waiting.ts';
import { viewWaves } from './waves.ts';

type Sum = Pick<BundleStatus, 'phase' | 'applied' | 'message'>;

/** The bundle is in the first of these phases that any of its targets is in. */
const PRECEDENCE: Phase[] = ['Failed', 'Removing', 'Applying', 'Waiting', 'Blocked', 'Pending', 'Suspended', 'Ready'];

function badExtension(key: string): Problem {
  const message = `a bundle's key ends in one of ${BUNDLE_EXTENSIONS.map((extension) => `.${extension}`).join(', ')}`;
  return { object: key, file: key, reason: 'BadKey', message };
}

function refusalOf({ badKey, refusal }: BundleState): Omit<Refusal, 'mayPass'> | null {
  return badKey ? { phase: 'Failed', problems: [badExtension(badKey.key)] } : refusal;
}

type Rollout = { waves: WaveStatus[]; gates: GateStatus[] };

function waitMessage(bundleState: BundleState, { waves, gates: [gate] }: Rollout): string | undefined {
  const { bundle, head } = bundleState;
  if (gate) return describeGate(bundle, gate);
  const { wave, state, soakUntil } = waves.find((each) => each.state !== 'done') ?? {};
  if (state === 'soaking') return `wave ${wave} soaks until ${soakUntil}`;
  if (state !== 'awaiting-approval') return undefined;
  const what = head?.removal ? ` of ${describeGatedChange({ change: headChange(bundleState), revision: 0 })}` : '';
  return `wave ${wave}${what} waits for approval: kubedrop approve ${bundle} --revision ${head?.revision}`;
}

function sumOfNone(state: BundleState): Sum {
  const { head, clusters } = state;
  const done = (phase: Phase, message: string): Sum => ({ phase, applied: true, message });
  if (!head || head.removal?.mode === 'uninstall') return done('Removed', '');
  if (head.removal) return done('Orphaned', 'it is no longer managed, and what it deployed is left running');
  if (Object.values(clusters).some(({ wave }) => wave !== null)) return done('Ready', 'no release is enabled');
  const selector = headRevision(state)?.outline.clusters;
  const message = selector
    ? `no cluster matches the selector "${selector}"`
    : 'no cluster matches: none is marked `default: true`';
  return { phase: 'Pending', applied: false, message };
}

/** A release that is left running for another bundle is Removed from this one, and says so. */
function sumOfGone(state: BundleState, targets: TargetStatus[]): Sum {
  const orphan = state.head?.removal ? undefined : targets.find((target) => isOrphaned(state, target));
  if (orphan) return { phase: 'Orphaned', applied: true, message: `${targetName(orphan)}: ${orphan.message}` };
  const total = sumOfNone(state);
  const handedOver = targets.find(({ phase, message }) => phase === 'Removed' && message);
  return handedOver ? { ...total, message: `${targetName(handedOver)}: ${handedOver.message}` } : total;
}

function sumOfTargets(state: BundleState, targets: TargetStatus[], rollout: Rollout): Sum {
  const undone = targets.find((target) => state.slots[targetName(target)]?.pin?.automatic);
  if (undone?.hold?.kind === 'rollback' && ['Ready', 'Removed'].includes(undone.phase)) {
    const { revision, reason } = undone.hold;
    const message = `${targetName(undone)} was rolled back to revision ${revision}, since ${reason}`;
    return { phase: 'Failed', applied: false, message };
  }
  const phase = PRECEDENCE.find((each) => targets.some((target) => target.phase === each));
  if (!phase) return sumOfGone(state, targets);
  // Whoever sees either of these may go on to uninstall the bundle that has the release now.
  if ((phase === 'Blocked' || phase === 'Pending') && isReserving(state)) {
    return { phase: 'Pending', applied: false, message: 'reserving its releases on the clusters of later waves' };
  }
  const alike = targets.filter((target) => target.phase === phase);
  const telling = alike.find(({ message }) => message);
  const others = alike.length > 1 && phase !== 'Ready' ? ` (${alike.length} targets are ${phase})` : '';
  const said = telling ? `${targetName(telling)}: ${telling.message}${others}` : (alike[0]?.hold?.reason ?? '');
  const live = targets.filter((target) => target.phase !== 'Orphaned');
  return {
    phase: phase === 'Removing' && !state.head?.removal ? 'Applying' : phase,
    applied: live.every(
      ({ applied, hold, revision }) => applied && (hold?.kind !== 'suspend' || revision === state.head?.revision),
    ),
    message: (phase === 'Pending' && waitMessage(state, rollout)) || said,
  };
}

function sum(state: BundleState, targets: TargetStatus[], rollout: Rollout): Sum {
  const refusal = refusalOf(state);
  if (refusal) return { phase: refusal.phase, applied: false, message: describeFirst(refusal.problems) };
  if (!state.drop?.missing) return sumOfTargets(state, targets, rollout);
  const message = `${state.drop.key} is missing, but no deletion was seen, so nothing is uninstalled. Drop it again, or run: kubedrop uninstall ${state.bundle}`;
  return { phase: 'Orphaned', applied: false, message };
}

function wavesOf(state: BundleState): WaveStatus[] {
  if (!headRevision(state)?.outline.rollout.length) return [];
  return viewWaves(state).map(({ index, wave, clusters, state: waveState, soakUntil }) => ({
    wave: index + 1,
    selector: wave.clusters,
    clusters: clusters.map(({ name }) => name),
    state: waveState,
    soakUntil: soakUntil === null ? null : new Date(soakUntil).toISOString(),
  }));
}

/** Targets that are gone are listed only while the whole bundle is going. */
function listedTargets(state: BundleState, gates: GateStatus[]): TargetStatus[] {
  const byCluster = Map.groupBy(
    gates.flatMap((gate) => gate.clusters.map((cluster) => ({ cluster, gate }))),
    ({ cluster }) => cluster,
  );
  const gateOf = ({ cluster, report }: BundleTarget): GateStatus | undefined =>
    byCluster.get(cluster)?.find(({ gate }) => gate.change !== 'references' || report?.status.heldReferences)?.gate;
  return Object.keys(state.slots)
    .sort()
    .map((key) => state.slots[key] as BundleTarget)
    .filter(({ cluster, reservation }) => clusterRolloutOf(state, cluster) && reservation?.kind !== 'withdraw')
    .map((target) => targetStatusOf(state, target, gateOf(target)))
    .filter(({ phase }) => phase !== 'Removed' || state.head?.removal);
}

/** The bundle's latest revision, unless a user has rolled all of it back to one other. */
function revisionInForce(state: BundleState): number {
  const latest = state.head?.revision ?? 0;
  const [first = latest, ...others] = new Set(
    targetsOf(state)
      .filter(({ assignment, reservation }) => assignment?.kind !== 'detach' && reservation?.kind !== 'withdraw')
      .filter((target) => !isOrphaned(state, target))
      .map(({ pin }) => (pin && !pin.automatic && pin.over === latest ? pin.revision : latest)),
  );
  return others.length === 0 ? first : latest;
}

function warningsOf(state: BundleState): Problem[] {
  const { rebuilt } = state;
  const warnings = headRevision(state)?.warnings ?? [];
  return rebuilt ? [{ object: '', reason: 'StateRebuilt', message: rebuilt.message }, ...warnings] : warnings;
}

export function phaseOf(state: BundleState): Phase {
  const gates = gateStatuses(state);
  return sum(state, listedTargets(state, gates), { waves: [], gates }).phase;
}

/** The status document, as a function of the bundle's state alone. */
export function summarize(state: BundleState, now: number): BundleStatus {
  const { bundle, drop, badKey, counter } = state;
  const [gates, waves] = [gateStatuses(state), wavesOf(state)];
  const targets = listedTargets(state, gates);
  const warnings = warningsOf(state);
  const { etag, dropId, changes = [] } = state.resolution ?? {};
  const hasMoved = changes.length > 0 && etag === drop?.etag && dropId === drop?.dropId && !state.head?.removal;
  const [total, revision] = [sum(state, targets, { waves, gates }), revisionInForce(state)];
  return {
    formatVersion: FORMAT_VERSION,
    bundle,
    revision,
    etag: badKey?.etag ?? drop?.etag ?? null,
    flagsEtag: drop?.flagsEtag ?? null,
    ...total,
    updatedAt: new Date(now).toISOString(),
    sequence: counter,
    dropId: badKey ? null : (drop?.dropId ?? null),
    problems: refusalOf(state)?.problems ?? [],
    ...(warnings.length > 0 && { warnings }),
    ...(hasMoved && { versionChanges: changes }),
    ...provenanceOf(state, revision, targets),
    waves,
    ...(gates.length > 0 && { gates }),
    ...(drop?.expiresAt && !state.head?.removal && { expiresAt: new Date(drop.expiresAt).toISOString() }),
    ...(state.head?.removal && { removal: state.head.removal.mode === 'uninstall' ? 'uninstall' : 'orphan' }),
    targets,
  };
}
