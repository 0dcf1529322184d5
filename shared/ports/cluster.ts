import type { JsonObject } from '../model/objects/json.ts';
import type { Discovery, LiveMetadata, LiveObject, ObjectVersion } from '../model/objects/live-object.ts';
import type { Manifest, ObjectRef } from '../model/objects/manifest.ts';
import type { ClusterAddress } from '../model/settings/cluster-definition.ts';

export interface ListQuery {
  apiVersion: string;
  kind: string;
  /** All namespaces when absent. */
  namespace?: string;
  labelSelector?: string;
  /** Such as `type=Warning`. Each kind allows only a few fields. */
  fieldSelector?: string;
  /** The list ends once it has at least this many objects. */
  limit?: number;
}

export interface PatchOptions {
  manager: string;
  seen: ObjectVersion;
  dryRun?: boolean;
}

export interface ApplyOptions {
  manager: string;
  force?: boolean;
  dryRun?: boolean;
}

/**
 * One cluster, as one identity. Every method throws `ClusterError` and nothing else. A kind that is not in the cached
 * discovery makes it look again before it answers `unserved`. The namespace of a cluster-scoped kind is ignored.
 */
export interface Cluster {
  /** Cached for a short while unless `fresh`. */
  discover(options?: { fresh?: boolean }): Promise<Discovery>;
  /** The server's `gitVersion`. */
  version(): Promise<string>;
  /** `undefined` only when the server says that this object is not there. */
  get(ref: ObjectRef): Promise<LiveObject | undefined>;
  getMetadata(ref: ObjectRef): Promise<LiveMetadata | undefined>;
  /** All pages. */
  list(query: ListQuery): Promise<LiveObject[]>;
  listMetadata(query: ListQuery): Promise<LiveMetadata[]>;
  /** Server-side apply with strict field validation. A UID or resourceVersion in the manifest is a precondition. */
  apply(manifest: Manifest, options: ApplyOptions): Promise<{ object: LiveObject; created: boolean }>;
  /** A dry-run create. It resolves when the manifest is valid as a new object, even if its name is taken. */
  validateCreate(manifest: Manifest): Promise<void>;
  mergePatch(ref: ObjectRef, patch: JsonObject, options: PatchOptions): Promise<LiveObject>;
  /** `gone` also when it was not there; `terminating` while finalizers or a grace period hold it. */
  delete(ref: ObjectRef, options: { seen: ObjectVersion; foreground?: boolean }): Promise<'gone' | 'terminating'>;
  /** A self-contained kubeconfig for this identity, for Helm's `lookup`. It is a secret. */
  kubeconfig(): Promise<string>;
}

/** The same cluster, with each of its requests made through `wrap`. */
export function wrapCalls(cluster: Cluster, wrap: <T>(call: () => Promise<T>) => Promise<T>): Cluster {
  return {
    discover: (options) => wrap(() => cluster.discover(options)),
    version: () => wrap(() => cluster.version()),
    get: (ref) => wrap(() => cluster.get(ref)),
    getMetadata: (ref) => wrap(() => cluster.getMetadata(ref)),
    list: (query) => wrap(() => cluster.list(query)),
    listMetadata: (query) => wrap(() => cluster.listMetadata(query)),
    apply: (manifest, options) => wrap(() => cluster.apply(manifest, options)),
    validateCreate: (manifest) => wrap(() => cluster.validateCreate(manifest)),
    mergePatch: (ref, patch, options) => wrap(() => cluster.mergePatch(ref, patch, options)),
    delete: (ref, options) => wrap(() => cluster.delete(ref, options)),
    kubeconfig: () => cluster.kubeconfig(),
  };
}

export interface Clusters {
  /** Does no I/O: credentials are fetched on first use, and clients are kept between calls. */
  connect(address: ClusterAddress): Cluster;
}
