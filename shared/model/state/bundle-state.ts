import * as z from 'zod/mini';
import { activitySchema, actorSchema, claimsSchema } from '../api/origin.ts';
import { holdSchema, hotfixSchema, phaseSchema, refreshEntrySchema, versionChangeSchema } from '../api/status.ts';
import { problemSchema } from '../problems/problem.ts';
import { bundleSettingsSchema } from '../settings/bundle-settings.ts';
import { freezeWindowSchema, gatesSchema } from '../settings/gates.ts';
import { versionedSchema } from './format.ts';
import {
  type Report,
  reportSchema,
  reservationSchema,
  sourceSchema,
  type TargetId,
  targetIdSchema,
  unchangedSchema,
} from './order.ts';
import { lastCovering } from './scope.ts';

/** A write to one of a bundle's keys. */
const writeSchema = z.object({
  key: z.string(),
  /** Null for a deletion. */
  etag: z.nullable(z.string()),
  /** An event from before this is about another write. */
  notBefore: z.number(),
  claims: claimsSchema,
  /** Absent until its event has come. */
  by: z.optional(actorSchema),
});
export type Write = z.infer<typeof writeSchema>;

const keyEventSchema = z.object({
  key: z.string(),
  removed: z.boolean(),
  at: z.number(),
  etag: z.optional(z.string()),
  principal: z.optional(z.string()),
});

const revisionSchema = z.object({
  number: z.number(),
  /** Of its files, flags and remote sources. Dropping the same again makes no new revision. */
  digest: z.string(),
  /** Of all that goes into a release, for each one that reads nothing from outside the bundle. */
  releaseDigests: z.optional(z.record(z.string(), z.string())),
  source: sourceSchema,
  outline: bundleSettingsSchema,
  warnings: z.array(problemSchema),
  createdAt: z.number(),
  etag: z.string(),
  flagsEtag: z.nullable(z.string()),
  phase: phaseSchema,
  wasReady: z.boolean(),
  /** What made it. Absent from the revisions of versions that recorded nobody. */
  writes: z.optional(z.array(writeSchema)),
  /** The requests about it, newest first. */
  activities: z.optional(z.array(activitySchema)),
  /** Newest first. */
  refreshes: z.optional(z.array(refreshEntrySchema)),
  /** It was made for some clusters from the revision that they ran, and is never the bundle's latest. */
  hotfix: z.optional(hotfixSchema),
});
export type Revision = z.infer<typeof revisionSchema>;

/** How a bundle ends: uninstalled, left running without its marks, or left exactly as it is. */
const removalSchema = z.object({ mode: z.enum(['uninstall', 'abandon', 'detach']), force: z.boolean() });
export type Removal = z.infer<typeof removalSchema>;

/** Where a bundle stands, or one cluster of it. Waves move clusters from an older position to the bundle's. */
const rolloutPositionSchema = z.object({
  revision: z.number(),
  /** Grows with every accepted drop, also of the same content. */
  epoch: z.number(),
  removal: z.nullable(removalSchema),
});
export type RolloutPosition = z.infer<typeof rolloutPositionSchema>;

/** What a gate is asked to let through. */
const destinationSchema = z.object({ revision: z.number(), removal: z.optional(removalSchema.shape.mode) });
export type Destination = z.infer<typeof destinationSchema>;

const clusterRolloutSchema = z.object({
  /** The version of its cluster file. */
  version: z.string(),
  /** Counts from 0. Null for a cluster that the bundle no longer selects. */
  wave: z.nullable(z.number()),
  /** Null until its wave first reaches it. */
  at: z.nullable(rolloutPositionSchema),
  /** These two are kept while a revision's settings differ by cluster. `matches` lists their selectors that match. */
  labels: z.optional(z.record(z.string(), z.string())),
  matches: z.optional(z.array(z.string())),
  gates: z.optional(gatesSchema),
  /** The gates that have been opened for it, until it has passed them. */
  clearance: z.optional(
    z.extend(destinationSchema, { approved: z.optional(z.literal(true)), freezeBroken: z.optional(z.literal(true)) }),
  ),
  /** A promotion or a hotfix that waits at its gates. */
  detour: z.optional(z.object({ kind: z.enum(['promotion', 'hotfix']), revision: z.number() })),
  /** The latest revision no longer selects it, and that change has yet to pass its gates. */
  leaving: z.optional(z.literal(true)),
  /** The `onDeselect` that has passed its gates. */
  onDeselect: z.optional(bundleSettingsSchema.shape.onDeselect),
  /** The revisions that it has run, or that a cluster behind the same gates had run when it joined. */
  cleared: z.optional(z.array(z.number())),
  /** The revisions at which all its targets were ready. */
  ready: z.optional(z.array(z.number())),
});
export type ClusterRollout = z.infer<typeof clusterRolloutSchema>;

export const waveProgressSchema = z.object({
  approved: z.optional(z.literal(true)),
  /** Its turn has come, approval and all. */
  opened: z.optional(z.literal(true)),
  /** Since when all of it has been ready. */
  readySince: z.optional(z.number()),
  /** The soak's time is up, and its targets have been told to look at their health once more. */
  soaked: z.optional(z.literal(true)),
  /** It has been ready and has soaked, so a cluster that joins it need not wait. */
  passed: z.optional(z.literal(true)),
});
export type WaveProgress = z.infer<typeof waveProgressSchema>;

/** What a target has been told to do, in short. Its order is spelled out from this and the revision. */
const assignmentSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('deploy'), revision: z.number(), stamp: z.string(), rollback: z.boolean() }),
  z.object({
    kind: z.literal('remove'),
    revision: z.number(),
    force: z.boolean(),
    keep: z.boolean(),
    whole: z.boolean(),
  }),
  z.object({ kind: z.enum(['suspend', 'detach']), revision: z.number() }),
]);
export type Assignment = z.infer<typeof assignmentSchema>;

const rollbackHoldSchema = z.extend(holdSchema, {
  /** The bundle's revision when it was rolled back. The pin holds until a later one reaches the cluster. */
  over: z.number(),
  automatic: z.boolean(),
  /** The rollback named no cluster, so it also holds for one that joins later. */
  everywhere: z.optional(z.boolean()),
  /** It named no release either, so it also holds for one that only such a cluster has. */
  everyRelease: z.optional(z.boolean()),
  /** Of the state that made it. A suspension that came later stops the rollback too. */
  counter: z.number(),
});

/** A target as its bundle knows it: what it was told, and what it last reported. */
export const bundleTargetSchema = z.extend(targetIdSchema, {
  assignment: z.nullable(assignmentSchema),
  /** Its order for as long as it has no assignment. */
  reservation: z.optional(reservationSchema),
  sequence: z.number(),
  /** The order with this sequence applies every object again. */
  fullAt: z.optional(z.number()),
  /** The order with this sequence reads the references again. */
  refreshAt: z.optional(z.number()),
  /** The order with this sequence ends a hold. */
  resumeAt: z.optional(z.number()),
  /** The order with this sequence takes changed references past the gates. */
  rotationAt: z.optional(z.number()),
  /** The revisions that it got no order for, since they left its release as it was. */
  unchanged: z.optional(unchangedSchema),
  report: z.nullable(reportSchema),
  /** The latest deployment that it has applied in full, or failed at. A lost target is rebuilt from this. */
  carriedOut: z.optional(
    z.object({ revision: z.number(), cause: z.string(), hookFailed: z.optional(z.literal(true)) }),
  ),
  /** The latest revision at which it was ready. */
  lastReadyRevision: z.nullable(z.number()),
  /** The revision at which it has failed. It halts its wave until it is ready, also while it is tried again. */
  failedAt: z.optional(z.number()),
  pin: z.nullable(rollbackHoldSchema),
  /** The target's state can't be read, so nothing that it has reported counts until it reports again. */
  damage: z.optional(problemSchema),
});
export type BundleTarget = z.infer<typeof bundleTargetSchema>;

const suspensionSchema = z.extend(z.partial(targetIdSchema), {
  reason: z.string(),
  since: z.string(),
  counter: z.number(),
});
export type Suspension = z.infer<typeof suspensionSchema>;

/** The dropped object that counts, as last read. */
const dropSchema = z.object({
  key: z.string(),
  etag: z.string(),
  flagsEtag: z.nullable(z.string()),
  dropId: z.nullable(z.string()),
  /** When the reading began. An event from after that is a new drop, even of the same bytes. */
  readAt: z.number(),
  /** The key is gone, and no event said so. */
  missing: z.boolean(),
  deleted: z.boolean(),
  expiresAt: z.optional(z.number()),
});
export type Drop = z.infer<typeof dropSchema>;

/** The latest drop that was accepted. The head revision has the remote sources that it was resolved to. */
const resolutionSchema = z.extend(z.pick(dropSchema, { etag: true, dropId: true }), {
  changes: z.array(versionChangeSchema),
});
export type Resolution = z.infer<typeof resolutionSchema>;

const refusalSchema = z.object({
  phase: z.enum(['Failed', 'Blocked']),
  problems: z.array(problemSchema),
  /** The cause lies outside the drop, so it is worth judging again. */
  mayPass: z.boolean(),
  /** When a reading that became a dead letter was last tried again, and how often it has been. */
  retriedAt: z.optional(z.number()),
  retries: z.optional(z.number()),
});
export type Refusal = z.infer<typeof refusalSchema>;

export const bundleStateSchema = z.extend(versionedSchema, {
  bundle: z.string(),
  /** Grows whenever a reading of the drop bucket is recorded. */
  ingestions: z.number(),
  drop: z.nullable(dropSchema),
  resolution: z.optional(resolutionSchema),
  /** The version of each of the bundle's keys that has been seen. One that has lost to a newer never revives. */
  seen: z.record(z.string(), z.string()),
  latestEvents: z.optional(z.record(z.string(), keyEventSchema)),
  refusal: z.nullable(refusalSchema),
  /** The latest upload under this name, when it has no extension that a bundle can have. */
  badKey: z.nullable(z.object({ key: z.string(), etag: z.string() })),
  /** Oldest first. */
  revisions: z.array(revisionSchema),
  head: z.nullable(rolloutPositionSchema),
  waves: z.array(waveProgressSchema),
  /** The counter of the fleet that `clusters` was selected from. */
  fleetCounter: z.number(),
  clusters: z.record(z.string(), clusterRolloutSchema),
  /** The policy's freezes for this bundle, and for each one that is in force when it ends. */
  freezes: z.optional(z.array(freezeWindowSchema)),
  frozenUntil: z.optional(z.array(z.nullable(z.number()))),
  /** Its targets, by `targetName`. */
  slots: z.record(z.string(), bundleTargetSchema),
  suspensions: z.array(suspensionSchema),
  /** The parts that `uninstall --keep` has left running while the rest of the bundle goes on. */
  orphaned: z.optional(z.array(z.partial(targetIdSchema))),
  /** The latest requests that were carried out, by id. */
  requests: z.array(
    z.object({ id: z.string(), sequence: z.number(), message: z.string(), revision: z.optional(z.number()) }),
  ),
  /** Since when stored renders and sources may have been left unreferenced. */
  garbageSince: z.nullable(z.number()),
  /** Targets that it no longer has and that may still run its renders: on a detached cluster, or for another bundle. */
  formerTargets: z.array(targetIdSchema),
  /** Former targets that use nothing of it. Their state expires with this one. */
  retiredTargets: z.optional(z.array(targetIdSchema)),
  /** This state was lost and has been rebuilt since the last drop. */
  rebuilt: z.optional(
    z.object({
      message: z.string(),
      /** Nothing says that the clusters are meant to run what is in the drop bucket. */
      unconfirmed: z.optional(z.enum(['unread', 'read'])),
    }),
  ),
  /** Absent from the documents of versions that masked only some messages. */
  masked: z.optional(z.literal(true)),
});
export type BundleState = z.infer<typeof bundleStateSchema>;

/** `cluster/release`. */
export const targetName = ({ cluster, release }: TargetId): string => `${cluster}/${release}`;

export const targetsOf = ({ slots }: BundleState): BundleTarget[] => Object.values(slots);

export function revisionOf({ revisions }: BundleState, number: number | undefined): Revision | undefined {
  return revisions.find((revision) => revision.number === number);
}

export function headRevision(state: BundleState): Revision | undefined {
  return revisionOf(state, state.head?.revision);
}

export function nextRevisionNumber({ head, revisions }: BundleState): number {
  return Math.max(head?.revision ?? 0, revisions.at(-1)?.number ?? 0) + 1;
}

/** It is uninstalled, and no target has anything left to do for it. */
export function hasEnded({ head, slots }: BundleState): boolean {
  return Boolean(head?.removal) && Object.keys(slots).length === 0;
}

export function clusterRolloutOf({ clusters }: BundleState, cluster: string): ClusterRollout | undefined {
  return Object.hasOwn(clusters, cluster) ? clusters[cluster] : undefined;
}

export function suspensionOf({ suspensions }: BundleState, target: TargetId): Suspension | undefined {
  return lastCovering(suspensions, target);
}

export function isOrphaned({ orphaned }: BundleState, target: TargetId): boolean {
  return orphaned !== undefined && lastCovering(orphaned, target) !== undefined;
}

/** The target's report, if it answers its latest assignment. */
export function answerOf({ report, sequence, reservation, damage }: BundleTarget): Report | undefined {
  return report?.sequence === sequence && !reservation && !damage ? report : undefined;
}

/** Whether the target is known to have its latest order, a reservation included. */
export function hasAnswered({ report, sequence }: BundleTarget): boolean {
  return report?.sequence === sequence;
}
