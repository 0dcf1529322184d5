import { difference } from 'es-toolkit';
import { digestAnnotationOf } from '../../shared/core/ownership/release-metadata.ts';
import type { StoredTarget } from '../../shared/engine/state/stored-target.ts';
import type { LiveObject } from '../../shared/model/objects/live-object.ts';
import type { Manifest } from '../../shared/model/objects/manifest.ts';
import { idOf } from '../../shared/model/objects/manifest.ts';
import { targetName } from '../../shared/model/state/bundle-state.ts';
import type { StepMessage } from '../../shared/model/state/messages.ts';
import { targetKey } from '../../shared/model/state/state-keys.ts';
import type { Write } from '../support/memory/stored-objects.ts';
import { HookWatch } from './hook-watch.ts';
import type { Directive } from './ledger.ts';
import { has, objectsOf, ownersOf } from './ledger.ts';
import { valueIn } from './objects.ts';
import type { Release } from './renderer.ts';
import { isHook } from './renderer.ts';
import { KEPT } from './script.ts';
import type { Watch } from './watch.ts';

/** Whether each change that kubedrop makes to a cluster is one that it may make. */
export class WriteWatch {
  /** How many there have been. */
  count = 0;
  readonly #watch: Watch;
  /** By key. */
  readonly #fences = new Map<string, string>();
  /** By fence. */
  readonly #closedAt = new Map<string, number>();
  /** These two are by UID. */
  readonly #lateCreates = new Set<string>();
  readonly #createdAt = new Map<string, number>();
  readonly #hooks = new HookWatch();

  constructor(watch: Watch) {
    this.#watch = watch;
  }

  noteFence(key: string, fence = ''): void {
    const { world } = this.#watch;
    const before = this.#fences.get(key);
    if (before && before !== fence) this.#closedAt.set(before, world.scheduler.now());
    this.#fences.set(key, fence);
    world.trace?.(`  ${key} has the fence ${fence}`);
  }

  check(cluster: string, write: Write): void {
    const { verb, manager, before, after } = write;
    if (!before) this.#createdAt.set(after.metadata.uid, this.#watch.world.scheduler.now());
    if (verb === 'status' && after && isHook(after)) this.#hooks.noteStatus(cluster, after);
    if (verb === 'collect' && before?.kind === 'Widget' && !before.metadata.deletionTimestamp)
      this.#checkCascade(cluster, before);
    if (verb === 'delete' || manager?.startsWith('kubedrop/')) this.#checkWrite(cluster, write);
  }

  /** Nothing can fence the deletion of a CRD against an instance that is made after the last look. */
  #checkCascade(cluster: string, { metadata }: LiveObject): void {
    const { world, users } = this.#watch;
    users.touched.add(`${cluster}/${metadata.name}`);
    if (this.#createdAt.get(metadata.uid) < world.acting.startedAt)
      this.#watch.report('desired object deleted', `${cluster}/${metadata.name} went with its CRD`);
  }

  #checkWrite(cluster: string, write: Write): void {
    const watch = this.#watch;
    const { verb, ref, before, after } = write;
    const { deliveries, startedAt, limitAt } = watch.world.acting;
    const messages = deliveries.map(({ body }): StepMessage => JSON.parse(body));
    const steps = messages.filter((step) => step.cluster === cluster && idOf(step.ref) === idOf(ref));
    const closedAt = Math.max(...steps.map(({ fence }) => this.#closedAt.get(fence) ?? Number.POSITIVE_INFINITY));
    const now = watch.world.scheduler.now();
    const [isLate, what] = [closedAt <= now, `${verb} of ${cluster}/${ref.name}`];
    this.count++;
    // Only an applier that was already at work when its stage closed can have been held up past its check.
    if (closedAt < startedAt) watch.report('superseded run wrote', what);
    if (now > limitAt + 1000) watch.report('work outlived its invocation', what);
    if (!isLate && steps.every((step) => this.#isSuspended(targetName(step))))
      watch.report('suspended target wrote', what);
    if (isLate && !before && after) {
      watch.world.count('late create');
      this.#lateCreates.add(after.metadata.uid);
    }
    if (before && after) this.#noteTakeover(cluster, write, isLate);
    if (verb === 'apply' && after) this.#checkApply(cluster, write, isLate);
    if (verb !== 'delete' || !before) return;
    if (ownersOf(before).length === 0) watch.report('foreign object deleted', `${cluster}/${ref.name}`);
    else if (!isHook(before)) this.#checkDelete(cluster, before);
  }

  /** A run takes an object from a release that a newer revision has brought back. */
  #noteTakeover(cluster: string, { manager, before, after }: Write, isLate: boolean): void {
    const { ledger, world } = this.#watch;
    const losers = difference(ownersOf(before), ownersOf(after)).filter((each) => manager !== `kubedrop/${each}`);
    if (losers.some((release) => ledger.directives.get(`${cluster}/${release}`)?.at(-1)?.kind === 'deploy'))
      world.count(isLate ? 'late takeover' : 'undone rename');
  }

  #isSuspended(target: string): boolean {
    const latest = this.#watch.ledger.directives.get(target)?.at(-1);
    return latest?.kind === 'suspend' && this.#watch.suspended.get(target) === latest;
  }

  #target(cluster: string, release: string): StoredTarget | undefined {
    return this.#watch.world.read('state', targetKey(cluster, release));
  }

  #checkApply(cluster: string, { manager = '', ref, before, after }: Write, isLate: boolean): void {
    const watch = this.#watch;
    const { ledger, world } = watch;
    const release = manager.slice('kubedrop/'.length);
    const place = `${cluster}/${ref.name}`;
    const entry = this.#target(cluster, release)?.inventory[idOf(ref)];
    if (!entry) watch.report('write outside the inventory', place);
    // A repeat of the very write that the inventory vouches for is late, but it is not an older run's word.
    const mark = after.metadata.annotations?.[digestAnnotationOf(release)] ?? '';
    const isOlder = entry?.receipt && !entry.inFlight && !mark.startsWith(entry.receipt.digest);
    if (isLate && before && isOlder && valueIn(before) !== valueIn(after)) {
      watch.report('superseded run had the last word', `${place} went from ${valueIn(before)} to ${valueIn(after)}`);
    }
    const directives = ledger.directives.get(`${cluster}/${release}`) ?? [];
    const ordered = directives.flatMap(({ bundle, revision }) => ledger.bundleAt(bundle, revision)?.releases ?? []);
    const isOrdered = ({ name, objects }: Release) =>
      name === release && objects.some((each) => each.metadata.name === ref.name && valueIn(each) === valueIn(after));
    if (!ordered.some(isOrdered)) watch.report('wave entered early', `${place} became ${valueIn(after)} unasked`);
    if (!before && ['Widget', 'Job'].includes(ref.kind)) world.count(ref.kind === 'Job' ? 'hook' : 'custom resource');
    if (before && ref.name === 'db' && release === 'store' && ledger.directives.has(`${cluster}/db`))
      world.count('renamed release');
    if (!before && isHook(after) && !isLate && this.#hooks.isRepeat(cluster, after, directives))
      watch.report('finished hook ran again', place);
  }

  #checkDelete(cluster: string, object: LiveObject): void {
    const watch = this.#watch;
    const { name, uid } = object.metadata;
    const [release = '', ...others] = ownersOf(object);
    const place = `${cluster}/${name}`;
    if (others.length > 0 || name === KEPT) watch.report('desired object deleted', `${place} is shared or kept`);
    const key = `${cluster}/${release}`;
    const told = watch.ledger.directives.get(key) ?? [];
    const applied = watch.applied.get(key);
    // An order goes on standing for the revisions that leave its release unchanged.
    const open = told.filter(
      (each) => !applied || each.sequence >= applied.sequence || each.orderedAt === applied.orderedAt,
    );
    if (!open.some((directive) => this.#allowsDelete(directive, cluster, release, object))) {
      watch.report('desired object deleted', `${place}, which no order of ${release} allows`);
    }
    const entry = Object.values(this.#target(cluster, release)?.inventory ?? {}).find(({ ref }) => ref.name === name);
    if (entry?.receipt?.uid === uid && !entry.inFlight)
      watch.report('desired object deleted', `${place}, once applied`);
  }

  #allowsDelete(directive: Directive, cluster: string, release: string, { metadata }: LiveObject): boolean {
    const watch = this.#watch;
    const { name, uid } = metadata;
    if (directive.kind === 'remove' && directive.whole) return true;
    const bundle = watch.ledger.bundleAt(directive.bundle, directive.revision);
    if (has(objectsOf(bundle), name) || bundle?.releases.some(({ failsAt }) => failsAt)) return false;
    const own = objectsOf(bundle, release);
    const isThere = (object: Manifest) =>
      watch.isLeftAlone(cluster, object.metadata.name) || watch.ledger.spell(cluster, 'holds', object);
    return directive.kind === 'remove' || this.#lateCreates.has(uid) || (own.length > 0 && own.every(isThere));
  }
}
