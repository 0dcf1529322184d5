import { noop, pick } from 'es-toolkit';
import { flagsKey, POLICY_KEY } from '../../shared/model/api/bucket-keys.ts';
import { digestOf } from '../../shared/model/objects/json.ts';
import { refOf } from '../../shared/model/objects/manifest.ts';
import { bundleStateKey } from '../../shared/model/state/state-keys.ts';
import { ownersOf } from './ledger.ts';
import { configMap, patchTo } from './objects.ts';
import type { Bundle } from './renderer.ts';
import { isHook, NAMESPACE, withFlags } from './renderer.ts';
import { EPOCH } from './scheduler.ts';
import type { Action, Script, ScriptedBundle } from './script.ts';
import { PARAMETER, PLATFORM, SHOP, toBundle } from './script.ts';
import type { World } from './world.ts';

const BY_HAND = { manager: 'kubectl-create' };

/** What has been asked for one bundle so far. */
export class Wishes {
  /** Null while the bundle's key is deleted. */
  dropped: ScriptedBundle | null = null;
  flags: Record<string, string> | null = null;
  /** The latest drop that can become Ready. */
  sound: ScriptedBundle | undefined;
  hasDeleted = false;
  hasSuspended = false;
  resumedAt = Number.NEGATIVE_INFINITY;
  /** The releases that have been resumed by name. */
  readonly resumed = new Set<string>();
  /** The answer to a rollback that nothing has come after. */
  lastRollback: (() => Result | undefined) | undefined;
  /** These two hold revisions. */
  readonly approved = new Set<number>();
  readonly unfrozen = new Set<number>();

  get last(): Bundle | null {
    return this.dropped && withFlags(toBundle(this.dropped), this.flags);
  }
}

/** The people around the bundles. */
export class Users {
  readonly wishes = { [SHOP]: new Wishes(), [PLATFORM]: new Wishes() };
  /** `cluster/name` of each object that someone has changed, deleted or replaced by hand. */
  readonly touched = new Set<string>();
  /** Every value that the planted secret has had. */
  readonly secrets: string[] = [];
  readonly #world: World;
  #toleratesDrift = false;

  constructor(world: World, { gates }: Script) {
    this.#world = world;
    this.#rotate();
    if (gates) void world.drop.put(POLICY_KEY, JSON.stringify(policyOf(gates)));
  }

  /** The bundles that have ever been dropped. */
  get bundles(): string[] {
    return [PLATFORM, SHOP].filter((bundle) => this.wishes[bundle].dropped || this.wishes[bundle].hasDeleted);
  }

  act(action: Action): void {
    const world = this.#world;
    world.trace?.(`USER ${JSON.stringify(action)}`);
    world.count(action.do);
    if ('bundle' in action) this.#actOn(action, this.wishes[action.bundle]);
    else if (action.do === 'edit by hand') this.#editByHand(action);
    else if (action.do === 'add cluster') this.#addCluster(action);
    else if (action.do === 'reconcile') world.startReconcile();
    else this.#rotate();
  }

  /** Returns whether anything was waiting for it. */
  approve(bundle: string): boolean {
    const status = this.#world.status(bundle);
    const gate = status?.gates?.find(({ kind }) => kind === 'approval');
    if (!gate && !status?.waves.some(({ state }) => state === 'awaiting-approval')) return false;
    const revision = gate?.revision ?? this.#latestRevision(bundle);
    this.wishes[bundle].approved.add(revision);
    this.#world.ask('approve', bundle, { revision });
    return true;
  }

  #latestRevision(bundle: string): number {
    return this.#world.read<StoredBundle>('state', bundleStateKey(bundle))?.head?.revision ?? 0;
  }

  #actOn(action: Extract<Action, { bundle: string }>, wishes: Wishes): unknown {
    const [world, { bundle }] = [this.#world, action];
    if (!['sync', 'approve', 'break-freeze'].includes(action.do)) wishes.lastRollback = undefined;
    switch (action.do) {
      case 'drop':
        Object.assign(wishes, { dropped: action.content }, !action.isBad && { sound: action.content });
        this.#toleratesDrift ||= Object.values(action.content.releases).some(
          ({ drift }) => drift === 'warn' || drift === 'none',
        );
        return world.push(bundle, toBundle(action.content));
      case 'delete':
        Object.assign(wishes, { dropped: null, hasDeleted: true });
        return world.delete(bundle);
      case 'set flags':
        wishes.flags = action.flags;
        return action.flags
          ? world.drop.put(flagsKey(bundle), JSON.stringify(action.flags))
          : world.drop.delete(flagsKey(bundle));
      case 'rollback':
        return this.#rollBack(bundle, action.by);
      case 'sync':
        return world.ask('sync', bundle, { full: action.full });
      case 'approve':
        return this.approve(bundle);
      case 'break-freeze':
        wishes.unfrozen.add(this.#latestRevision(bundle));
        return world.ask('break-freeze', bundle, { revision: this.#latestRevision(bundle), reason: 'An outage' });
      default:
        wishes.hasSuspended = true;
        if (action.do === 'resume') wishes.resumedAt = world.scheduler.now();
        if (action.do === 'resume' && action.release) wishes.resumed.add(action.release);
        return world.ask(action.do, bundle, pick(action, ['cluster', 'release']));
    }
  }

  #rollBack(bundle: string, by: number): void {
    const [world, wishes] = [this.#world, this.wishes[bundle]];
    const answer = world.ask('rollback', bundle, { revision: Math.max((world.status(bundle)?.revision ?? 0) - by, 1) });
    // Requests that are made within half a minute may be carried out in either order.
    if (world.scheduler.now() - wishes.resumedAt > 30_000) wishes.lastRollback = answer;
  }

  #rotate(): void {
    this.secrets.push(digestOf(['secret', this.secrets.length]));
    this.#world.parameters.set(PARAMETER, this.secrets.at(-1));
  }

  #addCluster({ name, env, hasBystander }: Extract<Action, { do: 'add cluster' }>): void {
    const cluster = this.#world.addCluster(name, { env });
    if (!hasBystander) return;
    // Controllers and people copy labels, so ours on an object proves nothing.
    const bystander = configMap('bystander', 'foreign');
    Object.assign(bystander.metadata, { namespace: NAMESPACE, labels: { 'release.kubedrop.dev/web': 'true' } });
    void cluster.apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: NAMESPACE } }, BY_HAND);
    void cluster.apply(bystander, BY_HAND);
  }

  #editByHand(edit: Extract<Action, { do: 'edit by hand' }>): void {
    const clusters = [...this.#world.clusters];
    const [name, cluster] = clusters[edit.pick % clusters.length] ?? [];
    const deployed =
      cluster?.objects().filter((each) => ownersOf(each).length > 0 && each.metadata.namespace && !isHook(each)) ?? [];
    const object = deployed[Math.floor(edit.pick / clusters.length) % deployed.length];
    if (!object) return;
    const ref = refOf(object);
    const { apiVersion, kind, ...metadata } = ref;
    // A workload that is deleted and never put back is truly not ready, which would leave nothing to converge on.
    const how = kind === 'ConfigMap' || !this.#toleratesDrift ? edit.how : 'change';
    this.touched.add(`${name}/${ref.name}`);
    if (how === 'change') {
      cluster.edit(ref, patchTo(object, 'edited'));
      return;
    }
    if (how === 'delete slowly') {
      cluster.edit(ref, { metadata: { finalizers: ['example.com/slow'] } }, 'operator');
      this.#world.scheduler.after(100 + 20 * edit.pick, () =>
        cluster.edit(ref, { metadata: { finalizers: null } }, 'operator'),
      );
    }
    cluster.remove(ref);
    if (how !== 'replace' || cluster.peek(ref)) return;
    cluster.apply({ apiVersion, kind, metadata, ...patchTo(object, 'foreign') }, BY_HAND).catch(noop);
  }
}

function policyOf({ approval, freeze }: Script['gates']): object {
  const [from, until] = freeze?.map((ms) => new Date(EPOCH + ms).toISOString()) ?? [];
  return {
    rules: [{ bundles: '*', ...(approval && { approval: { clusters: 'env=prod' } }) }],
    ...(freeze && { freezes: [{ clusters: 'env=prod', from, until, reason: 'Holidays' }] }),
  };
}
