import * as z from 'zod/mini';
import { type Counts, changeSchema, countsSchema } from '../api/status.ts';
import { objectVersionSchema } from '../objects/live-object.ts';
import { objectRefSchema } from '../objects/manifest.ts';
import { problemSchema } from '../problems/problem.ts';
import { readyWhenRuleSchema } from '../settings/bundle-settings.ts';
import { clusterAddressSchema } from '../settings/cluster-definition.ts';
import { helmReleaseSchema } from './deployer.ts';
import { receiptSchema } from './inventory.ts';

/** Which manifest of the run's render to write, and how. */
const writingSchema = z.object({
  index: z.number(),
  digest: z.string(),
  /** JSON pointers whose live values stand. */
  ignore: z.optional(z.array(z.string())),
  /** The object must change even if its content doesn't, to fence off an older write or delete that is in flight. */
  nudge: z.optional(z.literal(true)),
  /** Releases that share the object and, at this revision, want the same values or drop it. */
  agreed: z.optional(z.array(z.string())),
});

const workSchema = z.discriminatedUnion('action', [
  /** `seen` lets the applier write without reading first: null for an object that the plan found absent. */
  z.object({
    action: z.literal('apply'),
    seen: z.nullish(objectVersionSchema),
    thenAwait: z.optional(z.literal(true)),
    ...writingSchema.shape,
  }),
  /** Runs a hook once for this `token`. */
  z.object({
    action: z.literal('hook'),
    token: z.string(),
    replace: z.boolean(),
    thenAwait: z.optional(z.literal(true)),
    ...writingSchema.shape,
  }),
  /** One that `expires` has finished once it is gone. */
  z.object({ action: z.literal('await'), expires: z.optional(z.literal(true)) }),
  z.object({ action: z.literal('create-namespace') }),
  /** Deletes it or lets go of it, as the guards decide. `seen` is a version that they have cleared for deletion. */
  z.object({
    action: z.literal('prune'),
    uid: z.optional(z.string()),
    keep: z.optional(z.literal(true)),
    nudge: writingSchema.shape.nudge,
    seen: z.optional(objectVersionSchema),
    byHookPolicy: z.optional(z.literal(true)),
    uninstall: z.optional(z.literal(true)),
    /** It is listed by the release that this one was renamed from. */
    inherited: z.optional(z.literal(true)),
    /** Wait until no pod uses it, and don't leave it for later. */
    awaitPods: z.optional(z.literal(true)),
  }),
  /** Another release of this revision wants it: let go once that one has it. */
  z.object({ action: z.literal('hand-over'), to: z.string(), nudge: writingSchema.shape.nudge }),
]);
export type Work = z.infer<typeof workSchema>;

const stepStateSchema = z.enum(['done', 'failed', 'skipped']);

/** One message's worth of work, on one object. */
export const stepSchema = z.object({
  /** The object's identity. */
  id: z.string(),
  ref: objectRefSchema,
  work: workSchema,
  /** It is skipped if any of these objects failed or was skipped. */
  needs: z.optional(z.array(z.string())),
  /** For deleting a hook by its policy: how that hook must have ended. */
  after: z.optional(z.array(z.enum(['done', 'failed']))),
  state: z.optional(stepStateSchema),
  /** What it is waiting for, or why it failed. */
  note: z.optional(problemSchema),
});
export type Step = z.infer<typeof stepSchema>;

/** When hooks run: before the writes, among them, after them, or once the run has failed. */
export const timingSchema = z.enum(['pre', 'sync', 'post', 'fail']);
export type Timing = z.infer<typeof timingSchema>;

const stageSchema = z.object({
  name: z.string(),
  /** After a failure only `apply` and `cleanup` stages still open, and after a failed hook only `cleanup`. */
  kind: z.enum(['apply', 'hook', 'cleanup', 'prune', 'health', 'readiness']),
  /** For a hook or its cleanup. */
  timing: z.optional(timingSchema),
  /** Its sync wave. A failure holds back every later one. */
  wave: z.optional(z.number()),
  /** It prunes what pods were still using. The revision counts as applied without it. */
  deferred: z.optional(z.literal(true)),
  steps: z.array(stepSchema),
});
export type Stage = z.infer<typeof stageSchema>;

/** What every step of a run shares. It travels in each message, so that the applier reads no state but the fence. */
export const runContextSchema = z.object({
  bundle: z.string(),
  revision: z.number(),
  address: clusterAddressSchema,
  /** Absent from the runs of earlier versions. */
  installation: z.optional(z.string()),
  render: z.nullable(z.string()),
  /** Transient faults are retried until then. */
  deadline: z.number(),
  /** The release's timeout, which each hook and the wait for readiness get afresh. */
  timeoutMs: z.number(),
  adopt: z.boolean(),
  strict: z.boolean(),
  /** The release whose fields and marks this one inherits. */
  movedFrom: z.nullable(z.string()),
  readyWhen: z.array(readyWhenRuleSchema),
  /** Deletes are not waited for. */
  force: z.boolean(),
  /** Every manifest of the run has been applied before, so whatever differs is drift. */
  isRepair: z.optional(z.boolean()),
  /** The run leaves everything running: a chart's objects for this Helm release, and any others for kubectl. */
  leaveTo: z.optional(z.union([helmReleaseSchema, z.literal('kubectl')])),
});
export type RunContext = z.infer<typeof runContextSchema>;

export const runSchema = z.object({
  id: z.string(),
  /** `abandon` is a removal that leaves everything running. */
  purpose: z.enum(['deploy', 'remove', 'abandon']),
  /** A scheduled retry. The last verdict stands while it writes, so that a lasting fault is announced once. */
  quiet: z.boolean(),
  /** It only repairs drift while a hook has failed, and that failure stays the verdict. */
  keepsVerdict: z.optional(z.literal(true)),
  context: runContextSchema,
  stages: z.array(stageSchema),
  /** The index of the open stage. */
  stage: z.number(),
  counts: countsSchema,
  changes: z.array(changeSchema),
  /** What is not ready yet. */
  unready: z.array(problemSchema),
  /** The readiness stage ends then, unless a controller answers or a failure passes first. */
  grace: z.optional(z.object({ awaits: z.enum(['answer', 'recovery']), until: z.number() })),
  progressAt: z.number(),
  /** Since when the readiness stage has been unable to read the cluster. */
  unreadableSince: z.optional(z.number()),
});
export type Run = z.infer<typeof runSchema>;

export const outcomeSchema = z.discriminatedUnion('outcome', [
  z.object({ outcome: z.enum(['created', 'configured', 'unchanged']), receipt: receiptSchema }),
  /** Deleted, already gone, or no longer ours. */
  z.object({ outcome: z.enum(['pruned', 'let-go']) }),
  /** Nothing to do, or a hands-off object. The inventory stays as it is. */
  z.object({ outcome: z.enum(['passed', 'skipped']) }),
  z.object({ outcome: z.enum(['failed', 'waiting']), problem: problemSchema }),
]);
export type Outcome = z.infer<typeof outcomeSchema>;

export const stepResultSchema = z.intersection(z.object({ step: z.number() }), outcomeSchema);
export type StepResult = z.infer<typeof stepResultSchema>;

/** Names the open stage of a run. Messages that carry any other token must not write. */
export function fenceOf(run: Run | null): string {
  return run ? `${run.id}.${run.stage}` : 'none';
}

export function noCounts(): Counts {
  return { created: 0, configured: 0, unchanged: 0, pruned: 0, skipped: 0, failed: 0 };
}
