import { memoize } from 'es-toolkit';
import pMap from 'p-map';
import { findCluster } from '../../config/fleet/fleet.ts';
import { compareRenders, type PlacedRender } from '../../core/diff/compare-renders.ts';
import { imagesIn } from '../../core/manifests/images.ts';
import { catchUp } from '../../core/reconcile/unchanged-revisions.ts';
import { settingsAt } from '../../core/rollout/cluster-releases.ts';
import { historyEntryOf } from '../../core/rollout/history.ts';
import type { RequestBody } from '../../model/api/request.ts';
import type { ResultData } from '../../model/api/result.ts';
import { describeRef } from '../../model/objects/manifest.ts';
import { inputError } from '../../model/problems/problem.ts';
import { targetName, targetsOf } from '../../model/state/bundle-state.ts';
import { livingEntries } from '../../model/state/inventory.ts';
import type { TargetId } from '../../model/state/order.ts';
import type { Target } from '../../model/state/target.ts';
import { diffBundle } from '../diff/diff-bundle.ts';
import { fetchFlags, whole } from '../intake/read-upload.ts';
import { readDocument } from '../state/document.ts';
import { targetDocument } from '../state/target-document.ts';
import { exportRevision } from './export.ts';
import { review } from './review.ts';
import { type Asked, readUploaded } from './uploaded.ts';

/** A bundle is told only of its own targets. */
async function ownTarget({ runtime, state }: Asked, id: TargetId): Promise<Target> {
  const known =
    Object.hasOwn(state.slots, targetName(id)) && (await readDocument(runtime.state, targetDocument(id))).value;
  if (known && known.owner === state.bundle) {
    catchUp(known, state.bundle, state.slots[targetName(id)]?.unchanged);
    return known;
  }
  const message = `bundle ${state.bundle} has not deployed release ${id.release} to cluster ${id.cluster}`;
  throw inputError('UnknownTarget', message);
}

async function diff(asked: Asked, { file, resetFlags, cluster }: RequestBody<'diff'>): Promise<ResultData['diff']> {
  const { bundle: name } = asked.state;
  if (cluster !== undefined && !findCluster(asked.fleet, cluster))
    throw inputError('UnknownTarget', `no cluster is registered as ${cluster}`);
  const [archive, flags] = await Promise.all([
    readUploaded(asked, 'diff', file),
    resetFlags ? undefined : fetchFlags(asked.runtime.drop, name),
  ]);
  return diffBundle(
    asked,
    { name, archive, flags: flags && whole(flags).body },
    { clusters: cluster ? [cluster] : undefined },
  );
}

async function history({ state }: Asked): Promise<ResultData['history']> {
  return { revisions: state.revisions.toReversed().map((revision) => historyEntryOf(state, revision)) };
}

async function images({ runtime, state }: Asked): Promise<ResultData['images']> {
  const imagesOf = memoize(async (render: string) =>
    imagesIn((await runtime.renders.load(render))?.objects.map(({ manifest }) => manifest) ?? []),
  );
  async function read({ cluster, release }: TargetId): Promise<ResultData['images']['targets'][number]> {
    const { desired } = (await readDocument(runtime.state, targetDocument({ cluster, release }))).value;
    return { cluster, release, images: desired?.bundle === state.bundle ? await imagesOf(desired.render) : [] };
  }
  return { targets: await pMap(targetsOf(state), read, { concurrency: 16 }) };
}

async function inspect(asked: Asked, id: RequestBody<'inspect'>): Promise<ResultData['inspect']> {
  const target = await ownTarget(asked, id);
  const objects = livingEntries(target.inventory).map(([, { ref, hook, receipt }]) => {
    const applied = receipt ? 'applied' : 'pending';
    return { object: describeRef(ref), apiVersion: ref.apiVersion, state: hook ? 'hook' : applied } as const;
  });
  const own = target.history
    .filter(({ bundle }) => bundle === asked.state.bundle)
    .sort((a, b) => b.revision - a.revision);
  return { objects, revisions: own.map(({ revision, at }) => ({ revision, at: new Date(at).toISOString() })) };
}

async function compare(asked: Asked, { from, to, ...id }: RequestBody<'compare'>): Promise<ResultData['compare']> {
  const target = await ownTarget(asked, id);
  const renderAt = async (number: number): Promise<PlacedRender> => {
    const entry = target.history.find(({ bundle, revision }) => bundle === asked.state.bundle && revision === number);
    const render = entry && (await asked.runtime.renders.load(entry.render));
    if (!render) throw inputError('UnknownRevision', `${targetName(id)} has no stored render of revision ${number}`);
    return { ...entry, ...render };
  };
  const [before, after] = await Promise.all([renderAt(from), renderAt(to)]);
  return compareRenders(before, after, settingsAt(asked.state, to, id)?.prune !== false);
}

/** The requests that change nothing. */
export const queries = { diff, review, export: exportRevision, history, images, inspect, compare };
