import { once } from 'es-toolkit';
import type { Takeover } from '../../core/ownership/field-sets.ts';
import { otherHolders } from '../../core/ownership/release-metadata.ts';
import type { DesiredObject } from '../../core/plan/desired-objects.ts';
import type { LiveObject } from '../../model/objects/live-object.ts';
import type { Siblings } from '../../model/state/order.ts';
import { findSibling } from '../../model/state/sibling-list.ts';
import { isFault } from '../../ports/cluster-error.ts';
import { type CoOwnerManifest, settleConflicts, storedManifest } from '../apply/co-owners.ts';
import { dryRun, manifestToSend } from '../observe/dry-run.ts';
import { siblingObjects } from '../plan/sibling-objects.ts';
import { readIntactTarget } from '../state/target-document.ts';
import type { TargetContext } from '../targets/target-context.ts';

/** Gives the objection that another release would have to an update, if it would have one. */
export type ConflictCheck = (desired: DesiredObject, live: LiveObject) => Promise<string | undefined>;

/** The run's own decision on the server's own conflicts, with the bundle's other releases as the push would have them. */
export function conflictCheckFor(context: TargetContext, takeover: Takeover, siblings: Siblings | null): ConflictCheck {
  const { cluster, runtime, target, bundle } = context;
  const { release, movedFrom } = takeover;
  const scope = { ...takeover, cluster };
  const desiredByRelease = once(() => siblingObjects(context, siblings));

  async function manifestOf(coOwner: string, { id, ref }: DesiredObject): Promise<CoOwnerManifest> {
    if (coOwner === movedFrom) return undefined;
    const coOwnerId = { cluster: target.cluster, release: coOwner };
    if (findSibling(siblings, coOwner)) {
      const theirs = (await desiredByRelease())?.get(coOwner);
      if (theirs) return theirs.get(id)?.manifest;
    } else if ((await readIntactTarget(runtime.state, coOwnerId)).owner === bundle) {
      // The push removes it.
      return undefined;
    }
    return storedManifest(runtime, coOwnerId, ref);
  }

  return async (desired, live) => {
    if (otherHolders(live.metadata, release).length === 0) return undefined;
    try {
      await dryRun(scope, desired, live, { force: false });
      return undefined;
    } catch (error) {
      if (!isFault(error, 'conflict')) throw error;
      const { manifest } = await manifestToSend(scope, desired, live);
      const update = { manifest, live, release, digest: desired.digest };
      const settled = await settleConflicts(cluster, update, error.conflicts, (name) => manifestOf(name, desired));
      return 'objection' in settled ? settled.objection : undefined;
    }
  };
}
