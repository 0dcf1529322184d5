import { grantIn } from '../../config/fleet/fleet-grant.ts';
import { checkSettings } from '../../config/policy/grant.ts';
import { resolveObjects } from '../../core/plan/desired-objects.ts';
import type { DeployGoal } from '../../model/state/order.ts';
import { releasesIn } from '../../model/state/sibling-list.ts';
import type { StoredRender } from '../../model/state/stored-render.ts';
import type { TargetContext } from '../targets/target-context.ts';
import { checkObjects } from './check-objects.ts';
import { narrowSiblings } from './sibling-index.ts';
import { resolveSiblings } from './sibling-objects.ts';

/** The other releases are checked too, so that a bundle which is outside its policy writes nothing at all. */
export async function checkPolicy(context: TargetContext, goal: DeployGoal, render: StoredRender): Promise<void> {
  const { settings, siblings } = goal;
  const grant = grantIn(context.fleet, context.bundle);
  checkSettings(grant, settings);
  grant.checkCluster(context.member);
  if (!grant.limitsObjects) return;
  const doubtful = await narrowSiblings(
    context,
    siblings,
    ({ releases }) =>
      (name) =>
        ['refused', 'fails'].includes(releases[name]?.state ?? ''),
  );
  const theirs = await resolveSiblings(context, doubtful, { renderable: true });
  const wanted = new Map([
    [settings.name, resolveObjects(render, settings, await context.cluster.discover())],
    ...theirs,
  ]);
  // One that can't be rendered yet would still take over what has its name.
  for (const { name } of releasesIn(doubtful ?? siblings))
    if (!wanted.has(name)) wanted.set(name, { objects: [], hooks: [] });
  await checkObjects(
    context,
    [settings, ...releasesIn(siblings)].map(({ namespace }) => namespace),
    wanted,
  );
}
