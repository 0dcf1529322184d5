import { optionsOf } from '../../model/objects/annotations.ts';
import type { Discovery } from '../../model/objects/live-object.ts';
import { groupKindOf, idOf } from '../../model/objects/manifest.ts';
import type { Inventory } from '../../model/state/inventory.ts';
import { appliedFields, isAnothersAlone } from '../ownership/release-metadata.ts';
import {
  type AssessedObject,
  type Assessment,
  type AssessmentOptions,
  assess,
  type Drift,
  type ObservedObject,
} from './assess.ts';
import type { DesiredState } from './desired-objects.ts';
import type { ObjectQuery } from './observation.ts';
import type { PlanInputs } from './plan.ts';
import type { LookUp } from './snapshot.ts';

const DELETED: Drift = { change: 'deleted', fields: [], manager: null, at: null };

/** An entry of a kind that was unknown when it was listed loses its guessed namespace once the kind's scope is known. */
function withKnownScopes(inventory: Inventory, { kinds }: Discovery): Inventory {
  const entries = Object.entries(inventory).map(([id, entry]) => {
    if (!entry.ref.namespace || kinds.get(groupKindOf(entry.ref))?.namespaced !== false) return [id, entry];
    const { namespace: _guessed, ...ref } = entry.ref;
    return [idOf(ref), { ...entry, ref }];
  });
  return Object.fromEntries(entries);
}

function queriesFor({ objects }: DesiredState, inventory: Inventory): ObjectQuery[] {
  const queries = new Map<string, ObjectQuery>();
  for (const [id, { ref, goneAt }] of Object.entries(inventory)) {
    queries.set(id, { ref, expect: goneAt === undefined ? 'labelled' : 'tombstone' });
  }
  for (const { id, ref } of objects) {
    const entry = inventory[id];
    // A Job that its TTL removed would otherwise be asked for by name in every reconcile.
    const expect = entry?.expires && entry.receipt ? 'tombstone' : 'labelled';
    queries.set(id, { ref, expect: entry ? expect : 'new' });
  }
  return [...queries.values()];
}

/** A run that was held up has taken it by `movedFrom`. That is nobody's edit, so no setting for drift leaves it alone. */
function isTakenOver({ entry, live }: ObservedObject, options: AssessmentOptions): boolean {
  if (typeof live !== 'object' || live.uid !== entry?.receipt?.uid) return false;
  return !appliedFields(live, options.release) && isAnothersAlone(live, options);
}

function settle(observed: ObservedObject, options: AssessmentOptions, lookUp: LookUp): AssessedObject {
  const finding = assess(observed, options);
  if (finding === 'outdated') return { ...observed, verdict: 'write' };
  if (finding !== 'deleted' && finding !== 'suspect') return { ...observed, verdict: finding };
  const isTaken = isTakenOver(observed, options);
  const repair = options.drift === 'repair' || isTaken ? 'write' : 'unchanged';
  const ignoresDrift = !options.deploying && optionsOf(observed.desired.manifest.metadata).ignoresDrift;
  if (!isTaken && (options.drift === 'ignore' || ignoresDrift)) return { ...observed, verdict: 'unchanged' };
  if (finding === 'deleted') return { ...observed, verdict: repair, drift: DELETED };

  const verification = lookUp('drift', observed.desired.id, observed);
  switch (verification?.state) {
    case 'intact':
      return { ...observed, verdict: 'unchanged', receipt: verification.receipt };
    case 'drifted':
      return { ...observed, verdict: repair, drift: verification.drift };
    case 'disowned':
      return { ...observed, verdict: repair };
    case 'evident':
      return settle({ ...observed, live: verification.live }, options, lookUp);
    default:
      return { ...observed, verdict: options.insist ? repair : 'unchanged' };
  }
}

/** Which of the desired objects need a write. Undefined until their metadata has been read. */
export function assessObjects(inputs: PlanInputs, lookUp: LookUp): Assessment | undefined {
  const { desiredState, options } = inputs;
  const { release } = options;
  const inventory = withKnownScopes(inputs.inventory, inputs.discovery);
  const observation = lookUp('metadata', release, { release, objects: queriesFor(desiredState, inventory) });
  if (!observation) return undefined;
  const objects = desiredState.objects.map((desired) => {
    const live = observation.unknown.has(desired.id) ? 'unknown' : observation.live.get(desired.id);
    return settle({ desired, entry: inventory[desired.id], live }, options, lookUp);
  });
  return { objects, observation, inventory };
}
