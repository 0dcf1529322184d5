import { isEqual } from 'es-toolkit';
import pMap from 'p-map';
import { instanceNamespace } from '../../config/bundle/instance.ts';
import { grantIn } from '../../config/fleet/fleet-grant.ts';
import type { DesiredObject, DesiredState } from '../../core/plan/desired-objects.ts';
import { dependencyGraph } from '../../core/plan/graph.ts';
import type { Discovery } from '../../model/objects/live-object.ts';
import type { ObjectRef } from '../../model/objects/manifest.ts';
import { InputError } from '../../model/problems/problem.ts';
import { livingEntries } from '../../model/state/inventory.ts';
import type { Siblings } from '../../model/state/order.ts';
import { releasesIn } from '../../model/state/sibling-list.ts';
import type { Target } from '../../model/state/target.ts';
import { currentOrder } from '../../model/state/target.ts';
import { readNeighbour } from '../state/target-document.ts';
import type { TargetContext } from '../targets/target-context.ts';

/** What `depends-on` would have kubedrop read, and quote in the status. */
function awaitedBy({ objects }: DesiredState, discovery: Discovery): ObjectRef[] {
  const nodeOf = dependencyGraph(objects, discovery);
  return objects.flatMap((object) => {
    try {
      return nodeOf(object).awaits.map(({ ref }) => ref);
    } catch (error) {
      // Its kind may come with a release that goes first. Until it resolves, its own release can't be planned.
      if (error instanceof InputError) return [];
      throw error;
    }
  });
}

/** What another bundle has let go of under this release's name. Taking the release over would prune it. */
function inheritedIn(target: Target, bundle: string): ObjectRef[] {
  const isTaken = target.owner !== bundle && ['deploy', 'suspend'].includes(currentOrder(target)?.goal.kind ?? '');
  if (isTaken || (target.desired?.bundle ?? bundle) === bundle) return [];
  return livingEntries(target.inventory).map(([, { ref }]) => ref);
}

/** Throws if the policy refuses what these releases want, or what they would take over. `namespaces` are the revision's. */
export async function checkObjects(
  context: TargetContext,
  namespaces: string[],
  wanted: Map<string, DesiredState>,
): Promise<void> {
  const { runtime, bundle, target } = context;
  const [grant, discovery] = [grantIn(context.fleet, bundle), await context.cluster.discover()];
  const desiredStates = [...wanted.values()];
  // A release may always make its own namespace. An instance does so by a manifest, in order to remove it again.
  const isOwnNamespace = ({ ref, manifest }: DesiredObject): boolean =>
    ref.kind === 'Namespace' && namespaces.includes(ref.name) && isEqual(instanceNamespace(ref.name), manifest);
  const placed = desiredStates.flatMap(({ objects, hooks }) => [...objects, ...hooks]);
  grant.checkObjects(placed.filter((object) => !isOwnNamespace(object)).map(({ ref }) => ref));
  const awaited = desiredStates.flatMap((desiredState) => awaitedBy(desiredState, discovery));
  grant.checkObjects(awaited, 'depends-on names it');
  const read = (name: string): Promise<Target> | Target =>
    name === target.release ? target : readNeighbour(runtime.state, target, name);
  const inherited = (await pMap(wanted.keys(), read, { concurrency: 16 })).flatMap((each) => inheritedIn(each, bundle));
  grant.checkObjects(inherited, "it would be taken over with another bundle's release of the same name");
}

export async function isAllowedSibling(
  context: TargetContext,
  siblings: Siblings,
  name: string,
  desiredState: DesiredState,
): Promise<boolean> {
  try {
    if (grantIn(context.fleet, context.bundle).limitsObjects)
      await checkObjects(
        context,
        releasesIn(siblings).map(({ namespace }) => namespace),
        new Map([[name, desiredState]]),
      );
    return true;
  } catch (error) {
    if (error instanceof InputError) return false;
    throw error;
  }
}
