import pMap from 'p-map';
import { concernedBy } from '../../core/plan/concerned-siblings.ts';
import { usersByObject } from '../../core/plan/dependants.ts';
import { exclusiveValuesOf } from '../../core/plan/exclusive-values.ts';
import { makePlan } from '../../core/plan/make-plan.ts';
import type { Plan, PlanInputs } from '../../core/plan/plan.ts';
import type { Answer, Query, Read, ReadType } from '../../core/plan/snapshot.ts';
import { hasLateWrite } from '../../core/reconcile/next-action.ts';
import type { Manifest } from '../../model/objects/manifest.ts';
import type { Inventory } from '../../model/state/inventory.ts';
import type { Siblings } from '../../model/state/order.ts';
import { findSibling } from '../../model/state/sibling-list.ts';
import { currentOrder } from '../../model/state/target.ts';
import type { Cluster } from '../../ports/cluster.ts';
import { isFault, onFault } from '../../ports/cluster-error.ts';
import { listPods } from '../observe/find-dependants.ts';
import { observe, READS_AT_ONCE } from '../observe/live-objects.ts';
import { verifyDrift } from '../observe/verify-drift.ts';
import type { TargetContext } from '../targets/target-context.ts';
import { readPredecessor } from './read-predecessor.ts';
import { asPlanned, objectReaderOf } from './referenced-objects.ts';
import { narrowSiblings } from './sibling-index.ts';
import { siblingObjects } from './sibling-objects.ts';

type Readers = { [T in ReadType]: (query: Query<T>) => Promise<Answer<T>> };

/** Only a release that the same bundle has given up may be pruned by its successor. */
async function inheritedInventory(
  context: TargetContext,
  siblings: Siblings | null,
  release: string,
): Promise<Inventory> {
  if (release === context.target.release || findSibling(siblings, release)) return {};
  const earlier = await readPredecessor(context, release);
  return earlier.owner === context.bundle && currentOrder(earlier)?.goal.kind !== 'suspend' ? earlier.inventory : {};
}

async function createRefusal(cluster: Cluster, body: Manifest): Promise<string | null> {
  try {
    await cluster.validateCreate(body).catch(onFault(['no-namespace'], null));
    return null;
  } catch (error) {
    if (isFault(error, 'invalid', 'forbidden')) return error.message;
    throw error;
  }
}

function readersFor(
  context: TargetContext,
  siblings: Siblings | null,
  { discovery, options, desiredState }: PlanInputs,
): Readers {
  const { cluster } = context;
  return {
    metadata: ({ release, objects }) => observe(cluster, discovery, release, objects),
    drift: (observed) => verifyDrift({ ...options, cluster }, observed),
    inheritedInventory: (release) => inheritedInventory(context, siblings, release),
    async siblings(query) {
      const planned = desiredState.objects.map(({ id }) => id);
      const concerned = await narrowSiblings(context, siblings, (index) => concernedBy(index, query, planned));
      return siblingObjects(
        { ...context, readObject: asPlanned(objectReaderOf(context), desiredState.objects) },
        concerned,
      );
    },
    namespace: (ref) =>
      cluster.getMetadata(ref).then((live) => (live ? 'present' : 'absent'), onFault(['forbidden'], 'forbidden')),
    podUsers: (namespace) => listPods(cluster, namespace).then(usersByObject, onFault(['transient'], null)),
    exclusiveValues: (ref) => cluster.get(ref).then((live) => (live ? exclusiveValuesOf(live) : [])),
    createRefusal: (body) => createRefusal(cluster, body),
  };
}

/** Makes the reads that the planner asks for, side by side, until it has a plan. */
export async function readAndPlan(
  context: TargetContext,
  siblings: Siblings | null,
  given: Omit<PlanInputs, 'inventory' | 'now'>,
): Promise<Plan> {
  const { installation, clock } = context.runtime;
  const options = { ...given.options, installation };
  const { target } = context;
  const inputs = {
    ...given,
    options,
    inventory: target.inventory,
    hasLateWrite: hasLateWrite(target),
    now: clock.now(),
  };
  const readers = readersFor(context, siblings, inputs);
  const snapshot: { [T in ReadType]?: Map<string, Answer<T>> } = {};
  async function perform<T extends ReadType>({ type, key, query }: Read<T>): Promise<void> {
    snapshot[type] ??= new Map() as never;
    snapshot[type]?.set(key, await readers[type](query));
  }
  for (;;) {
    const result = makePlan(inputs, snapshot);
    if (!Array.isArray(result)) return result;
    const byType = [...Map.groupBy(result, ({ type }) => type).values()];
    await Promise.all(byType.map((reads) => pMap(reads, perform, { concurrency: READS_AT_ONCE })));
  }
}
