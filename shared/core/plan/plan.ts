import type { DeleteOccasion } from '../../model/objects/annotations.ts';
import type { Discovery, LiveMetadata } from '../../model/objects/live-object.ts';
import type { Problem } from '../../model/problems/problem.ts';
import type { ReleaseSettings } from '../../model/settings/bundle-settings.ts';
import type { Entry, Inventory } from '../../model/state/inventory.ts';
import type { Stage } from '../../model/state/run.ts';
import type { HookProgress } from '../../model/state/target.ts';
import type { Fate } from '../ownership/delete-guards.ts';
import type { Assessment, AssessmentOptions } from './assess.ts';
import type { DesiredObject, DesiredState } from './desired-objects.ts';

/** An object to write, and those that have to be pruned or changed before it can be. */
export interface Succession {
  successor: DesiredObject;
  predecessors: string[];
  /** Why the successor would be refused in any case. Its predecessors then stay. */
  refusal?: string;
}

/** All that a run is to do, as data. */
export interface Plan {
  assessment: Assessment;
  stages: Stage[];
  inventory: Inventory;
  pruneCandidates: PruneCandidate[];
  /** Prune candidates that stay for now, and why. */
  held: Problem[];
  /** Prune candidates that pods still use. They get another look once the revision is ready. */
  inUse: Problem[];
  successions: Succession[];
}

/** What pods still use is no work until they have gone, and neither is what only a failure would start. */
export function hasSteps({ stages }: Plan, ...kinds: string[]): boolean {
  const due = stages.filter(({ steps, deferred, timing }) => steps.length > 0 && !deferred && timing !== 'fail');
  return due.some(({ kind }) => kinds.length === 0 || kinds.includes(kind));
}

/** An inventory entry that the release no longer wants, and that may still be on the cluster. */
export interface PruneCandidate {
  id: string;
  entry: Entry;
  /** Absent when its kind can't be read. */
  live: LiveMetadata | undefined;
  keep: boolean;
  fate: Exclude<Fate, 'forget'> | 'unknown';
  /** For a ConfigMap or Secret, the pods that use it. Absent where that is not known. */
  usedBy?: string[];
  /** It is listed by the release that this one was renamed from. */
  inherited?: true;
}

/** What is known before the cluster is read. */
export interface PlanInputs {
  discovery: Discovery;
  desiredState: DesiredState;
  inventory: Inventory;
  settings: Pick<ReleaseSettings, 'namespace' | 'readyWhen' | 'pruneAfter' | 'movedFrom' | 'drift' | 'wait' | 'prune'>;
  options: AssessmentOptions;
  /** Null for a removal that runs no hook. */
  hooks: HookProgress | null;
  /** `none` is for a provisional render, which says nothing of what is no longer desired. */
  prune: 'delete' | 'let-go' | 'none';
  /** The release is removed because another takes its place. */
  hasHeir?: boolean;
  /** A write may have landed since the last plan, and have created what had been pruned. */
  hasLateWrite?: boolean;
  now: number;
}

export function isRemoval({ hooks }: PlanInputs): boolean {
  return hooks === null || hooks.event === 'delete';
}

/** What a renamed release leaves behind has only left the release. */
export function occasionOf(inputs: PlanInputs): DeleteOccasion {
  return isRemoval(inputs) && !inputs.hasHeir ? 'uninstall' : 'prune';
}
