import * as z from 'zod/mini';
import { problemSchema } from '../problems/problem.ts';
import { activitySchema, originSchema } from './origin.ts';

export const phaseSchema = z.enum([
  'Pending',
  'Blocked',
  'Applying',
  'Waiting',
  'Ready',
  'Failed',
  'Suspended',
  'Orphaned',
  'Removing',
  'Removed',
]);
export type Phase = z.infer<typeof phaseSchema>;

/** The phases that end by themselves. */
export const IN_PROGRESS: Phase[] = ['Pending', 'Applying', 'Waiting', 'Removing'];

export const countsSchema = z.object({
  created: z.number(),
  configured: z.number(),
  unchanged: z.number(),
  pruned: z.number(),
  skipped: z.number(),
  failed: z.number(),
});
export type Counts = z.infer<typeof countsSchema>;

export const holdSchema = z.object({
  kind: z.enum(['rollback', 'suspend', 'hotfix', 'recovery']),
  reason: z.string(),
  /** The revision that it is held at. */
  revision: z.number(),
  since: z.string(),
});
export type Hold = z.infer<typeof holdSchema>;

export const driftRecordSchema = z.object({
  object: z.string(),
  change: z.enum(['deleted', 'changed']),
  /** JSON pointers, never values. */
  fields: z.array(z.string()),
  /** The field manager that did it. The API server keeps none for a deletion. */
  manager: z.nullable(z.string()),
  /** When it was done if the API server knows, or else when it was found. */
  at: z.string(),
  repaired: z.boolean(),
  /** How many passes in a row found it. */
  count: z.number(),
});
export type DriftRecord = z.infer<typeof driftRecordSchema>;

const stageStatusSchema = z.object({
  name: z.string(),
  state: z.enum(['pending', 'running', 'done', 'failed']),
  done: z.number(),
  total: z.number(),
});
export type StageStatus = z.infer<typeof stageStatusSchema>;

export const changeSchema = z.object({ object: z.string(), action: z.enum(['created', 'configured', 'pruned']) });
export type Change = z.infer<typeof changeSchema>;

export const targetStatusSchema = z.object({
  cluster: z.string(),
  release: z.string(),
  /** The revision that this target is at or on its way to; 0 while it waits for its first. */
  revision: z.number(),
  phase: phaseSchema,
  applied: z.boolean(),
  cache: z.nullable(z.enum(['hit', 'miss'])),
  wave: z.number(),
  blockedOn: z.nullable(z.string()),
  hold: z.nullable(holdSchema),
  counts: countsSchema,
  problems: z.array(problemSchema),
  message: z.string(),
  namespace: z.string(),
  chart: z.nullable(z.object({ name: z.string(), version: z.string() })),
  /** Of the latest run. */
  stages: z.array(stageStatusSchema),
  /** The first few of the latest run. `counts` has the totals. */
  changes: z.array(changeSchema),
  warnings: z.array(problemSchema),
  /** Newest first. */
  drift: z.array(driftRecordSchema),
  /** References that have changed, and wait at the policy's gates. Absent when there are none. */
  heldReferences: z.optional(z.array(z.string())),
  /** While it is Pending for a wave or a gate: how the revision that it runs is doing. */
  current: z.optional(z.object({ phase: phaseSchema, applied: z.boolean() })),
  /** The revision that was last Ready here. Absent when that is `revision`, or there is none. */
  lastReadyRevision: z.optional(z.number()),
  /** While it is held: the revision that `resume` would deploy, and whether its failure here caused the hold. */
  onResume: z.optional(z.object({ revision: z.number(), failed: z.boolean() })),
});
export type TargetStatus = z.infer<typeof targetStatusSchema>;

const waveStatusSchema = z.object({
  wave: z.number(),
  selector: z.string(),
  clusters: z.array(z.string()),
  state: z.enum(['pending', 'awaiting-approval', 'frozen', 'running', 'soaking', 'done', 'halted']),
  soakUntil: z.nullable(z.string()),
});
export type WaveStatus = z.infer<typeof waveStatusSchema>;

/** A change whose turn has come, and one of the policy's gates that holds it. */
const gateStatusSchema = z.object({
  kind: z.enum(['approval', 'freeze']),
  /** `orphan` is an uninstall that leaves everything running. */
  change: z.enum(['revision', 'promotion', 'hotfix', 'references', 'uninstall', 'orphan']),
  revision: z.number(),
  clusters: z.array(z.string()),
  /** These two are a freeze's. */
  until: z.optional(z.string()),
  reason: z.optional(z.string()),
});
export type GateStatus = z.infer<typeof gateStatusSchema>;

/** `clusters` is the selector that was asked for, and `from` the revision that they ran. */
export const hotfixSchema = z.object({ clusters: z.string(), from: z.number() });

/** A release's remote chart or archive was resolved to other bytes than before. */
export const versionChangeSchema = z.object({
  release: z.string(),
  from: z.object({ version: z.optional(z.string()), digest: z.string() }),
  to: z.object({ version: z.optional(z.string()), digest: z.string() }),
});
export type VersionChange = z.infer<typeof versionChangeSchema>;

/** A target was deployed again at its revision, because these references had changed. It holds no value. */
export const refreshEntrySchema = z.object({
  at: z.string(),
  cluster: z.string(),
  release: z.string(),
  references: z.array(z.string()),
});

/** `status/<bundle>.json`. It never holds a secret value. */
export const bundleStatusSchema = z.object({
  formatVersion: z.literal(1),
  bundle: z.string(),
  /** 0 until a drop has been accepted. */
  revision: z.number(),
  etag: z.nullable(z.string()),
  flagsEtag: z.nullable(z.string()),
  phase: phaseSchema,
  applied: z.boolean(),
  message: z.string(),
  updatedAt: z.string(),
  /** Grows with every change. A request's result gives the sequence from which the status reflects it. */
  sequence: z.number(),
  /** The `kubedrop-drop-id` metadata of the dropped object, which tells two drops of the same bytes apart. */
  dropId: z.nullable(z.string()),
  /** Why the drop itself was refused. While there are any, `targets` describes what ran before it. */
  problems: z.array(problemSchema),
  /** About the revision as a whole. Absent when there are none. */
  warnings: z.optional(z.array(problemSchema)),
  /** What the latest drop moved. Absent when it moved nothing. */
  versionChanges: z.optional(z.array(versionChangeSchema)),
  /** Who made `revision`. Null until there is one. These three are absent from the statuses of earlier versions. */
  origin: z.optional(z.nullable(originSchema)),
  /** The same for each other revision that a target is at, by its number. Absent when there is none. */
  origins: z.optional(z.record(z.string(), originSchema)),
  /** The latest things that were done to the bundle, newest first. */
  timeline: z.optional(z.array(activitySchema)),
  /** Empty when the bundle has no `rollout`. */
  waves: z.array(waveStatusSchema),
  /** Absent when no gate of the policy holds anything. */
  gates: z.optional(z.array(gateStatusSchema)),
  /** When it will be uninstalled, unless it is uploaded again. */
  expiresAt: z.optional(z.string()),
  /** Present from an uninstall on: whether the objects are deleted, or left running. */
  removal: z.optional(z.enum(['uninstall', 'orphan'])),
  targets: z.array(targetStatusSchema),
  /** For kubedrop alone: the bundle's state, compressed. */
  checkpoint: z.optional(z.string()),
});
export type BundleStatus = z.infer<typeof bundleStatusSchema>;
