import { isEqual, uniqWith } from 'es-toolkit';
import { WITHHELD, withholdMessages } from '../../model/masking/withhold.ts';
import {
  answerOf,
  type BundleState,
  type BundleTarget,
  hasEnded,
  headRevision,
  type Revision,
  type RolloutPosition,
  revisionOf,
  targetName,
  targetsOf,
} from '../../model/state/bundle-state.ts';
import type { DamageMessage } from '../../model/state/messages.ts';
import type { Report } from '../../model/state/order.ts';
import { assignTargets, reorder } from './assign.ts';
import { settingsAt } from './cluster-releases.ts';
import { advanceDetours } from './detours.ts';
import { hasReached, isAt, noteFreezes } from './gates.ts';
import { phaseOf } from './summary.ts';
import { recordActivity } from './timeline.ts';
import { noteTrackRecord, wasReadyOn } from './track-record.ts';
import { needsOrderAfterAll } from './unchanged-targets.ts';
import { advanceWaves } from './waves.ts';

/* A bundle's state machine. Each function edits a private draft, and knows nothing of AWS or HTTP. */

const REVISIONS_KEPT = 10;
/** For each revision. */
const REFRESHES_KEPT = 50;

/** Points the bundle at a new position. Waves start over, unless it is the same revision dropped again. */
export function moveHead(state: BundleState, head: RolloutPosition): void {
  if (!isAt(state.head, head)) state.waves = [];
  state.head = head;
  for (const rollout of Object.values(state.clusters)) {
    if (hasReached(rollout, head)) rollout.at = { ...head };
    if (head.removal) delete rollout.detour;
  }
}

function rollBackOnFailure(state: BundleState, target: BundleTarget, { broken, status }: Report, now: number): void {
  const { assignment, lastReadyRevision } = target;
  if (!broken || target.pin || assignment?.kind !== 'deploy') return;
  if (lastReadyRevision === null || lastReadyRevision >= assignment.revision) return;
  if (settingsAt(state, assignment.revision, target)?.onFailure !== 'rollback') return;
  target.pin = {
    kind: 'rollback',
    revision: lastReadyRevision,
    reason: `revision ${assignment.revision} failed: ${status.message}`,
    since: new Date(now).toISOString(),
    over: assignment.revision,
    automatic: true,
    counter: state.counter,
  };
}

/** Every report repeats the target's latest refresh. A new one has left a render behind. */
function foldRefresh(
  state: BundleState,
  target: BundleTarget,
  { cluster, release, refresh }: Report,
  now: number,
): void {
  const revision = revisionOf(state, refresh?.revision);
  if (!refresh || !revision || refresh.at === target.report?.refresh?.at) return;
  const entry = { at: refresh.at, cluster, release, references: refresh.references };
  revision.refreshes = uniqWith([entry, ...(revision.refreshes ?? [])], isEqual).slice(0, REFRESHES_KEPT);
  state.garbageSince ??= now;
}

export function foldReport(state: BundleState, report: Report, now: number): void {
  const target = state.slots[targetName(report)];
  if (!target) return;
  // The target has an order that this state knows nothing of, and takes none with a lower number.
  if (target.sequence > 0 && report.sequence > target.sequence) {
    state.counter = Math.max(state.counter, report.sequence);
    reorder(state, target);
  }
  const latest = target.report?.counter ?? -1;
  // A target whose state has been restored repeats its last report.
  if (target.damage ? report.counter < latest : report.counter <= latest) return;
  delete target.damage;
  foldRefresh(state, target, report, now);
  target.report = report;
  if (!answerOf(target) || target.assignment?.kind !== 'deploy') return;
  if (report.status.phase === 'Failed') target.failedAt = target.assignment.revision;
  if (report.status.phase === 'Ready') {
    target.lastReadyRevision = target.assignment.revision;
    delete target.failedAt;
  }
  rollBackOnFailure(state, target, report, now);
  if (needsOrderAfterAll(target, report.status)) reorder(state, target);
}

export function foldDamage(state: BundleState, { target: id, problem }: DamageMessage): void {
  const target = id && state.slots[targetName(id)];
  if (target) target.damage = problem;
  if (target?.assignment?.kind === 'deploy') target.failedAt = target.assignment.revision;
  if (!id && state.counter > 0) state.refusal ??= { phase: 'Failed', problems: [problem], mayPass: false };
}

function trimRevisions(state: BundleState, now: number): void {
  const limit = headRevision(state)?.outline.keepRevisions ?? REVISIONS_KEPT;
  if (state.revisions.length <= limit) return;
  const inUse = new Set([
    ...state.revisions.slice(-limit).map(({ number }) => number),
    state.head?.revision,
    ...Object.values(state.clusters).flatMap(({ at, detour }) => [at?.revision, detour?.revision]),
    ...targetsOf(state).flatMap(({ assignment, pin, lastReadyRevision }) => [
      assignment?.revision,
      pin?.revision,
      lastReadyRevision,
    ]),
  ]);
  const kept = state.revisions.filter(({ number }) => inUse.has(number));
  if (kept.length < state.revisions.length) state.garbageSince ??= now;
  state.revisions = kept;
}

/** Any order may render what is then refused or replaced, and whatever ends leaves its renders behind. */
function mayLeaveGarbage(state: BundleState): boolean {
  const hasOrdered = targetsOf(state).some(({ sequence }) => sequence > state.counter);
  return hasOrdered || state.formerTargets.length > 0 || (hasEnded(state) && state.revisions.length > 0);
}

/** A hotfix is never the bundle's revision, so its phase is that of its own clusters. */
function noteHotfixPhase(state: BundleState, revision: Revision): void {
  if (targetsOf(state).some(({ failedAt }) => failedAt === revision.number)) revision.phase = 'Failed';
  else if (Object.values(state.clusters).some((rollout) => wasReadyOn(rollout, revision))) revision.phase = 'Ready';
}

function uninstallIfExpired(state: BundleState, now: number): void {
  const { head, drop } = state;
  if (!head || head.removal || (drop?.expiresAt ?? Number.POSITIVE_INFINITY) > now) return;
  moveHead(state, { ...head, removal: { mode: 'uninstall', force: false } });
  state.refusal = null;
  const by = { principal: 'kubedrop', at: new Date(now).toISOString() };
  recordActivity(state, { ...by, verb: 'expire', revision: head.revision, message: 'it was not pushed again in time' });
}

/** Draws every consequence of an edit: waves that open, and the targets' new assignments. */
export function advanceBundle(state: BundleState, now: number): void {
  uninstallIfExpired(state, now);
  noteFreezes(state, now);
  advanceDetours(state, now);
  do assignTargets(state);
  while (advanceWaves(state, now));
  noteTrackRecord(state);
  for (const hotfix of state.revisions.filter((each) => each.hotfix)) noteHotfixPhase(state, hotfix);

  const revision = headRevision(state);
  const isPinned = targetsOf(state).some(({ pin }) => pin && !pin.automatic);
  if (revision && !state.refusal && !state.badKey && !state.head?.removal && !isPinned) {
    revision.phase = phaseOf(state);
    revision.wasReady ||= revision.phase === 'Ready';
  }
  if (hasEnded(state)) delete state.orphaned;
  trimRevisions(state, now);
  if (mayLeaveGarbage(state)) state.garbageSince ??= now;
}

/** The messages that an earlier version stored stay out of the status. Each target's next report replaces them. */
export function withholdUnmasked(state: BundleState): void {
  if (state.masked) return;
  state.masked = true;
  for (const target of targetsOf(state)) {
    target.report = withholdMessages(target.report);
    if (target.pin?.automatic) target.pin.reason = `revision ${target.pin.over} failed: ${WITHHELD}`;
  }
}
