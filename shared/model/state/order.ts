import * as z from 'zod/mini';
import { targetStatusSchema } from '../api/status.ts';
import { releaseSettingsSchema } from '../settings/bundle-settings.ts';
import { refreshSchema } from './references-read.ts';

export const targetIdSchema = z.object({ cluster: z.string(), release: z.string() });
export type TargetId = z.infer<typeof targetIdSchema>;

/** A file that is cut short may still be valid YAML, with fewer objects. Absent from the revisions of earlier versions. */
const sizeSchema = z.optional(z.number());

/** Where in the state bucket a revision's inputs are kept. */
export const sourceSchema = z.object({
  archive: z.object({ key: z.string(), name: z.string(), size: sizeSchema }),
  flags: z.nullable(z.string()),
  flagsSize: sizeSchema,
  /** By the release's name or, for a source that `perCluster` gives it, by `name@digest of the address`. */
  remotes: z.record(
    z.string(),
    z.object({ key: z.string(), digest: z.string(), version: z.optional(z.string()), size: sizeSchema }),
  ),
});
export type Source = z.infer<typeof sourceSchema>;

const siblingSchema = z.object({
  name: z.string(),
  namespace: z.string(),
  /** The revision doesn't change it, so it stays at its order with this sequence. */
  unchangedSince: z.optional(z.number()),
});
export type Sibling = z.infer<typeof siblingSchema>;

/** The other releases of a revision. What they want is never pruned. */
export const siblingsSchema = z.object({
  source: sourceSchema,
  /** The cluster's labels when its settings were chosen, where they decide any. It is rendered for the same. */
  labels: z.optional(z.record(z.string(), z.string())),
  /** Read these two through `releasesIn`. */
  releases: z.array(siblingSchema),
  packed: z.optional(z.string()),
});
export type Siblings = z.infer<typeof siblingsSchema>;

const deployGoalSchema = z.object({
  kind: z.literal('deploy'),
  settings: releaseSettingsSchema,
  siblings: siblingsSchema,
  /** Changes whenever the render's inputs may have. While it stays the same, the target keeps its render. */
  stamp: z.string(),
  rollback: z.boolean(),
  /** Apply every object, changed or not. */
  full: z.boolean(),
  /** Read the references again, whatever the release's settings say. */
  refresh: z.optional(z.literal(true)),
  /** A user has ended the target's hold, so it may change the cluster although state was lost. */
  resume: z.optional(z.literal(true)),
  /** The bundle's state was lost with no copy, so nothing says that the cluster is meant to run this revision. */
  unconfirmed: z.optional(z.literal(true)),
  /** Changed references may pass the policy's gates, once for each such number. */
  rotation: z.optional(z.number()),
});
export type DeployGoal = z.infer<typeof deployGoalSchema>;

const removeGoalSchema = z.object({
  kind: z.literal('remove'),
  force: z.boolean(),
  keep: z.boolean(),
  /** Releases that depend on this one, and so must go first. */
  dependants: z.array(z.string()),
  /** The release that takes this one over by `movedFrom`. */
  heir: z.nullable(z.string()),
  siblings: z.nullable(siblingsSchema),
});
export type RemoveGoal = z.infer<typeof removeGoalSchema>;

/**
 * A bundle reserves a release on a cluster that its waves have yet to reach, so that the bundle which has it now doesn't
 * delete it meanwhile. One that withdraws with `keep` wants it left running all the same.
 */
export const reservationSchema = z.discriminatedUnion('kind', [
  z.object({ kind: z.literal('reserve') }),
  z.object({ kind: z.literal('withdraw'), keep: z.boolean() }),
]);
export type Reservation = z.infer<typeof reservationSchema>;

/** `suspend` and `detach` both leave the cluster alone. A detached release is free for another bundle to take. */
const goalSchema = z.discriminatedUnion('kind', [
  deployGoalSchema,
  removeGoalSchema,
  reservationSchema,
  z.object({ kind: z.literal('suspend') }),
  z.object({ kind: z.literal('detach') }),
]);
export type Goal = z.infer<typeof goalSchema>;

/** The order with this sequence has also stood for these later revisions, the last of them under this stamp. */
export const unchangedSchema = z.object({ sequence: z.number(), revisions: z.array(z.number()), stamp: z.string() });
export type Unchanged = z.infer<typeof unchangedSchema>;

/** What a bundle asks of one of its targets. Of two orders from a bundle, the higher `sequence` counts. */
export const orderSchema = z.object({
  bundle: z.string(),
  sequence: z.number(),
  revision: z.number(),
  goal: goalSchema,
  /** How many targets the bundle has, which decides how their reports travel. */
  targets: z.number(),
  /** The revisions that the bundle could be rolled back to. The target remembers its renders of these. */
  kept: z.array(z.number()),
  unchanged: z.optional(unchangedSchema),
  /** Until then, so few of the targets are likely to be at work that they report as those of a small bundle do. */
  fewUntil: z.optional(z.number()),
});
export type Order<G extends Goal = Goal> = z.infer<typeof orderSchema> & { goal: G };

/** How far a target has got with an order. Of two reports from a target, the higher `counter` counts. */
export const reportSchema = z.extend(targetIdSchema, {
  sequence: z.number(),
  counter: z.number(),
  status: z.omit(targetStatusSchema, {
    cluster: true,
    release: true,
    revision: true,
    wave: true,
    hold: true,
    namespace: true,
    current: true,
  }),
  /** A run wrote to the cluster and failed through a fault of its revision. */
  broken: z.boolean(),
  /** Nothing is left to look after, not even a tombstone. */
  finished: z.boolean(),
  /** A chart's `.Release.Revision`, for when the target's state is lost. */
  releaseRevision: z.optional(z.number()),
  /** Since when it has been held after a loss of state. */
  heldSince: z.optional(z.number()),
  /** The latest one. */
  refresh: z.optional(refreshSchema),
  /** Absent from the reports of versions that masked only some messages. */
  masked: z.optional(z.literal(true)),
});
export type Report = z.infer<typeof reportSchema>;

/** How far a target had got by its latest report. A document that is behind this has been lost, or is an older copy. */
export const reachedSchema = z.pick(reportSchema, { counter: true, sequence: true });
export type Reached = z.infer<typeof reachedSchema>;

export const reachedBy = (report: Report | null): { reached?: Reached } =>
  report ? { reached: { counter: report.counter, sequence: report.sequence } } : {};

/** The drop or rollback that an order comes from. The rest of its stamp is the version of the cluster's file. */
export const causeOf = (stamp: string): string => /^(rollback\.)?\d+/.exec(stamp)?.[0] ?? stamp;
