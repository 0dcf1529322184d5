import { type DeleteOccasion, optionsOf } from '../../model/objects/annotations.ts';
import type { Discovery, ObjectVersion } from '../../model/objects/live-object.ts';
import type { Stage, Step, Work } from '../../model/state/run.ts';
import { versionOf } from '../ownership/release-metadata.ts';
import { allObjectsOf, type SiblingObjects } from './apply-stages.ts';
import { isContainer, isPodConfig } from './dependants.ts';
import { removalRank } from './levels.ts';
import { servedRef } from './observation.ts';
import type { PruneCandidate } from './plan.ts';
import { namespacesOf } from './prune-candidates.ts';

export function successorReleaseOf({ id }: Pick<PruneCandidate, 'id'>, siblings: SiblingObjects): string | undefined {
  return [...siblings].find(([, objects]) => objects.has(id))?.[0];
}

/** The version that the applier may delete without looking again. */
function clearedVersion({ entry: { ref }, live, fate, usedBy }: PruneCandidate): ObjectVersion | undefined {
  const mayHaveDependants = isContainer(ref) || (isPodConfig(ref) && usedBy?.length !== 0);
  return live && fate === 'delete' && !live.deletionTimestamp && !mayHaveDependants ? versionOf(live) : undefined;
}

export interface PruneOptions {
  siblings: SiblingObjects;
  discovery: Discovery;
  removal: boolean;
  occasion: DeleteOccasion;
}

function workFor(
  candidate: PruneCandidate,
  { siblings, removal, occasion }: PruneOptions,
  siblingNamespaces: Set<string>,
): Work {
  const { id, entry, inherited } = candidate;
  const successor = successorReleaseOf(candidate, siblings);
  const nudge = entry.inFlight && { nudge: true as const };
  if (successor) return { action: 'hand-over', to: successor, ...nudge };
  const uid = entry.receipt?.uid;
  if (candidate.keep || siblingNamespaces.has(id)) return { action: 'prune', uid, keep: true, ...nudge };
  const awaitPods = (removal && isPodConfig(entry.ref)) || undefined;
  return {
    action: 'prune',
    uid,
    seen: clearedVersion(candidate),
    inherited,
    awaitPods,
    ...nudge,
    ...(occasion === 'uninstall' && { uninstall: true }),
  };
}

/** What other objects may be using can't go before they do, whatever its wave, so it goes with the last. */
function waveOf({ entry: { ref }, live, usedBy }: PruneCandidate, lowest: number): number {
  const isUsed = isContainer(ref) || ref.kind === 'PersistentVolumeClaim' || (isPodConfig(ref) && usedBy?.length !== 0);
  return isUsed ? lowest : optionsOf(live ?? {}).wave;
}

function highestFirst(candidates: PruneCandidate[], rankOf: (candidate: PruneCandidate) => number): PruneCandidate[][] {
  return [...Map.groupBy(candidates, rankOf)].sort(([a], [b]) => b - a).map(([, group]) => group);
}

/** Sync waves in reverse, and within each the order of `removalRank`. */
export function pruneStages(pruneCandidates: PruneCandidate[], options: PruneOptions): Stage[] {
  const siblingNamespaces = namespacesOf(allObjectsOf(options.siblings));
  const stepFor = (candidate: PruneCandidate): Step => ({
    id: candidate.id,
    ref: servedRef(candidate.entry.ref, options.discovery),
    work: workFor(candidate, options, siblingNamespaces),
  });
  const lowest = pruneCandidates.reduce((wave, { live }) => Math.min(wave, optionsOf(live ?? {}).wave), Infinity);
  return highestFirst(pruneCandidates, (candidate) => waveOf(candidate, lowest))
    .flatMap((wave) => highestFirst(wave, ({ entry }) => removalRank(entry.ref, entry.level)))
    .map((group) => ({ name: 'prune', kind: 'prune', steps: group.map(stepFor) }));
}
