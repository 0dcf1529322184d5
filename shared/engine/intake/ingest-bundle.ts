import { noop, once } from 'es-toolkit';
import type { Fleet } from '../../config/fleet/fleet.ts';
import type { KeyEvent } from '../../core/intake/bucket-events.ts';
import { type Choice, chooseDrop } from '../../core/intake/choose-upload.ts';
import {
  lastingRefusal,
  type RecordOutcome,
  recordAbsence,
  recordDeletion,
  recordUpload,
} from '../../core/intake/record-upload.ts';
import { selectClusters } from '../../core/rollout/select-clusters.ts';
import { bundlePrefix } from '../../model/api/bucket-keys.ts';
import type { BundleState } from '../../model/state/bundle-state.ts';
import type { ObjectHead } from '../../ports/store.ts';
import { type BundleOptions, changeBundle } from '../rollout/change-bundle.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { Workspace } from '../runtime/workspace.ts';
import { type BundleSnapshot, readBundle } from '../state/read-bundle.ts';
import { isQuarantined } from './quarantine.ts';
import type { Keys } from './read-keys.ts';
import { announcedKey, areSame, expectedKeys, fetchUpload, readKeys } from './read-keys.ts';
import type { Verdict } from './read-upload.ts';
import { evaluateUpload } from './read-upload.ts';
import { catchUpFleet } from './refresh-fleet.ts';

interface Intake extends Pick<BundleOptions, 'again' | 'planner'> {
  runtime: Runtime;
  workspace: Workspace;
  bundle: string;
  events: KeyEvent[];
  /** Of the bundle's keys, as a scheduled pass has listed them. */
  listing?: string | undefined;
  /** Nobody asked for this reading, so it leaves alone a drop that became a dead letter. */
  isRoutine?: boolean;
  /** Called in place of reading a drop that has no verdict yet. */
  defer?: (() => Promise<void>) | undefined;
}

/** One reading of the state, the fleet and the keys. */
interface Reading {
  from: BundleSnapshot;
  fleet: Fleet;
  readAt: number;
  /** No reading of this job has been recorded yet. */
  isUnrecorded: boolean;
  keys: Keys;
  /** Whether `keys` are what the bucket has. The work goes ahead meanwhile, but nothing is recorded before this is known. */
  isCurrent: Promise<boolean>;
}

const MAX_ROUNDS = 8;

class KeysChangedError extends Error {}

export function needsEvaluation(state: BundleState, choice: Choice, flags: ObjectHead | undefined): boolean {
  if (choice.kind !== 'object') return false;
  const { drop, refusal, head } = state;
  // Between an uninstall request and the deletion of its keys, only a new drop brings the bundle back.
  if (choice.fresh || head?.removal) return choice.fresh || lastingRefusal(state)?.mayPass === true;
  return (flags?.etag ?? null) !== drop?.flagsEtag || refusal?.mayPass === true;
}

function lacksVerdict(state: BundleState, keys: Keys): boolean {
  return needsEvaluation({ ...state, refusal: null }, chooseDrop(state, keys.objects, []), keys.flags);
}

/** Undefined when the keys changed under the reading. */
async function verdictOn(intake: Intake, { from, fleet, keys, readAt }: Reading): Promise<Verdict | undefined> {
  const { runtime, workspace, events } = intake;
  const state = from.value;
  const choice = chooseDrop(state, keys.objects, events);
  if (choice.kind === 'deleted') return { record: (draft) => recordDeletion(draft, events, readAt) };
  if (choice.kind === 'missing') return { record: recordAbsence };
  if (choice.kind === 'nothing' || !needsEvaluation(state, choice, keys.flags)) return { record: noop };
  const { archive, flags } =
    keys.fetched?.archive?.key === choice.key ? keys.fetched : await fetchUpload(intake, choice.key);
  if (archive?.etag !== keys.objects.find(({ key }) => key === choice.key)?.etag || !archive) return undefined;
  return evaluateUpload({ runtime, workspace, fleet, state, readAt, isNewDrop: choice.fresh }, archive, flags);
}

/** Undefined unless it found nothing new. */
async function ingestOnce(intake: Intake, reading: Reading): Promise<BundleSnapshot | undefined> {
  const { runtime, bundle, events } = intake;
  const { from, fleet, keys, isUnrecorded, isCurrent } = reading;
  const options = { from, planner: intake.planner, again: intake.again && isUnrecorded };
  if (intake.isRoutine && isQuarantined(from.value, keys.objects, keys.flags))
    return changeBundle(runtime, bundle, (draft) => selectClusters(draft, fleet), options);
  if (intake.defer && lacksVerdict(from.value, keys)) return intake.defer().then(() => from);
  const verdict = await verdictOn(intake, reading);
  if (!verdict) return undefined;
  // A deletion counts even of a drop that is not recorded yet: it voids the reading that is about to record it.
  const deletes = isUnrecorded && events.some(({ key, removed }) => removed && key.startsWith(bundlePrefix(bundle)));
  const observed = { ingestions: from.value.ingestions, objects: keys.objects, events, fleet, deletes };
  const record = (draft: BundleState): RecordOutcome => recordUpload(draft, observed, verdict.record);
  const prepare = once(async () => {
    const [isAsRead] = await Promise.all([isCurrent, verdict.store?.()]);
    if (!isAsRead) throw new KeysChangedError();
  });
  const updated = await changeBundle(runtime, bundle, record, { ...options, prepare });
  return updated.result === 'same' && (await isCurrent) ? updated : undefined;
}

/**
 * Lists the keys after it has read the state, so that a reading which finds the state unchanged is newer than the last
 * one. What an event has announced is downloaded beside the state, and taken for all that is new until the list says otherwise.
 */
async function read(intake: Intake, isFirst: boolean): Promise<Omit<Reading, 'isUnrecorded'>> {
  const { runtime, bundle, events, listing } = intake;
  const announced = isFirst ? announcedKey(bundle, events) : undefined;
  // Where this clock is behind S3's, an event would otherwise seem new at every reading.
  const now = (): number => Math.max(runtime.clock.now(), ...events.map(({ at }) => at));
  const startedAt = now();
  // A drop is judged by the policy and the clusters as they are now, although their own events may still be queued.
  const [from, known, upload] = await Promise.all([
    readBundle(runtime, bundle),
    isFirst && events.length > 0 ? runtime.fleet.refresh() : runtime.fleet.read().then(({ value }) => value),
    announced ? fetchUpload(intake, announced) : undefined,
  ]);
  const { fleetCounter } = from.value;
  const fleet = known.counter < fleetCounter ? await catchUpFleet(runtime, fleetCounter) : known;
  const expected = expectedKeys(from.value, upload);
  const readAt = expected ? startedAt : now();
  const listed = readKeys(intake, from.value, isFirst ? listing : undefined);
  const keys = expected ?? (await listed);
  // A list that fails is made again in the next round.
  return {
    from,
    fleet,
    readAt,
    keys,
    isCurrent: listed.then(
      (found) => areSame(found, keys),
      () => false,
    ),
  };
}

/**
 * Brings a bundle's state in line with its keys and the fleet. It reads again after every change that it records:
 * of quick drops A, B and A, the last one's event may have been handled before B was recorded.
 */
export async function ingestBundle(intake: Intake): Promise<BundleSnapshot> {
  for (let round = 0, isUnrecorded = true; round < MAX_ROUNDS; round++) {
    try {
      const settled = await ingestOnce(intake, { ...(await read(intake, round === 0)), isUnrecorded });
      if (settled) return settled;
      isUnrecorded = false;
    } catch (error) {
      if (!(error instanceof KeysChangedError)) throw error;
    }
  }
  throw new Error(`The keys of bundle ${intake.bundle} kept changing while they were read`);
}
