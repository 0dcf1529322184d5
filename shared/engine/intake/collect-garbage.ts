import { compact, partition, uniqBy } from 'es-toolkit';
import pMap from 'p-map';
import { lastDeployedOf } from '../../core/reconcile/desired-revision.ts';
import { answerOf, type BundleState, hasEnded, targetName, targetsOf } from '../../model/state/bundle-state.ts';
import type { Source } from '../../model/state/order.ts';
import { rendersPrefix, siblingIndexKey, sourcesPrefix } from '../../model/state/state-keys.ts';
import type { Target } from '../../model/state/target.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { bundleDocument } from '../state/bundle-document.ts';
import { updateDocument } from '../state/document.ts';
import { readIntactTarget, readNeighbour } from '../state/target-document.ts';

/** Whatever is younger than this may belong to a revision or a plan that has yet to be recorded. */
export const GRACE_MS = 60 * 60_000;

function keysOf({ archive, flags, remotes }: Source): string[] {
  return [archive.key, ...(flags ? [flags] : []), ...Object.values(remotes).map(({ key }) => key)];
}

function referencedBy(target: Target, { bundle, revisions }: BundleState): string[] {
  const { desired, progress, history } = target;
  const kept = history.filter(
    (entry) => entry.bundle !== bundle || revisions.some(({ number }) => number === entry.revision),
  );
  const inUse = desired ? [desired.render, ...keysOf(desired.siblings.source)] : [];
  return compact([...inUse, ...[...kept, progress.run?.context, lastDeployedOf(target)].map((each) => each?.render)]);
}

type Context = Pick<Runtime, 'state' | 'clock'>;

/** An uninstalled bundle can't be rolled back, and its revisions go before the sources that they point to. */
async function withoutDeadRevisions(runtime: Context, known: BundleState): Promise<BundleState> {
  if (!hasEnded(known)) return known;
  const { value } = await updateDocument(runtime, bundleDocument(known.bundle), (draft) => {
    if (hasEnded(draft)) draft.revisions = [];
  });
  return value;
}

/**
 * Deletes a bundle's renders and sources that nothing refers to. It waits until every target has answered its order,
 * since one that is being planned may be about to reuse an old render. One that loses that race renders again.
 */
export async function collectGarbage(runtime: Context, known: BundleState): Promise<void> {
  const { state, clock } = runtime;
  const cutoff = clock.now() - GRACE_MS;
  if (known.garbageSince === null || known.garbageSince > cutoff) return;
  const bundleState = await withoutDeadRevisions(runtime, known);
  const { bundle, slots, revisions, formerTargets, counter } = bundleState;
  const assigned = targetsOf(bundleState).filter(({ assignment }) => assignment);
  if (!assigned.every(answerOf)) return;

  const stored = (await Promise.all([state.list(rendersPrefix(bundle)), state.list(sourcesPrefix(bundle))])).flat();
  const present = await pMap(assigned, (id) => readNeighbour(state, id, id.release), { concurrency: 16 });
  // Nothing rebuilds the state of a target that has left, so its damage would keep the garbage for ever.
  const left = formerTargets.filter((id) => !slots[targetName(id)]?.assignment);
  const former = await pMap(left, (id) => readIntactTarget(state, id), { concurrency: 16 });
  const referenced = new Set([
    ...revisions.flatMap(({ source }) => keysOf(source)),
    ...assigned.map(({ cluster }) => siblingIndexKey(bundle, cluster)),
    ...[...present, ...former].flatMap((target) => referencedBy(target, bundleState)),
  ]);
  const garbage = stored.filter(({ key }) => !referenced.has(key));
  const [old, young] = partition(garbage, ({ modified }) => modified < cutoff);
  await pMap(old, ({ key }) => state.delete(key), { concurrency: 16 });

  const isOurs = (key: string): boolean =>
    key.startsWith(rendersPrefix(bundle)) || key.startsWith(sourcesPrefix(bundle));
  const users = former.filter((target) => referencedBy(target, bundleState).some(isOurs));
  // A target that is held up may render again on any pass, without a new order.
  const isHeldUp = present.some(
    ({ progress, desired }) => progress.kind === 'unplanned' || desired?.state === 'provisional',
  );
  await updateDocument(runtime, bundleDocument(bundle), (draft) => {
    if (draft.counter !== counter) return;
    if (draft.formerTargets.length > 0)
      draft.retiredTargets = uniqBy([...(draft.retiredTargets ?? []), ...draft.formerTargets], targetName);
    draft.formerTargets = users.map(({ cluster, release }) => ({ cluster, release }));
    draft.garbageSince = young.length > 0 || users.length > 0 || isHeldUp ? clock.now() : null;
  });
}
