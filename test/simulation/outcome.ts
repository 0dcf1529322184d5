import { labelOf } from '../../shared/core/ownership/release-metadata.ts';
import type { StoredTarget } from '../../shared/engine/state/stored-target.ts';
import { bundleKey } from '../../shared/model/api/bucket-keys.ts';
import type { BundleStatus } from '../../shared/model/api/status.ts';
import type { LiveObject } from '../../shared/model/objects/live-object.ts';
import { targetKey } from '../../shared/model/state/state-keys.ts';
import { executionOf } from './hook-watch.ts';
import { isHealthy, objectsOf, ownersOf } from './ledger.ts';
import { valueIn } from './objects.ts';
import { type Bundle, isHook } from './renderer.ts';
import { bundleOf } from './script.ts';
import type { Watch } from './watch.ts';
import type { World } from './world.ts';

/* What must hold once the faults have stopped. Each function lists what is not so. */

export const HANDING_OVER = 'is still being handed over';

/** A hook's object stays as its policy says. One of a execution that was cut short may be at work, and stays too. */
function mayLinger(world: World, cluster: string, release: string, job: LiveObject, isListed = false): boolean {
  const { annotations = {} } = job.metadata;
  // As with Helm, an uninstall leaves what its own hooks' policies leave.
  if (annotations['helm.sh/hook-delete-policy'] !== 'hook-succeeded') {
    return isListed || annotations['helm.sh/hook'] === 'pre-delete';
  }
  const token = world.read<StoredTarget>('state', targetKey(cluster, release))?.desired?.hooks.token ?? '';
  return isListed && !executionOf(job).endsWith(token);
}

/** A cluster holds exactly this bundle: each object, from just the releases that have it, and nothing else of ours. */
function differences(watch: Watch, cluster: string, owner: string, bundle: Bundle | null): string[] {
  const { world } = watch;
  const live = world.cluster(cluster).objects();
  const releases = bundle?.releases ?? [];
  const lacking = releases.flatMap(({ name: release }) =>
    objectsOf(bundle, release).flatMap((desired) => {
      const { name } = desired.metadata;
      const found = live.find(({ metadata }) => metadata.name === name);
      const hasValue = valueIn(found) === valueIn(desired) || watch.yieldsToSibling(release, name);
      const isRight = found && hasValue && isHealthy(found) && ownersOf(found).includes(release);
      if (isRight || watch.isLeftAlone(cluster, name)) return [];
      return `${cluster}/${name} is ${valueIn(found)} from [${ownersOf(found)}], not ${valueIn(desired)} from ${release}`;
    }),
  );
  const leaked = live.flatMap((object) =>
    ownersOf(object)
      .filter((release) => bundleOf(release) === owner)
      .flatMap((release) => {
        const { name } = object.metadata;
        const isListed = releases.find((each) => each.name === release)?.objects.some((o) => o.metadata.name === name);
        if (isHook(object) ? mayLinger(world, cluster, release, object, isListed) : isListed) return [];
        // A held-up patch may rename the field manager of an object that a user has made, which no removal may touch.
        if (valueIn(object) === 'foreign' && !object.metadata.labels?.[labelOf(release)]) return [];
        const isMoving = objectsOf(bundle).some(({ metadata }) => metadata.name === name);
        return `${cluster}/${name} ${isMoving ? HANDING_OVER : 'is left over'} from ${release}`;
      }),
  );
  return [...lacking, ...leaked];
}

const describeStatus = (status?: BundleStatus) => `${status?.bundle} is ${status?.phase}: ${status?.message}`;

export function isHeld(status: BundleStatus | undefined): boolean {
  return status?.targets.some(({ hold }) => hold) ?? false;
}

/** Whatever was dropped, the status is about it, and nothing is still under way or blames a fault that has passed. */
export function unsettled({ world, users }: Watch, name: string): string[] {
  const last = users.wishes[name].dropped;
  const status = world.status(name);
  const etag = world.drop.objects.get(bundleKey(name, 'json'))?.etag;
  if (last && status?.etag !== etag) return [`the last drop has not been read; ${describeStatus(status)}`];
  // A suspended target goes on showing how its last run ended.
  const active = status?.targets.filter(({ phase }) => phase !== 'Suspended') ?? [];
  const problems = [status, ...active].flatMap((each) => each?.problems ?? []);
  const isPassing = problems.some(({ reason }) => ['DeadLetter', 'ClusterUnreachable', 'ServerError'].includes(reason));
  const isBusy = status?.targets.some(
    ({ phase, message }) => ['Applying', 'Waiting', 'Removing'].includes(phase) || (phase === 'Pending' && !message),
  );
  const isUnread = !last && status && !status.removal && !['Removed', 'Orphaned'].includes(status.phase);
  return isPassing || isBusy || isUnread ? [describeStatus(status)] : [];
}

/** Each cluster that a rollback holds, and that says it is Ready, holds exactly the revision that it was sent back to. */
export function offTheirHold(watch: Watch, name: string): string[] {
  const byCluster = Map.groupBy(watch.world.status(name)?.targets ?? [], ({ cluster }) => cluster);
  return [...byCluster].flatMap(([cluster, targets]) => {
    const revision = targets[0]?.hold?.revision ?? 0;
    const bundle = watch.ledger.bundleAt(name, revision);
    const isBack = targets.every(
      ({ hold, phase }) => hold?.kind === 'rollback' && hold.revision === revision && phase === 'Ready',
    );
    if (!bundle || !isBack) return [];
    // `onFailure` takes back the release that failed, and brings back none that the newer revision has removed.
    const isAutomatic = targets.every(({ hold }) => /^revision \d+ failed/.test(hold?.reason ?? ''));
    // A release that is resumed by itself goes again if the newer revision has removed it.
    const { resumed } = watch.users.wishes[name];
    const mayBeGone = (release: string) => isAutomatic || resumed.has(release);
    const releases = bundle.releases.filter(({ name }) => !mayBeGone(name) || targets.some((t) => t.release === name));
    // What has moved from such a release to one that went back is wanted by both revisions, and stays.
    const gone = bundle.releases.filter((release) => !releases.includes(release));
    const staying = objectsOf({ releases: gone }).map(({ metadata }) => `${cluster}/${metadata.name} is left over`);
    const found = differences(watch, cluster, name, { ...bundle, releases });
    return found.filter((each) => !staying.some((start) => each.startsWith(start)));
  });
}

export function unconverged(watch: Watch, name: string): string[] {
  const [{ world }, { last }] = [watch, watch.users.wishes[name]];
  const status = world.status(name);
  const isTold = last ? status?.phase === 'Ready' : !status || status.phase === 'Removed';
  return [
    ...(isTold ? unsettled(watch, name) : [describeStatus(status)]),
    ...[...world.clusters.keys()].flatMap((cluster) => differences(watch, cluster, name, last)),
  ];
}
