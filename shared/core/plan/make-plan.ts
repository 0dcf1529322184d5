import { uniq } from 'es-toolkit';
import { idOf, type ObjectRef } from '../../model/objects/manifest.ts';
import { livingEntries } from '../../model/state/inventory.ts';
import { otherHolders } from '../ownership/release-metadata.ts';
import { applySteps, type LevelledStep, type SiblingObjects } from './apply-stages.ts';
import { type Assessment, writesIn } from './assess.ts';
import { assessObjects } from './assess-objects.ts';
import { inUseBy } from './dependants.ts';
import { dependencyGraph } from './graph.ts';
import { hookStages } from './hook-stages.ts';
import { levelOfKind } from './levels.ts';
import { nextInventory } from './next-inventory.ts';
import { isRemoval, occasionOf, type Plan, type PlanInputs } from './plan.ts';
import { findPruneCandidates, inheritedCandidates, withPodUsers } from './prune-candidates.ts';
import { holdForSiblings, notPruned, schedulePruning } from './prune-schedule.ts';
import { successorReleaseOf } from './prune-stages.ts';
import { type LookUp, openSnapshot, type Read, type Snapshot } from './snapshot.ts';
import { orderStages } from './stage-order.ts';
import { findSuccessions } from './successions.ts';

/** Creates the release's namespace, where something may have to be created and nothing shows that the namespace is there. */
function namespaceSteps(inputs: PlanInputs, { objects, observation }: Assessment, lookUp: LookUp): LevelledStep[] {
  const ref: ObjectRef = { apiVersion: 'v1', kind: 'Namespace', name: inputs.settings.namespace };
  const id = idOf(ref);
  const creates =
    inputs.desiredState.hooks.length > 0 ||
    objects.some(({ verdict, live }) => verdict === 'write' && typeof live !== 'object');
  const isInUse = [...observation.live.values()].some(({ namespace }) => namespace === ref.name);
  if (!creates || isInUse || isRemoval(inputs) || objects.some(({ desired }) => desired.id === id)) return [];
  // An identity that may not read its namespace may not create it either.
  if (lookUp('namespace', ref.name, ref) !== 'absent') return [];
  return [{ id, ref, level: levelOfKind(ref), work: { action: 'create-namespace' } }];
}

/** In a removal nothing is desired, so the ordinary objects are those that have yet to be pruned. */
function ordinaryIds(inputs: PlanInputs, { objects, inventory }: Assessment): Set<string> {
  if (!isRemoval(inputs)) return new Set(objects.map(({ desired }) => desired.id));
  return new Set(livingEntries(inventory).flatMap(([id, { hook }]) => (hook ? [] : [id])));
}

/**
 * The plan, or the reads that the snapshot lacks for it. These can be made side by side, and the planner is then asked
 * again. A push, a diff and a drift check all come here. When nothing has changed, one round of reads is enough.
 */
export function makePlan(inputs: PlanInputs, snapshot: Snapshot): Plan | Read[] {
  const { discovery, desiredState, settings, options, now } = inputs;
  const { release } = options;
  const { lookUp, missing } = openSnapshot(snapshot);

  // What has to be written: what differs from the cluster, and what a hook is about to write over.
  const assessment = assessObjects(inputs, lookUp);
  if (!assessment || missing.size > 0) return [...missing.values()];
  const ordinary = ordinaryIds(inputs, assessment);
  const surroundings = { release, observation: assessment.observation, ordinary };
  const hooks = hookStages(desiredState.hooks, inputs.hooks, surroundings);
  const hooked = new Set(
    [...hooks.pre, ...hooks.sync, ...hooks.post].flatMap(({ steps }) => steps.map(({ id }) => id)),
  );
  for (const object of assessment.objects) {
    if (object.verdict === 'unchanged' && hooked.has(object.desired.id)) object.verdict = 'write';
  }
  const writes = writesIn(assessment);

  // What may be pruned, and whether pods or the revision's other releases still need it.
  const inherited = inheritedCandidates(inputs, writes, assessment.inventory, lookUp);
  if (missing.size > 0) return [...missing.values()];
  const { gone, candidates: own } = findPruneCandidates(assessment, inputs, release);
  const candidates = [...own, ...inherited].map((candidate) => withPodUsers(candidate, lookUp));
  const holders = writes.flatMap(({ live }) => (typeof live === 'object' ? otherHolders(live, release) : []));
  const query = { objects: candidates.map(({ id }) => id), releases: uniq(holders) };
  const rendered = holders.length + candidates.length > 0 ? lookUp('siblings', release, query) : undefined;
  const namespace = namespaceSteps(inputs, assessment, lookUp);
  if (missing.size > 0) return [...missing.values()];
  const siblings: SiblingObjects = rendered ?? new Map();
  const { free, held } = holdForSiblings(candidates, rendered, options.insist);
  const due = free.filter(({ id }) => ordinary.has(id) || !hooked.has(id));

  // Which writes need a node port, an address or a host that another object has yet to give up.
  const deletes = due.filter((each) => each.fate === 'delete' && !successorReleaseOf(each, siblings));
  const successions = findSuccessions(writes, deletes, release, lookUp);
  if (missing.size > 0) return [...missing.values()];

  const nodeOf = dependencyGraph(desiredState.objects, discovery);
  const takeover = { ...options, movedFrom: settings.movedFrom?.name ?? null };
  const steps = [...namespace, ...applySteps(writes, nodeOf, takeover, siblings)];
  const pruneOptions = { siblings, discovery, removal: isRemoval(inputs), occasion: occasionOf(inputs) };
  const schedule = schedulePruning(due, successions, pruneOptions);
  const stages = orderStages(
    { steps, objects: assessment.objects, nodeOf, hooks, successions, schedule },
    inputs,
    pruneOptions,
  );
  const lingering = own.flatMap(({ id, live }) => (live ? id : []));
  return {
    assessment,
    stages,
    pruneCandidates: [...schedule.early, ...schedule.regular, ...schedule.deferred],
    inventory: nextInventory({
      assessment,
      gone,
      lingering,
      stages,
      hooks: desiredState.hooks,
      ordinary,
      nodeOf,
      settings,
      now,
    }),
    held: [...held, ...schedule.held],
    inUse: schedule.deferred.map((each) => notPruned(each, inUseBy(each.usedBy ?? []).why)),
    successions,
  };
}
