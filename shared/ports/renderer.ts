import type { JsonObject } from '../model/objects/json.ts';
import type { ObjectRef } from '../model/objects/manifest.ts';
import type { Problem } from '../model/problems/problem.ts';
import type { BundleSettings } from '../model/settings/bundle-settings.ts';
import type { ClusterDefinition, SecretReference } from '../model/settings/cluster-definition.ts';
import type { ReferenceRead } from '../model/state/references-read.ts';
import type { Rendered } from '../model/state/stored-render.ts';

/** A dropped object. `name` is its key's last segment, whose extension says how to read it. */
export interface DroppedFile {
  name: string;
  body: Uint8Array;
}

/** A remote chart or archive as it was when the revision was made. Every later render uses these very bytes. */
export interface Remote {
  /** `sha256:<hex>` of `body`. */
  digest: string;
  version?: string;
  body: Uint8Array;
}

/** Addresses that start with `from` are fetched from `to`. */
export interface Mirror {
  from: string;
  to: string;
  auth?: { username?: string | SecretReference; password?: string | SecretReference; ecr?: true };
}

/** What the policy lets a bundle reach. Each check throws an `InputError` that may pass. */
export interface Permissions {
  mirrors?: Mirror[];
  checkSource(url: string): void;
  checkSecret(name: string): void;
  checkKmsKey(arn: string): void;
  /**
   * Scopes must be settled first: a reference without a namespace counts as cluster-scoped. `how` says how the bundle
   * reaches objects that are not its own.
   */
  checkObjects(refs: ObjectRef[], how?: string): void;
}

/** Reads a ConfigMap or Secret of the target cluster. Undefined when it is absent. */
export type ObjectReader = (ref: ObjectRef) => Promise<JsonObject | undefined>;

export interface BundleInput {
  name: string;
  archive: DroppedFile;
  /** The content of `flags/<bundle>.yaml`. */
  flags?: Uint8Array;
  /** Awaited before that many more bytes are unpacked. */
  reserve?: (bytes: number) => Promise<void>;
}

/** What Helm needs to know of the cluster. Other renderers never ask for it. */
export interface Capabilities {
  kubeVersion: string;
  /** Sorted: each `group/version` and each `group/version/Kind`. */
  apiVersions: string[];
}

export interface RenderContext {
  isUpgrade: boolean;
  /** `.Release.Revision`, which is 1 when left out. */
  revision?: number;
  /** Absent when there is no cluster, as in `kubedrop render`. */
  capabilities?: Capabilities;
  /** A kubeconfig for `lookup`. Called only for a chart that uses it. */
  kubeconfig?: () => Promise<string>;
}

/** One release for one cluster, with its flags merged and their references read. */
export interface PreparedRelease {
  /** A digest of its source files, flags, name, namespace and render options. */
  inputs: string;
  chart?: {
    /** Like `inputs`, but of what Helm is given: with the types of numbers, and without ignored files. */
    inputs: string;
    releaseName: string;
    /** Its output may depend on `.Release.Revision`. */
    readsRevision: boolean;
  };
  /** It is a chart, so its output depends on `RenderContext`. */
  readsCluster: boolean;
  /** Rendering it starts no program, and takes less time than asking the cache. */
  isPlain?: boolean;
  /** It uses `lookup`, chance or the clock, so its output must not be shared. */
  volatile: boolean;
  /** Values that came from secret references. They must be masked wherever text leaves the functions. */
  secretValues: string[];
  /** What its flags and variables were read from, outside the bundle. */
  references: ReferenceRead[];
  /** What it has had to do without so far. The render's warnings repeat them. */
  placeholders?: { readonly warnings: Problem[] };
  render(context: RenderContext): Promise<Rendered>;
}

export type LabelledCluster = Pick<ClusterDefinition, 'name' | 'labels'>;

/** An unpacked bundle. Every method reports bad input as an `InputError`. */
export interface OpenBundle extends AsyncDisposable {
  /** Over its files and flags: equal for the same files packed again. */
  readonly digest: string;
  readonly outline: BundleSettings;
  /** About the bundle as a whole, such as flags for a release that it lacks. No render repeats them. */
  readonly warnings: Problem[];
  /**
   * Finds the faults that need no access to a cluster: bad manifests, missing files, references that the policy forbids.
   * The files of a release that differs by cluster are read for `clusters` alone.
   */
  check(permissions: Permissions, clusters?: LabelledCluster[]): Promise<void>;
  /**
   * Resolves and downloads remote charts and sources, by `remoteKey`: those that `clusters` need, and those that any
   * other cluster could. With `only`, it takes just what these releases need on `clusters`. With `pins`, by
   * `remoteKey`, it takes just those, at those versions.
   */
  fetchRemotes(
    permissions: Permissions,
    clusters?: (LabelledCluster | undefined)[],
    only?: string[],
    pins?: Record<string, { version?: string | undefined }>,
  ): Promise<Record<string, Remote>>;
  /**
   * By release, a digest of all in the bundle that goes into it on any cluster. A release that reads values from outside
   * has none, since it may change while the bundle doesn't.
   */
  releaseDigests(): Promise<Record<string, string>>;
  /** Which of the remote sources the release has on this cluster. */
  remoteKey(release: string, cluster: LabelledCluster | undefined): string;
  prepare(
    release: string,
    options: {
      cluster: Pick<ClusterDefinition, 'name' | 'labels' | 'flags' | 'variables'> | undefined;
      permissions: Permissions;
      remote?: Remote;
      readObject?: ObjectReader;
      /** The render is only looked at. What needs a cluster or a key that is not at hand gets a placeholder. */
      placeholders?: boolean;
    },
  ): Promise<PreparedRelease>;
}

export interface Renderer {
  /** Names this build of the renderer: its format, and the versions of Helm and kustomize. */
  build(): Promise<string>;
  /** The same references as they are now. */
  readAgain(
    reads: ReferenceRead[],
    access: { permissions: Permissions; readObject: ObjectReader },
  ): Promise<ReferenceRead[]>;
  open(input: BundleInput): Promise<OpenBundle>;
}
