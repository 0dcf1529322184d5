import * as z from 'zod/mini';
import { isName } from '../api/bucket-keys.ts';
import { phaseSchema } from '../api/status.ts';
import type { Masked } from '../masking/mask.ts';
import { problemSchema } from '../problems/problem.ts';
import { reasonSchema } from '../problems/reasons.ts';
import { orderSchema, type Report, reachedSchema, reportSchema } from './order.ts';
import { outcomeSchema, runContextSchema, stepResultSchema, stepSchema } from './run.ts';

/** Names go into keys, and messages that share one are handled together, so a hollow one must not get that far. */
const nameSchema = z.string().check(z.refine(isName));
const namedTargetSchema = z.object({ cluster: nameSchema, release: nameSchema });

/** On a message that takes up the work of a dead letter again. */
const retrySchema = z.object({
  /** It is handled in a batch of its own, as a message that has failed before is. */
  isolate: z.optional(z.literal(true)),
  afterDeadLetter: z.optional(z.literal(true)),
});
export type Retry = z.infer<typeof retrySchema>;

/** Reconcile every bundle, a page at a time. Like `visit`, its type is a released name. */
const passMessageSchema = z.object({
  type: z.literal('pass'),
  /** The drift pass, as opposed to a change of clusters or policy. */
  scheduled: z.boolean(),
  after: z.optional(z.string()),
});
export type PassMessage = z.infer<typeof passMessageSchema>;

/** Reconcile one bundle. */
const visitSchema = z.extend(retrySchema, {
  type: z.literal('visit'),
  bundle: nameSchema,
  scheduled: z.boolean(),
  /** The pass found its state, and no key of it in the drop bucket. */
  keyless: z.optional(z.boolean()),
  /** A digest of the bundle's keys, as the pass has listed them. */
  listing: z.optional(z.string()),
});
/** With `others` it stands for those bundles too. */
const reconcileMessageSchema = z.extend(visitSchema, { others: z.optional(z.array(visitSchema)) });
export type VisitMessage = z.infer<typeof reconcileMessageSchema>;

const loneOrderSchema = z.object({
  ...namedTargetSchema.shape,
  ...z.pick(retrySchema, { isolate: true }).shape,
  type: z.literal('order'),
  order: orderSchema,
  reached: z.optional(reachedSchema),
});
/** With `others` it stands for those orders too, which are for the same cluster. */
const orderMessageSchema = z.extend(loneOrderSchema, { others: z.optional(z.array(loneOrderSchema)) });
export type OrderMessage = z.infer<typeof orderMessageSchema>;

const checkSchema = z.object({
  ...namedTargetSchema.shape,
  ...retrySchema.shape,
  type: z.literal('check'),
  /** Whom to tell if the target's own state can't say. */
  bundle: z.optional(nameSchema),
  /** `wake` and `retry` go on with what an obstacle stopped. `schedule` and `late` look at the cluster in any case. */
  cause: z.enum(['schedule', 'late', 'wake', 'retry']),
  attempt: z.optional(z.number()),
  /** The phase that the bundle knows the target in. If that is out of date, a report was lost. */
  known: z.optional(phaseSchema),
  /** Of the target's state, as the pass has listed it. */
  etag: z.optional(z.string()),
  reached: z.optional(reachedSchema),
});
/** With `others` it stands for those targets too, which are on the same cluster. */
const checkMessageSchema = z.extend(checkSchema, { others: z.optional(z.array(checkSchema)) });
export type CheckMessage = z.infer<typeof checkMessageSchema>;

/** A key under `requests/`, and its parts. */
const requestKeySchema = z.object({ key: z.string(), verb: z.string(), bundle: z.string(), id: z.string() });
export type RequestKey = z.infer<typeof requestKeySchema>;

export const renderMessageSchema = z.discriminatedUnion('type', [
  passMessageSchema,
  reconcileMessageSchema,
  orderMessageSchema,
  checkMessageSchema,
  z.object({ type: z.literal('fleet') }),
  z.extend(requestKeySchema, { type: z.literal('lost-request') }),
]);
export type RenderMessage = z.infer<typeof renderMessageSchema>;

/** One object's work. It points into the render, and never holds a manifest. A secret in `ref` or `work` is hidden. */
export const stepMessageSchema = z.object({
  ...namedTargetSchema.shape,
  ...z.pick(stepSchema, { ref: true, work: true }).shape,
  type: z.literal('step'),
  fence: z.string(),
  step: z.number(),
  /** How many its stage has. */
  steps: z.number(),
  context: runContextSchema,
  attempt: z.number(),
  /** Since when it has been waiting for the reason in `noted`. */
  since: z.optional(z.number()),
  /** The write is done, with this outcome. What remains is to wait for the object. */
  written: z.optional(outcomeSchema),
  /** The reason for the wait, which the conductor has been told. */
  noted: z.optional(reasonSchema),
});
export type StepMessage = z.infer<typeof stepMessageSchema>;

const resultsMessageSchema = z.extend(namedTargetSchema, {
  type: z.literal('results'),
  bundle: nameSchema,
  fence: z.string(),
  /** How many their stage has. */
  steps: z.number(),
  /** When the fence is no longer the run's, these are void, but their steps may have written all the same. */
  results: z.array(stepResultSchema),
});
export type ResultsMessage = z.infer<typeof resultsMessageSchema>;

const reportMessageSchema = z.object({
  type: z.literal('report'),
  bundle: nameSchema,
  /** How many the bundle has. */
  targets: z.number(),
  /** Since when the conductor has been gathering them. */
  heldSince: z.optional(z.number()),
  reports: z.array(reportSchema as unknown as z.ZodMiniType<Masked<Report>>),
});

export type ReportMessage = z.infer<typeof reportMessageSchema>;

const probeMessageSchema = z.extend(namedTargetSchema, {
  type: z.literal('probe'),
  /** Whom to tell if the target's own state can't say. */
  bundle: z.optional(nameSchema),

  fence: z.string(),
  attempt: z.number(),
});
export type ProbeMessage = z.infer<typeof probeMessageSchema>;

/** A soak has ended, or the queue could delay this no longer. */
const tickMessageSchema = z.object({
  type: z.literal('tick'),
  bundle: nameSchema,
  /** The end of the soak that it goes on timing. Without one it is not sent again. */
  until: z.optional(z.string()),
});
export type TickMessage = z.infer<typeof tickMessageSchema>;

/** Something of this bundle's could not be read. */
const damageMessageSchema = z.object({
  type: z.literal('damage'),
  bundle: nameSchema,
  target: z.optional(namedTargetSchema),
  problem: problemSchema,
});
export type DamageMessage = z.infer<typeof damageMessageSchema>;

export const conductorMessageSchema = z.discriminatedUnion('type', [
  resultsMessageSchema,
  reportMessageSchema,
  probeMessageSchema,
  tickMessageSchema,
  damageMessageSchema,
]);
export type ConductorMessage = z.infer<typeof conductorMessageSchema>;
export type Message = RenderMessage | StepMessage | ConductorMessage;
export type Sent<M> = M & { formatVersion: number };

export type Command<M extends Message = Message> = M & { delaySeconds?: number };
