import { runsToCompletion } from '../../model/objects/hook.ts';
import type { LiveMetadata } from '../../model/objects/live-object.ts';
import { groupKindOf } from '../../model/objects/manifest.ts';
import { type Entry, type Inventory, livingEntries } from '../../model/state/inventory.ts';
import { type Deletion, deleteRefusalOf, type Fate } from '../ownership/delete-guards.ts';
import { isAnothersAlone, isHeldBy } from '../ownership/release-metadata.ts';
import type { AssessedObject, Assessment } from './assess.ts';
import { isPodConfig } from './dependants.ts';
import type { DesiredObject } from './desired-objects.ts';
import type { ObjectQuery } from './observation.ts';
import { isRemoval, occasionOf, type PlanInputs, type PruneCandidate } from './plan.ts';
import type { LookUp } from './snapshot.ts';
import { claimantsAmong } from './successions.ts';

/** The Namespaces that desired objects live in: deleting one would delete them. */
export function namespacesOf(objects: Iterable<DesiredObject>): Set<string> {
  return new Set([...objects].map(({ ref }) => `Namespace//${ref.namespace}`));
}

function fateOfEntry(
  { ref, receipt, goneAt, inFlight }: Entry,
  live: LiveMetadata | undefined,
  { release, installation, keep, purpose }: Pick<Deletion, 'release' | 'installation' | 'keep' | 'purpose'>,
): Fate {
  // A write that would share it or take it over may still land, and only a change of the object voids that.
  if (inFlight && live && isAnothersAlone(live, { release, installation })) return 'let-go';
  if (!live || (goneAt !== undefined && !isHeldBy(live, release))) return 'forget';
  return deleteRefusalOf({ purpose, ref, live, release, installation, uid: receipt?.uid, keep })?.fate ?? 'delete';
}

/**
 * What hooks have left on the cluster, and is not pruned. Charts often render a hook's Secret only at the install, so
 * one that leaves the render stays until the uninstall; only its Jobs and Pods go. A tombstone's was created late.
 */
function sparedHooks(
  { inventory, observation }: Omit<Assessment, 'objects'>,
  hooks: DesiredObject[],
  removal: boolean,
): string[] {
  const rendered = new Set(hooks.map(({ id }) => id));
  const isSpared = (id: string, { ref, hook }: Entry): boolean =>
    removal ? hook === true && rendered.has(id) : rendered.has(id) || (hook === true && !runsToCompletion(ref));
  return livingEntries(inventory).flatMap(([id, entry]) =>
    observation.live.has(id) && isSpared(id, entry) ? [id] : [],
  );
}

/** Splits what is not desired into what is confirmed gone or someone else's, and what has still to be dealt with. */
export function findPruneCandidates(
  assessment: Omit<Assessment, 'objects'>,
  inputs: PlanInputs,
  release: string,
): { gone: string[]; candidates: PruneCandidate[] } {
  const found = { gone: [] as string[], candidates: [] as PruneCandidate[] };
  if (inputs.prune === 'none') return found;
  const { inventory, observation } = assessment;
  const { objects, hooks } = inputs.desiredState;
  const desired = new Set([...objects.map(({ id }) => id), ...sparedHooks(assessment, hooks, isRemoval(inputs))]);
  const namespaces = namespacesOf(objects);
  const purpose = occasionOf(inputs);
  const { installation } = inputs.options;
  const keepsAll = inputs.prune === 'let-go' || inputs.settings.prune === false;

  for (const [id, entry] of Object.entries(inventory).filter(([each]) => !desired.has(each))) {
    const live = observation.live.get(id);
    const keep = keepsAll || entry.keep === true || entry.keepOn === purpose || namespaces.has(id);
    const fate = observation.unknown.has(id)
      ? 'unknown'
      : fateOfEntry(entry, live, { release, installation, keep, purpose });
    const mayBeThere = entry.goneAt === undefined || entry.inFlight || inputs.hasLateWrite;
    if (fate === 'forget') found.gone.push(id);
    else if (fate !== 'unknown' || mayBeThere) found.candidates.push({ id, entry, live, keep, fate });
  }
  return found;
}

/** What a renamed release's predecessor will prune. It waits for this release, so what is in the way goes from here. */
export function inheritedCandidates(
  inputs: PlanInputs,
  writes: AssessedObject[],
  own: Inventory,
  lookUp: LookUp,
): PruneCandidate[] {
  const release = inputs.settings.movedFrom?.name;
  if (!release || inputs.prune === 'none') return [];
  const kinds = new Set(claimantsAmong(writes).map(({ ref }) => groupKindOf(ref)));
  const listed = kinds.size > 0 && lookUp('inheritedInventory', release, release);
  const entries = livingEntries(listed || {}).filter(([id, { ref }]) => kinds.has(groupKindOf(ref)) && !own[id]);
  const objects = entries.map(([, { ref }]): ObjectQuery => ({ ref, expect: 'labelled' }));
  const observation = objects.length > 0 && lookUp('metadata', release, { release, objects });
  if (!observation) return [];
  const { candidates } = findPruneCandidates({ inventory: Object.fromEntries(entries), observation }, inputs, release);
  return candidates.map((candidate) => ({ ...candidate, inherited: true }));
}

/** Notes which pods use the ConfigMaps and Secrets that are due to be deleted. Where that fails, the applier looks. */
export function withPodUsers(candidate: PruneCandidate, lookUp: LookUp): PruneCandidate {
  const { id, entry, fate } = candidate;
  const { namespace = '' } = entry.ref;
  const users = fate === 'delete' && isPodConfig(entry.ref) && lookUp('podUsers', namespace, namespace);
  return users ? { ...candidate, usedBy: users.get(id) ?? [] } : candidate;
}
