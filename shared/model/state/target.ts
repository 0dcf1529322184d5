import * as z from 'zod/mini';
import { driftRecordSchema, targetStatusSchema } from '../api/status.ts';
import { problemSchema } from '../problems/problem.ts';
import { releaseSettingsSchema } from '../settings/bundle-settings.ts';
import { deployerSchema } from './deployer.ts';
import { versionedSchema } from './format.ts';
import type { Inventory } from './inventory.ts';
import { type Order, orderSchema, siblingsSchema, targetIdSchema } from './order.ts';
import { referenceReadSchema, refreshSchema } from './references-read.ts';
import { type Run, timingSchema } from './run.ts';

const hookEventSchema = z.enum(['install', 'upgrade', 'rollback', 'delete']);

/** One execution of a chart's hooks for an event. It outlives the runs that work on it, so that no finished hook runs again. */
const hookProgressSchema = z.object({
  event: hookEventSchema,
  /** Is annotated on the hook objects of this execution. */
  token: z.string(),
  /** Each is `<timing>/<identity>`. */
  done: z.array(z.string()),
  /** A hook ran and failed. Only a user's action starts its group again. */
  failed: z.nullable(timingSchema),
  /**
   * Argo CD's hooks are read as hooks. Earlier versions applied them as ordinary objects, and a render that they deployed
   * goes on being read so: otherwise a drift check would run them.
   */
  syncHooks: z.optional(z.boolean()),
});
export type HookProgress = z.infer<typeof hookProgressSchema>;

/** A revision as it was rendered for one target. */
export const renderedRevisionSchema = z.object({
  bundle: z.string(),
  revision: z.number(),
  stamp: z.string(),
  settings: releaseSettingsSchema,
  siblings: siblingsSchema,
  render: z.string(),
  /** What the render was made from, the cluster aside. The target keeps its render while this is the same. */
  inputs: z.string(),
  /** What those were read from, outside the bundle. Absent from the documents of earlier versions. */
  references: z.optional(z.array(referenceReadSchema)),
  /** Those that have changed since, and wait at the policy's gates. */
  heldReferences: targetStatusSchema.shape.heldReferences,
  /** The `rotation` of its order, which is used up. */
  rotation: z.optional(z.number()),
  /** How many installs, upgrades and rollbacks there have been here, which a chart sees as `.Release.Revision`. */
  releaseRevision: z.optional(z.number()),
  cache: z.enum(['hit', 'miss']),
  chart: targetStatusSchema.shape.chart,
  warnings: z.array(problemSchema),
  /** Other deployers that had its objects, and that were still active when last seen. */
  rivals: z.optional(z.array(deployerSchema)),
  serviceAccount: z.nullable(z.string()),
  hooks: hookProgressSchema,
});
export type RenderedRevision = z.infer<typeof renderedRevisionSchema>;

/** The revision that the target is at, or on its way to. Drift is repaired from it. */
export type Desired = RenderedRevision &
  (
    | {
        /** In `provisional` only its `crds/` may be applied. The real render follows when the cluster serves them. */
        state: 'provisional' | 'applying';
        /** An earlier revision has been applied in full, so this is an upgrade. */
        replacesInstall: boolean;
        /** What ran before it. Drift is repaired from that if a pre hook fails. */
        lastDeployed?: Pick<RenderedRevision, 'render' | 'settings'>;
      }
    /** Every object of it has been applied once. From then on a difference is drift. */
    | { state: 'applied' }
  );

const pastRenderSchema = z.extend(
  z.pick(renderedRevisionSchema, { bundle: true, revision: true, render: true, inputs: true, references: true }),
  {
    at: z.number(),
    /** With these two its objects can be named while the cluster is out of reach. */
    namespace: z.string(),
    clusterScopedKinds: z.array(z.string()),
  },
);
export type PastRender = z.infer<typeof pastRenderSchema>;

/** Why no run could be started. */
export const obstacleSchema = z.object({
  phase: z.enum(['Pending', 'Blocked', 'Failed']),
  problems: z.array(problemSchema),
  blockedOn: z.nullable(z.string()),
  since: z.number(),
});
export type Obstacle = z.infer<typeof obstacleSchema>;

/** How the latest run ended. */
export const verdictSchema = z.pick(targetStatusSchema, {
  phase: true,
  applied: true,
  counts: true,
  problems: true,
  stages: true,
  changes: true,
});
export type Verdict = z.infer<typeof verdictSchema>;

/** How far the target has got with its owner's order. It is replaced whole, and never edited. */
export type Progress = Readonly<
  /** The order asks nothing of the cluster, or there is none. */
  | { kind: 'idle'; run: null; obstacle: null; verdict: Verdict | null }
  /** The order has yet to be planned. Any run or verdict is that of an earlier one. */
  | { kind: 'unplanned'; run: Run | null; obstacle: Obstacle | null; verdict: Verdict | null }
  /** From here on an obstacle is one that a check for drift has met. */
  | { kind: 'running'; run: Run; obstacle: Obstacle | null; verdict: Verdict | null }
  | { kind: 'finished'; run: null; obstacle: Obstacle | null; verdict: Verdict }
>;

export const UNPLANNED: Progress = { kind: 'unplanned', run: null, obstacle: null, verdict: null };

/** What a target's document holds in the same form as the code does. */
export const targetRecordSchema = z.object({
  ...versionedSchema.shape,
  ...targetIdSchema.shape,
  /** Grows whenever a plan made earlier would be out of date. */
  generation: z.number(),
  /** The latest order of each bundle that has claimed this release. */
  orders: z.record(z.string(), orderSchema),
  /** The bundle whose order counts. */
  owner: z.nullable(z.string()),
  /** The UID of `kube-system`, by which a rebuilt cluster is told from one that lost its objects. */
  clusterUid: z.nullable(z.string()),
  /** That of the cluster which this one was found to have replaced. */
  formerClusterUid: z.nullish(z.string()),
  /** The renders of earlier revisions, newest first. */
  history: z.array(pastRenderSchema),
  lastRefresh: z.optional(z.extend(refreshSchema, { bundle: z.string() })),
  drift: z.array(driftRecordSchema),
  /** The objects that the latest check found drifted. */
  drifting: z.array(z.string()),
  /** How often a write may have landed late, and how many of those times a check has come after. */
  late: z.object({ reported: z.number(), checked: z.number() }),
  /** Releases on this cluster to wake when this one becomes ready or goes. */
  waiters: z.array(z.string()),
  /** When work that became a dead letter was last tried again, and how often it has been. */
  retriedAt: z.optional(z.number()),
  retries: z.optional(z.number()),
  /** This document was lost, and has been rebuilt since the last new revision. */
  rebuilt: z.optional(
    z.object({
      message: z.string(),
      /** The inventory has yet to be read from the marks on live objects. */
      unread: z.optional(z.literal(true)),
      /** Its bundle is not known to have deployed here, so what runs may be another's. */
      guessed: z.optional(z.literal(true)),
    }),
  ),
  /** What must be hidden in any text about it, newest first. Absent from the documents of earlier versions. */
  secrets: z.optional(z.array(z.string())),
});

export interface Target extends z.infer<typeof targetRecordSchema> {
  progress: Progress;
  desired: Desired | null;
  inventory: Inventory;
}

export function currentOrder({ owner, orders }: Target): Order | undefined {
  return owner === null ? undefined : orders[owner];
}

/** Whether a deployment has been completed here, so that a chart renders as an upgrade. */
export function isInstalled({ desired }: Pick<Target, 'desired'>): boolean {
  return desired !== null && (desired.state === 'applied' || desired.replacesInstall);
}

/** Whether it stands in for a revision that was deployed and whose render is not known. */
export function isStandIn(desired: Desired | null): boolean {
  return desired?.inputs === '';
}

/** Whether an order calls for a plan. The others only say to leave the cluster alone. */
export function needsPlan(order: Order | undefined): boolean {
  return order?.goal.kind === 'deploy' || order?.goal.kind === 'remove';
}
