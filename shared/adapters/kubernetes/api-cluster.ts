import { isEqual, sumBy } from 'es-toolkit';
import { jsonForYaml } from '../../config/yaml/json-for-yaml.ts';
import { type JsonObject, numberAt, valueAt } from '../../model/objects/json.ts';
import type { Discovery, LiveMetadata, LiveObject, ObjectVersion } from '../../model/objects/live-object.ts';
import { type Manifest, type ObjectRef, refOf } from '../../model/objects/manifest.ts';
import type { ApplyOptions, Cluster, ListQuery, PatchOptions } from '../../ports/cluster.ts';
import { ClusterError } from '../../ports/cluster-error.ts';
import { userOf } from './access.ts';
import { bodyOf, isSuccess, type Refusal, refusalOf } from './answer.ts';
import { classify, isUnrouted, refusedNulls, refusesApplyAsCreate, saysAbsent } from './classify.ts';
import { asNewObject, withoutHeldPorts, withoutNullsAt } from './create-body.ts';
import type { KindAtVersion, Resource } from './discovery.ts';
import type { DiscoveryCache } from './discovery-cache.ts';
import { canExist, collectionPath, listPath, objectPath } from './paths.ts';
import { quotesAdmission, withoutAdmissionText } from './safe-message.ts';
import type { Session } from './session.ts';
import { type ApiRequest, TIMEOUTS } from './transport.ts';

const JSON_TYPE = 'application/json';
const metadataOnly = (as: string): string => `${JSON_TYPE};as=${as};g=meta.k8s.io;v=v1,${JSON_TYPE}`;
const PAGE_SIZE = 5_000;
const MAX_LIST_RESTARTS = 3;
/** The server gives a write up just before we would, so that a slow webhook is named and no write lands late. */
const WRITE_TIMEOUT = `timeout=${TIMEOUTS.answerMs - 1_000}ms`;

type Call = Pick<ApiRequest, 'method' | 'headers'> & { path: (resource: Resource) => string; body?: JsonObject };

type Outcome<T> = { body: T; status: number; refusal?: undefined } | { refusal: Refusal };

interface Page {
  metadata?: { continue?: string };
  items?: LiveObject[] | null;
}

/** A real cluster, as the session's own identity or as a service account that it impersonates. */
export class ApiCluster implements Cluster {
  readonly #session: Session;
  readonly #discovery: DiscoveryCache;
  readonly #serviceAccount: string | undefined;

  constructor(session: Session, discovery: DiscoveryCache, serviceAccount: string | undefined) {
    this.#session = session;
    this.#discovery = discovery;
    this.#serviceAccount = serviceAccount;
  }

  discover({ fresh = false }: { fresh?: boolean } = {}): Promise<Discovery> {
    return fresh ? this.#discovery.fresh() : this.#discovery.current();
  }

  version(): Promise<string> {
    return this.#discovery.version();
  }

  get(ref: ObjectRef): Promise<LiveObject | undefined> {
    return this.#get(ref, JSON_TYPE);
  }

  async getMetadata(ref: ObjectRef): Promise<LiveMetadata | undefined> {
    return (await this.#get(ref, metadataOnly('PartialObjectMetadata')))?.metadata;
  }

  async list(query: ListQuery): Promise<LiveObject[]> {
    const { apiVersion, kind } = query;
    return (await this.#list(query, JSON_TYPE)).map((item) => Object.assign(item, { apiVersion, kind }));
  }

  async listMetadata(query: ListQuery): Promise<LiveMetadata[]> {
    return (await this.#list(query, metadataOnly('PartialObjectMetadataList'))).map((item) => item.metadata);
  }

  async apply(manifest: Manifest, options: ApplyOptions): Promise<{ object: LiveObject; created: boolean }> {
    const outcome = await this.#apply(manifest, options);
    if (!outcome.refusal) return { object: outcome.body, created: outcome.status === 201 };
    if (manifest.metadata.uid || !refusesApplyAsCreate(outcome.refusal, refOf(manifest))) {
      throw await this.#refused(outcome.refusal, refOf(manifest), manifest);
    }
    return { object: await this.#createAndApply(manifest, options), created: true };
  }

  async validateCreate(manifest: Manifest): Promise<void> {
    let { refusal } = await this.#create(manifest, { dryRun: true });
    if (manifest.kind === 'Service' && refusal?.message.includes('port is already allocated')) {
      const live = await this.get(refOf(manifest));
      ({ refusal } = await this.#create(withoutHeldPorts(manifest, live), { dryRun: true }));
    }
    if (refusal && refusal.reason !== 'AlreadyExists') throw classify(refusal, manifest);
  }

  async mergePatch(ref: ObjectRef, patch: JsonObject, options: PatchOptions): Promise<LiveObject> {
    const flags = options.dryRun ? '&dryRun=All' : '';
    const query = `fieldManager=${encodeURIComponent(options.manager)}${flags}&${WRITE_TIMEOUT}`;
    const outcome = await this.#call<LiveObject>(ref, {
      method: 'PATCH',
      path: (resource) => `${objectPath(resource, ref)}?${query}`,
      headers: { 'content-type': 'application/merge-patch+json' },
      body: { ...patch, metadata: { ...(patch.metadata as JsonObject), ...preconditions(options.seen) } },
    });
    if (!outcome.refusal) return outcome.body;
    if (saysAbsent(outcome.refusal, ref)) throw new ClusterError('stale', outcome.refusal.message);
    throw await this.#refused(outcome.refusal, ref, patch);
  }

  async delete(
    ref: ObjectRef,
    options: { seen: ObjectVersion; foreground?: boolean },
  ): Promise<'gone' | 'terminating'> {
    if (!canExist(await this.#discovery.locate(ref), ref)) return 'gone';
    // Left to its default, the policy of a Job or a ReplicationController would orphan the pods.
    const propagationPolicy = options.foreground ? 'Foreground' : 'Background';
    const outcome = await this.#call<JsonObject>(ref, {
      method: 'DELETE',
      path: (resource) => `${objectPath(resource, ref)}?${WRITE_TIMEOUT}`,
      headers: { 'content-type': JSON_TYPE },
      body: { apiVersion: 'v1', kind: 'DeleteOptions', preconditions: preconditions(options.seen), propagationPolicy },
    });
    if (!outcome.refusal) return isHeld(outcome.body) ? 'terminating' : 'gone';
    if (saysAbsent(outcome.refusal, ref)) return 'gone';
    throw await this.#refused(outcome.refusal, ref);
  }

  async kubeconfig(): Promise<string> {
    const { writeKubeconfig } = await import('./write-kubeconfig.ts');
    return writeKubeconfig(await this.#session.access(), this.#serviceAccount);
  }

  /** Admission sees the live Secret and may quote it, keys that kubedrop never wrote included. */
  async #refused(refusal: Refusal, ref: ObjectRef, body: JsonObject = {}): Promise<ClusterError> {
    const sent = { ...body, kind: ref.kind };
    if (ref.kind !== 'Secret' || !quotesAdmission(refusal)) return classify(refusal, sent);
    return this.get(ref).then(
      (live) => classify(refusal, sent, live ?? {}),
      () => classify(withoutAdmissionText(refusal), sent),
    );
  }

  async #get(ref: ObjectRef, accept: string): Promise<LiveObject | undefined> {
    if (!canExist(await this.#discovery.locate(ref), ref)) return undefined;
    const outcome = await this.#read<LiveObject>(ref, (resource) => objectPath(resource, ref), accept);
    if (!outcome.refusal) return outcome.body;
    if (saysAbsent(outcome.refusal, ref)) return undefined;
    throw classify(outcome.refusal);
  }

  async #list(query: ListQuery, accept: string, restarts: number = 0): Promise<LiveObject[]> {
    const pages: LiveObject[][] = [];
    const { limit = Number.POSITIVE_INFINITY } = query;
    const parameters = new URLSearchParams({ limit: String(Math.min(limit, PAGE_SIZE)) });
    if (query.labelSelector) parameters.set('labelSelector', query.labelSelector);
    if (query.fieldSelector) parameters.set('fieldSelector', query.fieldSelector);
    const path = (resource: Resource): string => `${listPath(resource, query.namespace)}?${parameters}`;
    for (;;) {
      const outcome = await this.#read<Page>(query, path, accept);
      // The snapshot that the earlier pages came from was compacted away.
      if (outcome.refusal?.code === 410 && restarts < MAX_LIST_RESTARTS) return this.#list(query, accept, restarts + 1);
      if (outcome.refusal) throw classify(outcome.refusal);
      const { items, metadata } = outcome.body;
      if (items === undefined) throw new ClusterError('transient', `the server's list of ${query.kind} is no list`);
      pages.push(items ?? []);
      if (!metadata?.continue || sumBy(pages, ({ length }) => length) >= limit) return pages.flat();
      parameters.set('continue', metadata.continue);
    }
  }

  async #apply(manifest: Manifest, options: ApplyOptions): Promise<Outcome<LiveObject>> {
    const outcome = await this.#call<LiveObject>(manifest, {
      method: 'PATCH',
      path: (resource) => `${objectPath(resource, refOf(manifest))}?${writeQuery(options)}`,
      headers: { 'content-type': 'application/apply-patch+yaml' },
      body: manifest,
    });
    // Any other write prunes the nulls that a CRD doesn't allow. Only its schema tells them from those with a meaning.
    const nulls = outcome.refusal ? refusedNulls(outcome.refusal) : [];
    const pruned = nulls.length > 0 && withoutNullsAt(manifest, nulls);
    return pruned && !isEqual(pruned, manifest) ? this.#apply(pruned, options) : outcome;
  }

  #create(manifest: Manifest, options: Partial<ApplyOptions>): Promise<Outcome<LiveObject>> {
    return this.#call(manifest, {
      method: 'POST',
      path: (resource) => `${collectionPath(resource, refOf(manifest))}?${writeQuery({ ...options, force: false })}`,
      headers: { 'content-type': JSON_TYPE },
      body: asNewObject(manifest),
    });
  }

  /** The create is refused for an object that has appeared meanwhile. The apply records whose fields these are. */
  async #createAndApply(manifest: Manifest, options: ApplyOptions): Promise<LiveObject> {
    let outcome = await this.#create(manifest, options);
    if (!outcome.refusal && !options.dryRun) {
      const metadata = { ...manifest.metadata, ...preconditions(outcome.body.metadata) };
      outcome = await this.#apply({ ...manifest, metadata }, { ...options, force: true });
    }
    if (outcome.refusal) throw await this.#refused(outcome.refusal, refOf(manifest), manifest);
    return outcome.body;
  }

  /** Some aggregated APIs refuse to answer with metadata alone, even when offered the choice. */
  async #read<T>(kind: KindAtVersion, path: Call['path'], accept: string): Promise<Outcome<T>> {
    const outcome = await this.#call<T>(kind, { method: 'GET', path, headers: { accept, 'accept-encoding': 'gzip' } });
    return outcome.refusal?.code === 406 && accept !== JSON_TYPE ? this.#read(kind, path, JSON_TYPE) : outcome;
  }

  async #call<T>(kind: KindAtVersion, call: Call): Promise<Outcome<T>> {
    const outcome = await this.#send<T>(await this.#discovery.locate(kind), call);
    if (!outcome.refusal || !isUnrouted(outcome.refusal)) return outcome;
    const again = await this.#send<T>(await this.#discovery.relocate(kind), call);
    if (!again.refusal || !isUnrouted(again.refusal)) return again;
    // One of several API servers lags, or a proxy answered: nothing follows about the kind or its objects.
    throw new ClusterError(
      'transient',
      `${kind.kind} is in the cluster's discovery, yet: ${classify(again.refusal).message}`,
    );
  }

  async #send<T>(resource: Resource, { method, path, headers, body }: Call): Promise<Outcome<T>> {
    const identity = this.#serviceAccount && { 'impersonate-user': userOf(this.#serviceAccount) };
    const response = await this.#session.send({
      method,
      path: path(resource),
      headers: { accept: JSON_TYPE, ...identity, ...headers },
      body: body && jsonForYaml(body),
    });
    return isSuccess(response)
      ? { body: bodyOf<T>(response), status: response.status }
      : { refusal: refusalOf(response) };
  }
}

function writeQuery({ manager, force, dryRun }: Partial<ApplyOptions>): string {
  const owner = manager ? `fieldManager=${encodeURIComponent(manager)}&` : '';
  return `${owner}fieldValidation=Strict${force ? '&force=true' : ''}${dryRun ? '&dryRun=All' : ''}&${WRITE_TIMEOUT}`;
}

const preconditions = ({ uid, resourceVersion }: ObjectVersion): JsonObject => ({ uid, resourceVersion });

/** Some kinds answer a delete with the object even when it is gone. */
function isHeld(answer: JsonObject): boolean {
  if (!valueAt(answer, 'metadata', 'deletionTimestamp')) return false;
  const graceSeconds = numberAt(answer, 'metadata', 'deletionGracePeriodSeconds') ?? 0;
  return graceSeconds > 0 || answer.kind === 'Namespace' || valueAt(answer, 'metadata', 'finalizers', 0) !== undefined;
}
