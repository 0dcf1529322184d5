import { mapValues } from 'es-toolkit';
import { optionsOf } from '../../model/objects/annotations.ts';
import { isRunnable } from '../../model/objects/hook.ts';
import { valueAt } from '../../model/objects/json.ts';
import { CRD, groupKindOf } from '../../model/objects/manifest.ts';
import type { ReadyWhenRule, ReleaseSettings } from '../../model/settings/bundle-settings.ts';
import { type Entry, type Inventory, TOMBSTONE_MS } from '../../model/state/inventory.ts';
import type { Stage } from '../../model/state/run.ts';
import { asksToBeKept } from '../ownership/delete-guards.ts';
import { hasReadiness } from '../readiness/readiness.ts';
import { type AssessedObject, type Assessment, DRIFT_TREATMENT } from './assess.ts';
import type { DesiredHook, DesiredObject } from './desired-objects.ts';
import type { Node } from './graph.ts';
import { levelOfKind } from './levels.ts';

/** A CRD is waited for in its own stage, and is too large to read again on every probe. */
export function isProbed({ ref, manifest }: DesiredObject, readyWhen: ReadyWhenRule[]): boolean {
  return hasReadiness(manifest, readyWhen) && (groupKindOf(ref) !== CRD || readyWhen.length > 0);
}

function isGuarded({ manifest, ignore }: DesiredObject, drift: ReleaseSettings['drift']): boolean {
  const isRepaired = DRIFT_TREATMENT[drift] === 'repair';
  const { apply, ignoresDrift } = optionsOf(manifest.metadata);
  return isRepaired && ignore.length === 0 && apply === 'always' && !ignoresDrift;
}

/** Nothing has written to it since it was last seen ready. */
export function isUndisturbed({ verdict, live, entry }: AssessedObject): boolean {
  return verdict === 'unchanged' && typeof live === 'object' && live.resourceVersion === entry?.readyVersion;
}

export function expires({ ref, manifest }: DesiredObject): boolean {
  return groupKindOf(ref) === 'Job.batch' && valueAt(manifest, 'spec', 'ttlSecondsAfterFinished') != null;
}

function keepingOf({ manifest }: DesiredObject): Pick<Entry, 'keep' | 'keepOn'> {
  const occasions = (['prune', 'uninstall'] as const).filter((occasion) => asksToBeKept(manifest.metadata, occasion));
  return occasions.length === 2 ? { keep: true } : { keepOn: occasions[0] };
}

function entryFor(object: AssessedObject, level: number, { readyWhen, drift, wait, prune }: Inputs['settings']): Entry {
  const { desired, entry, verdict } = object;
  const probed = wait !== false && verdict !== 'unmanaged' && isProbed(desired, readyWhen);
  return {
    ref: desired.ref,
    level,
    receipt: object.receipt ?? entry?.receipt,
    inFlight: entry?.inFlight,
    ...(prune === false ? { keep: true } : keepingOf(desired)),
    probed: probed || undefined,
    guarded: (probed && isGuarded(desired, drift)) || undefined,
    readyVersion: isUndisturbed(object) ? entry?.readyVersion : undefined,
    readySpec: entry?.readySpec,
    unanswered: (probed && verdict === 'unchanged' && entry?.unanswered) || undefined,
    expires: expires(desired) || undefined,
    failure: verdict === 'unchanged' ? entry?.failure : undefined,
  };
}

const isOrdinary = (entry: Entry | undefined): entry is Entry =>
  entry !== undefined && !entry.hook && entry.goneAt === undefined;

interface Inputs {
  assessment: Assessment;
  /** Entries that are confirmed gone, or someone else's. */
  gone: string[];
  /** Entries that are not desired, and whose objects are there. */
  lingering: string[];
  stages: Stage[];
  hooks: DesiredHook[];
  /** These keep their own entries where a hook has the same identity. */
  ordinary: ReadonlySet<string>;
  nodeOf(object: DesiredObject): Node;
  settings: Pick<ReleaseSettings, 'readyWhen' | 'drift' | 'wait' | 'prune'>;
  now: number;
}

/** The inventory widened by everything that the plan may write. It is stored before the first write. */
export function nextInventory(inputs: Inputs): Inventory {
  const { assessment, gone, lingering, stages, hooks, ordinary, nodeOf, settings, now } = inputs;
  // Only what is desired has to get ready: a broken prune candidate would otherwise hold up its own pruning.
  const inventory = mapValues(assessment.inventory, ({ probed: _probed, ...entry }): Entry => entry);
  for (const id of gone) {
    const { ref, level, goneAt = now } = inventory[id] as Entry;
    if (now - goneAt > TOMBSTONE_MS) delete inventory[id];
    else inventory[id] = { ref, level, goneAt };
  }
  // What was created after its pruning counts again, so that a removal that has to leave it for now is not over.
  for (const id of lingering) delete inventory[id]?.goneAt;
  for (const object of assessment.objects) {
    const { desired, entry, verdict } = object;
    const level = verdict === 'write' || !entry ? nodeOf(desired).level : entry.level;
    inventory[desired.id] = entryFor(object, level, settings);
  }
  // An object that has become a hook is no longer one of the release's ordinary objects.
  for (const { id, ref } of hooks.filter(
    ({ id, hook }) => hook.tool === 'argocd' && isRunnable(hook) && !ordinary.has(id),
  )) {
    const entry = inventory[id];
    if (isOrdinary(entry)) inventory[id] = { ref, level: entry.level, hook: true };
  }
  for (const { id, ref } of stages.filter(({ kind }) => kind === 'hook').flatMap(({ steps }) => steps)) {
    if (!ordinary.has(id)) inventory[id] = { ref, level: levelOfKind(ref), hook: true };
  }
  return inventory;
}
