import { type JsonObject, valueAt } from '../../../shared/model/objects/json.ts';
import type { LiveObject, ObjectVersion } from '../../../shared/model/objects/live-object.ts';
import {
  describeRef,
  groupKindOf,
  groupOf,
  idOf,
  type Manifest,
  type ObjectRef,
  refOf,
} from '../../../shared/model/objects/manifest.ts';
import type { ApplyOptions, Cluster, ListQuery, PatchOptions } from '../../../shared/ports/cluster.ts';
import { ClusterError } from '../../../shared/ports/cluster-error.ts';
import { applied, merged, type Owned, ownersIn, updated, type Writer } from './field-ownership.ts';
import { assemble, checkSeen, contentOf, ownedIn, selects } from './live-object.ts';
import { checkImmutable } from './served-kinds.ts';
import { type Cause, StoredObjects, type Write } from './stored-objects.ts';

export type { Write };

export interface Call {
  method: Exclude<keyof Cluster, 'kubeconfig'>;
  ref?: ObjectRef;
}

const namespaceRef = (name: string): ObjectRef => ({ apiVersion: 'v1', kind: 'Namespace', name });

/**
 * A cluster for the simulation, with no time or chance of its own. It has no schemas, so it neither defaults nor
 * validates, and all lists are atomic. `cluster-contract.test.ts` holds it to a real server's behaviour.
 */
export class MemoryCluster implements Cluster {
  /** Wraps every call, which takes effect in one step inside `perform`: the place to delay it, fail it or lose its answer. */
  intercept: <T>(call: Call, perform: () => T) => Promise<T> | T = (_call, perform) => perform();
  /** Sees every change that takes effect, whoever made it. */
  onWrite: (write: Write) => void = () => {};
  /** Sees what an apply or a dry run would store, and may throw a `ClusterError` as admission would. */
  admit: (object: Manifest) => void = () => {};
  readonly unavailableGroups = new Set<string>();
  readonly #stored = new StoredObjects((write) => this.onWrite(structuredClone(write)));
  readonly #name: string;
  readonly #now: () => number;
  #created = 0;

  /** UIDs begin with `name`, so a rebuilt cluster needs another. */
  constructor({ name = 'memory', now = () => 0 }: { name?: string; now?: () => number } = {}) {
    this.#name = name;
    this.#now = now;
    for (const name of ['default', 'kube-system']) {
      this.#apply({ apiVersion: 'v1', kind: 'Namespace', metadata: { name } }, { manager: 'kube-apiserver' });
    }
  }

  discover() {
    return this.#call({ method: 'discover' }, () => ({
      kinds: new Map(
        [...this.#stored.kinds].filter(([, kind]) => !this.unavailableGroups.has(groupOf(kind.apiVersions[0] ?? ''))),
      ),
      unavailableGroups: this.unavailableGroups,
    }));
  }

  version() {
    return this.#call({ method: 'version' }, () => 'v1.34.0');
  }

  get(ref: ObjectRef) {
    return this.#call({ method: 'get', ref }, () => this.#find(ref));
  }

  getMetadata(ref: ObjectRef) {
    return this.#call({ method: 'getMetadata', ref }, () => this.#find(ref)?.metadata);
  }

  list(query: ListQuery) {
    return this.#call({ method: 'list' }, () => this.#list(query));
  }

  listMetadata(query: ListQuery) {
    return this.#call({ method: 'listMetadata' }, () => this.#list(query).map(({ metadata }) => metadata));
  }

  apply(manifest: Manifest, options: ApplyOptions) {
    return this.#call({ method: 'apply', ref: refOf(manifest) }, () => this.#apply(manifest, options));
  }

  validateCreate(manifest: Manifest) {
    return this.#call({ method: 'validateCreate', ref: refOf(manifest) }, () => {
      this.#checkCreate(this.#scoped(refOf(manifest)));
      this.admit(manifest);
    });
  }

  mergePatch(ref: ObjectRef, patch: JsonObject, { manager, seen, dryRun }: PatchOptions) {
    return this.#call({ method: 'mergePatch', ref }, () => {
      const live = this.#find(ref);
      if (!live) throw new ClusterError('stale', `${describeRef(ref)} not found`);
      checkSeen(live, seen);
      if (dryRun) return merged(live, patch) as LiveObject;
      return this.#patch(live, patch, { verb: 'mergePatch', manager });
    });
  }

  delete(ref: ObjectRef, { seen, foreground }: { seen: ObjectVersion; foreground?: boolean }) {
    return this.#call({ method: 'delete', ref }, () => {
      const live = this.#find(ref);
      if (!live) return 'gone';
      checkSeen(live, seen);
      const outcome = this.#stored.delete(live, { verb: 'delete' }, this.#time());
      return foreground ? 'terminating' : outcome;
    });
  }

  async kubeconfig() {
    return JSON.stringify({ apiVersion: 'v1', kind: 'Config', 'current-context': this.#name });
  }

  // The test's own hands, which `intercept` doesn't see. They do nothing to an object that is absent.

  objects(): LiveObject[] {
    return structuredClone(this.#stored.all());
  }

  peek(ref: ObjectRef): LiveObject | undefined {
    return structuredClone(this.#stored.find(ref));
  }

  /** A merge patch by a user or a controller. */
  edit(ref: ObjectRef, patch: JsonObject, manager = 'kubectl-edit'): void {
    const live = this.#stored.find(ref);
    if (live) this.#patch(live, patch, { verb: 'edit', manager });
  }

  setStatus(ref: ObjectRef, status: JsonObject): void {
    const live = this.#stored.find(ref);
    if (live) this.#stored.save({ ...live, status: structuredClone(status) }, { verb: 'status' });
  }

  /** `kubectl delete`. */
  remove(ref: ObjectRef): void {
    const live = this.#stored.find(ref);
    if (live) this.#stored.delete(live, { verb: 'edit', manager: 'kubectl' }, this.#time());
  }

  async #call<T>(call: Call, perform: () => T): Promise<T> {
    return this.intercept(call, () => structuredClone(perform()));
  }

  #isNamespaced({ apiVersion, kind }: ListQuery): boolean {
    if (this.unavailableGroups.has(groupOf(apiVersion))) throw new ClusterError('transient', `${apiVersion} is down`);
    const served = this.#stored.kinds.get(groupKindOf({ apiVersion, kind }));
    if (served?.apiVersions.includes(apiVersion)) return served.namespaced;
    throw new ClusterError('unserved', `the cluster does not serve the kind ${kind} in ${apiVersion}`);
  }

  #scoped({ namespace, ...ref }: ObjectRef): ObjectRef {
    if (!this.#isNamespaced(ref)) return ref;
    if (!namespace) throw new ClusterError('invalid', `a ${ref.kind} needs a namespace`);
    return { ...ref, namespace };
  }

  #find(ref: ObjectRef): LiveObject | undefined {
    const live = this.#stored.find(this.#scoped(ref));
    return live && { ...live, apiVersion: ref.apiVersion };
  }

  #list(query: ListQuery): LiveObject[] {
    const namespace = this.#isNamespaced(query) ? query.namespace : undefined;
    return this.#stored
      .all()
      .filter((object) => groupKindOf(object) === groupKindOf(query))
      .filter(({ metadata }) => !namespace || metadata.namespace === namespace)
      .filter(({ metadata }) => selects(query.labelSelector, (key) => metadata.labels?.[key]))
      .filter((object) => selects(query.fieldSelector, (key) => valueAt(object, ...key.split('.'))))
      .sort((a, b) => (idOf(refOf(a)) < idOf(refOf(b)) ? -1 : 1))
      .slice(0, query.limit)
      .map((object) => ({ ...object, apiVersion: query.apiVersion }));
  }

  #apply(manifest: Manifest, { manager, force = false, dryRun }: ApplyOptions) {
    const ref = this.#scoped(refOf(manifest));
    const live = this.#find(ref);
    const writer = this.#writer(manager, 'Apply', ref);
    let owned: Owned = live ? ownedIn(live) : { content: { metadata: {} }, owners: [] };
    if (live && owned.owners.length === 0) {
      const unknown = this.#writer('before-first-apply', 'Update', ref);
      owned = updated({ content: {}, owners: [] }, owned.content, unknown);
    }
    // The server merges first, so a conflict is reported even when the preconditions fail too.
    const object = assemble(live ?? this.#blank(ref), applied(owned, contentOf(manifest), writer, force), live);
    if (live) checkSeen(live, manifest.metadata as Partial<ObjectVersion>);
    else if (manifest.metadata.uid) throw new ClusterError('stale', `uid mismatch: there is no ${describeRef(ref)}`);
    else this.#checkCreate(ref);
    if (live) checkImmutable(live, object);
    this.admit(object);
    return { object: dryRun ? object : this.#stored.save(object, { verb: 'apply', manager }), created: !live };
  }

  #patch(live: LiveObject, patch: JsonObject, cause: Required<Cause>): LiveObject {
    const patched = merged(live, patch) as LiveObject;
    const owners = ownersIn(patched.metadata.managedFields ?? live.metadata.managedFields);
    const content = contentOf(patched);
    const writer = this.#writer(cause.manager, 'Update', live);
    // Updates to an object without managers are not tracked until it is next applied.
    const owned =
      owners.length > 0 ? updated({ content: contentOf(live), owners }, content, writer) : { content, owners };
    const object = assemble(live, owned, live);
    checkImmutable(live, object);
    return this.#stored.save(object, cause);
  }

  #checkCreate(ref: ObjectRef): void {
    if (ref.namespace && !this.#stored.find(namespaceRef(ref.namespace))) {
      throw new ClusterError('no-namespace', `namespaces "${ref.namespace}" not found`);
    }
    const leaving = this.#stored.holdersOf(ref).find(({ metadata }) => metadata.deletionTimestamp);
    if (leaving) throw new ClusterError('transient', `${describeRef(refOf(leaving))} is being terminated`);
  }

  #blank({ apiVersion, kind, ...names }: ObjectRef): LiveObject {
    const uid = `${this.#name}-${++this.#created}`;
    const metadata = { ...names, uid, resourceVersion: '', creationTimestamp: this.#time() };
    const status = { conditions: [{ type: 'Established', status: 'True' }] };
    return { apiVersion, kind, metadata, ...(kind === 'CustomResourceDefinition' && { status }) };
  }

  #writer(manager: string, operation: Writer['operation'], { apiVersion }: { apiVersion: string }): Writer {
    return { manager, operation, apiVersion, time: this.#time() };
  }

  #time(): string {
    return new Date(this.#now()).toISOString().replace(/\.\d+/, '');
  }
}
