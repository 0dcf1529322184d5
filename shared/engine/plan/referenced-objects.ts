/* In most repositories, the ConfigMap or Secret that one release reads is an object of another release of the bundle. */
import { entriesOf } from '../../config/flags/references.ts';
import { otherHolders } from '../../core/ownership/release-metadata.ts';
import type { DesiredObject } from '../../core/plan/desired-objects.ts';
import { hasLongAwaitedReference, isYetToWrite } from '../../core/reconcile/reference-holders.ts';
import { describeRef, idOf } from '../../model/objects/manifest.ts';
import { inputError } from '../../model/problems/problem.ts';
import type { DeployGoal, Order } from '../../model/state/order.ts';
import { findSibling } from '../../model/state/sibling-list.ts';
import type { Target } from '../../model/state/target.ts';
import type { ObjectReader } from '../../ports/renderer.ts';
import { readIntactTarget } from '../state/target-document.ts';
import type { TargetContext } from '../targets/target-context.ts';

export const objectReaderOf = (context: TargetContext): ObjectReader =>
  context.readObject ?? ((ref) => context.cluster.get(ref));

/** Reads the objects as they will be once these are applied. One with no entries of its own is filled by a controller. */
export function asPlanned(read: ObjectReader, planned: DesiredObject[]): ObjectReader {
  return async (ref) => {
    // The read also proves that the bundle's identity may make it.
    const live = await read(ref);
    const manifest = planned.find(({ id }) => id === idOf(ref))?.manifest;
    return manifest && (!live || Object.keys(entriesOf(manifest)).length > 0) ? manifest : live;
  };
}

/** Whether the holder may be waiting, through any others, for this very target. */
async function mayAwaitUs({ runtime, target }: TargetContext, holder: Target): Promise<boolean> {
  const seen = new Set<string>();
  for (let next = holder; !seen.has(next.release); ) {
    seen.add(next.release);
    if (hasLongAwaitedReference(next, runtime.clock.now())) return true;
    const { obstacle } = next.progress;
    if (obstacle?.problems[0]?.reason !== 'WaitingForRelease' || !obstacle.blockedOn) return false;
    if (obstacle.blockedOn === target.release) return true;
    next = await readIntactTarget(runtime.state, { cluster: target.cluster, release: obstacle.blockedOn });
  }
  return false;
}

/** Waits for a release of the same revision to write what it holds, so that no new chart is deployed with old values. */
export function afterSiblings(context: TargetContext, order: Order<DeployGoal>): ObjectReader {
  const { runtime, target, cluster } = context;
  const isChanging = (name: string): boolean => {
    const sibling = findSibling(order.goal.siblings, name);
    return sibling !== undefined && !sibling.unchangedSince;
  };
  return async (ref) => {
    const live = await cluster.get(ref);
    const holders = live ? otherHolders(live.metadata, target.release).filter(isChanging) : [];
    for (const release of holders) {
      const holder = await readIntactTarget(runtime.state, { cluster: target.cluster, release });
      if (!isYetToWrite(holder, idOf(ref), order) || (await mayAwaitUs(context, holder))) continue;
      const message = `the release reads it, and release ${release} has yet to apply it`;
      throw inputError('WaitingForReference', message, { object: describeRef(ref), mayPass: true });
    }
    // It may have been written since the first read.
    return holders.length > 0 ? cluster.get(ref) : live;
  };
}
