import { isEqual, uniqBy } from 'es-toolkit';
import {
  type Assignment,
  answerOf,
  type BundleState,
  type BundleTarget,
  type ClusterRollout,
  clusterRolloutOf,
  hasAnswered,
  headRevision,
  isOrphaned,
  type Removal,
  suspensionOf,
  targetName,
  targetsOf,
} from '../../model/state/bundle-state.ts';
import type { TargetId } from '../../model/state/order.ts';
import { noteCarriedOut } from './carried-out.ts';
import { isEnabledAt, releasesAt, settingsAt } from './cluster-releases.ts';
import { isGated } from './gates.ts';
import { reservationFor } from './reservations.ts';
import { findUnchanged, keepAnswer } from './unchanged-targets.ts';

function ending(revision: number, { mode, force }: Removal): Assignment {
  if (mode === 'detach') return { kind: 'detach', revision };
  return { kind: 'remove', revision, force, keep: mode === 'abandon', whole: true };
}

function atRevision(
  state: BundleState,
  target: BundleTarget,
  revision: number,
  stamp: string,
  rollback: boolean,
): Assignment {
  const settings = settingsAt(state, revision, target);
  if (settings?.enabled) return { kind: 'deploy', revision, stamp, rollback };
  // The revision that disables a release may be the first to say `prune: false`.
  return { kind: 'remove', revision, force: false, keep: settings?.prune === false, whole: false };
}

function unsuspended(
  state: BundleState,
  target: BundleTarget,
  { at, wave, version, onDeselect = headRevision(state)?.outline.onDeselect }: ClusterRollout,
  was: number,
): Assignment | null {
  if (wave === null) {
    const mode = onDeselect === 'uninstall' ? 'uninstall' : 'detach';
    return ending(was, { mode, force: false });
  }
  if (target.pin)
    return atRevision(
      state,
      target,
      target.pin.revision,
      `rollback.${target.pin.counter}.${version}`,
      target.pin.kind === 'rollback',
    );
  if (!at) return null;
  return at.removal
    ? ending(at.revision, at.removal)
    : atRevision(state, target, at.revision, `${at.epoch}.${version}`, false);
}

/** It waits for no wave and no suspension: it changes nothing that runs, and is the way out when something is wrong. */
function orphaning(target: BundleTarget): Assignment | null {
  const { assignment } = target;
  if (!assignment || answerOf(target)?.status.phase === 'Removed') return assignment;
  return ending(assignment.revision, { mode: 'abandon', force: false });
}

/** What a target should be doing now. Null while its wave has yet to reach it for the first time. */
function assignmentFor(state: BundleState, target: BundleTarget): Assignment | null {
  const was = target.assignment?.revision ?? 0;
  const rollout = clusterRolloutOf(state, target.cluster);
  if (!rollout) return target.assignment && { kind: 'detach', revision: was };
  if (isOrphaned(state, target)) return orphaning(target);
  const suspension = suspensionOf(state, target);
  const rolledBackSince = target.pin?.kind === 'rollback' && suspension && target.pin.counter > suspension.counter;
  const desired = unsuspended(state, target, rollout, was);
  // What has gone needs no suspending, and must not claim its release's name again.
  const isOver = target.assignment?.kind === 'detach' || answerOf(target)?.status.phase === 'Removed';
  if (suspension && !rolledBackSince)
    return isOver || !target.assignment ? target.assignment : { kind: 'suspend', revision: was };
  return desired?.kind !== 'deploy' && (isOver || !target.assignment) ? keepEnding(target, desired) : desired;
}

/** An ending that is done, or that has nothing to end, is not ordered again. A detached release can still be removed. */
function keepEnding({ assignment }: BundleTarget, desired: Assignment | null): Assignment | null {
  return assignment?.kind === 'detach' && desired?.kind === 'remove' ? desired : assignment;
}

export function ensureTarget(state: BundleState, { cluster, release }: TargetId): BundleTarget {
  const key = targetName({ cluster, release });
  state.slots[key] ??= {
    cluster,
    release,
    assignment: null,
    sequence: 0,
    report: null,
    lastReadyRevision: null,
    pin: null,
  };
  return state.slots[key];
}

/** The target is ordered anew. Its order's sequence is the counter that this state is about to get. */
export function reorder(state: BundleState, target: BundleTarget): void {
  target.sequence = state.counter + 1;
}

function isWanted(state: BundleState, target: BundleTarget): boolean {
  const rollout = clusterRolloutOf(state, target.cluster);
  if (!rollout || rollout.wave === null) return false;
  const positions = [rollout.at, state.head].filter((position) => position && !position.removal);
  return target.pin !== null || positions.some((position) => isEnabledAt(state, position?.revision, target));
}

/** A cluster that the bundle no longer selects stays in the status for as long as the release runs there. */
function isRetirable(state: BundleState, target: BundleTarget): boolean {
  if (isWanted(state, target)) return false;
  if (!target.assignment) return !target.reservation || hasAnswered(target);
  const leftRunning = target.assignment.kind === 'detach' && clusterRolloutOf(state, target.cluster) !== undefined;
  return answerOf(target)?.finished === true && !leftRunning;
}

type ReleasePin = { release: string; pin: NonNullable<BundleTarget['pin']> };

function inheritOn(state: BundleState, cluster: string, at: number, pins: ReleasePin[], isServed: boolean): void {
  const revisions = new Set([at, ...(isServed ? [] : pins.map(({ pin }) => pin.revision))]);
  for (const { name } of [...revisions].flatMap((revision) => releasesAt(state, revision, cluster))) {
    const target = { cluster, release: name };
    if ((isServed && state.slots[targetName(target)]) || isOrphaned(state, target)) continue;
    const held = pins.findLast(({ release }) => release === name) ?? pins.find(({ pin }) => pin.everyRelease);
    if (held) ensureTarget(state, target).pin = { ...held.pin };
  }
}

/**
 * A target that is new to the bundle must not get a revision that all the others were rolled back from. It is new
 * because its cluster has joined, or has got the labels that enable the release.
 */
function inheritPins(state: BundleState): void {
  const targets = targetsOf(state);
  const all = targets.flatMap(({ release, pin }) => (pin?.everywhere ? { release, pin } : []));
  const pinned = uniqBy(all, ({ release, pin }) => `${release} ${pin.counter}`);
  if (pinned.length === 0) return;
  const served = new Set(targets.filter(({ assignment }) => assignment).map(({ cluster }) => cluster));
  for (const [cluster, rollout] of Object.entries(state.clusters)) {
    const { at, wave, cleared } = rollout;
    if (wave === null || !at || at.removal) continue;
    const mayRun = (revision: number): boolean => !isGated(state, rollout) || cleared?.includes(revision) === true;
    const pins = pinned.filter(
      ({ pin }) => pin.revision <= at.revision && at.revision <= pin.over && mayRun(pin.revision),
    );
    inheritOn(state, cluster, at.revision, pins, served.has(cluster));
  }
}

function retire(state: BundleState, targets: BundleTarget[]): void {
  for (const target of targets) delete state.slots[targetName(target)];
  const former = targets.flatMap(({ cluster, release, assignment }) => (assignment ? { cluster, release } : []));
  if (former.length > 0) state.formerTargets = uniqBy([...state.formerTargets, ...former], targetName);
}

function reassign(state: BundleState): void {
  targetsOf(state).forEach(noteCarriedOut);
  const moves = targetsOf(state)
    .map((target) => ({ target, assignment: assignmentFor(state, target) }))
    .filter(({ target, assignment }) => !isEqual(assignment, target.assignment));
  const unchanged = findUnchanged(state, moves);
  for (const { target, assignment } of moves) {
    target.assignment = assignment;
    if (unchanged.has(target)) keepAnswer(state, target);
    else reorder(state, target);
  }
}

/** Gives each cluster a target for each of its releases, and each target its assignment. */
export function assignTargets(state: BundleState): void {
  inheritPins(state);
  for (const [cluster, { at, wave }] of Object.entries(state.clusters)) {
    const positions = wave === null ? [] : [at, state.head].filter((position) => position && !position.removal);
    const releases = positions.flatMap((position) => releasesAt(state, position?.revision, cluster));
    for (const { name } of releases) ensureTarget(state, { cluster, release: name });
  }
  reassign(state);
  for (const target of targetsOf(state)) {
    const reservation = reservationFor(state, target);
    if (reservation?.kind !== target.reservation?.kind) {
      if (reservation) target.assignment = null;
      target.reservation = reservation;
      reorder(state, target);
    }
  }
  retire(
    state,
    targetsOf(state).filter((target) => isRetirable(state, target)),
  );
}
