import { bundleKey, clusterKey, requestKey, resultKey, statusKey } from '../../shared/model/api/bucket-keys.ts';
import type { Verb } from '../../shared/model/api/request.ts';
import type { Result } from '../../shared/model/api/result.ts';
import type { BundleStatus } from '../../shared/model/api/status.ts';
import { describeRef } from '../../shared/model/objects/manifest.ts';
import type { Outgoing } from '../../shared/ports/queue.ts';
import type { LogFields } from '../../shared/ports/telemetry.ts';
import { MemoryCluster, type Write } from '../support/memory/cluster.ts';
import { type HeldMessage, MemoryQueue } from '../support/memory/queue.ts';
import { MemoryStore, type StoreChange } from '../support/memory/store.ts';
import { admit, control } from './controllers.ts';
import type { Effect, Fault, Instance, Invocation } from './instance.ts';
import { CONSUMERS, FUNCTIONS, Lambda } from './lambda.ts';
import { valueIn } from './objects.ts';
import { Random } from './random.ts';
import type { Bundle } from './renderer.ts';
import { EPOCH, Scheduler } from './scheduler.ts';

export type QueueName = keyof typeof CONSUMERS;

/** What goes wrong. Whatever is left out works. */
export interface Faults {
  fault?(effect: Effect, instance: Instance): Fault | undefined;
  /** For each copy of a message that arrives, how many seconds late it is. Only a bucket's event may have none. */
  copies?(source: QueueName | StoreChange): number[];
  /** Which of the available messages make the next batch. */
  pick?(available: HeldMessage[]): HeldMessage[];
  losesAcknowledgement?(): boolean;
}

const NOTIFIED = /^(bundles\/|flags\/|clusters\/|signatures\/|requests\/|policy\.yaml$)/;

/**
 * An installation in memory and in virtual time: the real workers, with two buckets, four queues and any number of
 * clusters. Nothing goes wrong until it is given `faults`. The buckets and queues count their own `requests`.
 */
export class World {
  readonly scheduler = new Scheduler();
  readonly drop = new MemoryStore(this.scheduler);
  readonly state = new MemoryStore(this.scheduler);
  readonly queues = {
    render: this.#queue('render'),
    apply: this.#queue('apply'),
    results: this.#queue('results'),
    timers: this.#queue('timers'),
  };
  readonly clusters = new Map<string, MemoryCluster>();
  /** Every call counts, also a `discover` that the real client would answer from its cache. */
  readonly clusterRequests: Record<string, number> = {};
  readonly lambda = new Lambda(this);
  readonly random: Random;
  /** How often each fault has struck, and whatever else is worth counting. */
  readonly tally: Record<string, number> = {};
  installation = 'simulation';
  faults: Faults = {};
  /** Whom the bucket's events name for what users do from now on. */
  principal = 'AWS:deployer';
  trace: ((line: string) => void) | undefined;
  /** The invocation whose request is taking effect. */
  acting: Invocation | undefined;
  /** SSM's, by name. */
  readonly parameters = new Map<string, string>();
  onClusterWrite: (cluster: string, write: Write) => void = () => {};
  onStored: (bucket: 'drop' | 'state', key: string) => void = () => {};
  /** Sees each message, log line and notice. */
  onOutput: (where: string, content: unknown) => void = () => {};
  onError: (error: unknown) => void = () => {};
  #requests = 0;

  constructor({ seed = 1, print }: { seed?: number; print?: (line: string) => void } = {}) {
    this.random = new Random(seed);
    this.trace =
      print && ((line) => print(`${((this.scheduler.now() - EPOCH) / 1000).toFixed(3).padStart(9)} ${line}`));
    this.state.onChange = ({ type, key }) => type === 'created' && this.onStored('state', key);
    this.drop.onChange = (change) => {
      if (change.type === 'created') this.onStored('drop', change.key);
      if (NOTIFIED.test(change.key)) this.#notify(change);
    };
  }

  // What users do. Each takes effect at once, and `settle` or `wait` lets the functions act on it.

  addCluster(name: string, labels: Record<string, string> = {}): MemoryCluster {
    const cluster = new MemoryCluster({ name, now: this.scheduler.now });
    cluster.admit = admit;
    cluster.onWrite = (write) => {
      const outcome = write.after ? `${write.before ? 'is' : 'is created as'} ${valueIn(write.after)}` : 'is gone';
      this.trace?.(`${name}: ${write.verb} by ${write.manager ?? '-'}: ${describeRef(write.ref)} ${outcome}`);
      control(this, cluster, write);
      this.onClusterWrite(name, write);
    };
    this.clusters.set(name, cluster);
    void this.drop.put(clusterKey(name), JSON.stringify({ labels, connect: { stored: true } }));
    return cluster;
  }

  push(name: string, bundle: Bundle): void {
    void this.drop.put(bundleKey(name, 'json'), JSON.stringify(bundle));
  }

  delete(name: string): void {
    void this.drop.delete(bundleKey(name, 'json'));
  }

  /** Returns a reader of the request's result. */
  ask(verb: Verb, bundle: string, body: object = {}): () => Result | undefined {
    const id = `request-${++this.#requests}`;
    void this.drop.put(requestKey(verb, bundle, id), JSON.stringify(body));
    return () => this.read('drop', resultKey(bundle, id));
  }

  status(bundle: string): BundleStatus | undefined {
    return this.read('drop', statusKey(bundle));
  }

  /** Starts the scheduled reconcile. The schedule never fires by itself. */
  startReconcile(): void {
    this.trace?.('the schedule fires');
    this.lambda.invoke('drift', []);
  }

  /** Runs until the queues are empty. Throws if that takes more invocations than `most`. */
  async settle(most = Number.POSITIVE_INFINITY): Promise<void> {
    const limit = this.invocations + most;
    await this.scheduler.run(() => this.invocations > limit);
    if (this.invocations > limit) throw new Error(`The queues are not empty after ${most} invocations`);
  }

  async wait(ms: number): Promise<void> {
    let isOver = false;
    this.scheduler.after(ms, () => {
      isOver = true;
    });
    await this.scheduler.run(() => isOver);
  }

  async reconcile(): Promise<void> {
    this.startReconcile();
    await this.settle();
  }

  get invocations(): number {
    const { render, applier, conductor, drift } = this.lambda.invocations;
    return render + applier + conductor + drift;
  }

  /** Looks without being billed. */
  read<T>(bucket: 'drop' | 'state', key: string): T | undefined {
    const stored = this[bucket].objects.get(key);
    return stored && JSON.parse(stored.body.toString());
  }

  cluster(name: string): MemoryCluster {
    return this.clusters.get(name) as MemoryCluster;
  }

  count(what: string): void {
    this.tally[what] = (this.tally[what] ?? 0) + 1;
  }

  // What the instances use.

  latency = (): number => this.random.between(1, this.random.odds(0.05) ? 100 : 10);

  faultFor = (effect: Effect, instance: Instance): Fault | undefined => {
    const fault = this.faults.fault?.(effect, instance);
    if (!fault) return undefined;
    this.count(fault.name);
    this.trace?.(`${instance.id} FAULT ${fault.name} at ${describeEffect(effect)}`);
    return fault;
  };

  landing = (effect: Effect, instance: Instance, origin: Invocation): void => {
    const { port, method } = effect;
    this.acting = origin;
    if (port === 'cluster') this.clusterRequests[method] = (this.clusterRequests[method] ?? 0) + 1;
    this.trace?.(`${instance.id}   ${describeEffect(effect)}`);
  };

  onLog(source: string, message: string, fields: LogFields = {}): void {
    this.trace?.(`${source}: ${message} ${JSON.stringify(fields)}`);
    this.onOutput('the log', [message, fields]);
  }

  async send(name: QueueName, messages: Outgoing<object>[]): Promise<void> {
    const queue = this.queues[name];
    const onTime: Outgoing<object>[] = [];
    this.onOutput(`the ${name} queue`, messages);
    for (const message of messages) {
      const { body, group, delaySeconds = 0 } = message;
      const copies = this.faults.copies?.(name) ?? [0];
      this.trace?.(`  to ${name} in ${copies.map((late) => delaySeconds + late)} s: ${describeMessage(body)}`);
      if (copies[0] === 0) onTime.push(message);
      for (const late of copies.slice(copies[0] === 0 ? 1 : 0)) {
        queue.duplicate({ body: JSON.stringify(body), group }, delaySeconds + late);
      }
    }
    this.lambda.wake(name);
    await queue.send(onTime);
  }

  #queue(name: QueueName): MemoryQueue {
    const visibilitySeconds = 6 * FUNCTIONS[CONSUMERS[name]].seconds;
    return new MemoryQueue(this.scheduler, { fifo: name === 'results', visibilitySeconds });
  }

  #notify(change: StoreChange): void {
    const record = {
      eventName: change.type === 'created' ? 'ObjectCreated:Put' : 'ObjectRemoved:Delete',
      eventTime: new Date(this.scheduler.now()).toISOString(),
      userIdentity: { principalId: this.principal },
      s3: { object: { key: encodeURIComponent(change.key), eTag: this.drop.objects.get(change.key)?.etag } },
    };
    const copies = this.faults.copies?.(change) ?? [0];
    this.trace?.(
      `${change.key} is ${change.type}; its event ${copies.length > 0 ? `comes in ${copies} s` : 'is lost'}`,
    );
    for (const delaySeconds of copies) {
      this.queues.render.sendText(JSON.stringify({ Records: [record] }), { delaySeconds });
    }
    this.lambda.wake('render');
  }
}

function describeEffect({ port, method, subject, ref }: Effect): string {
  return `${method} ${port} ${subject}${ref ? ` ${describeRef(ref)}` : ''}`;
}

const WORDY = ['formatVersion', 'context', 'settings', 'siblings', 'counts', 'stages', 'changes', 'fingerprint'];

function describeMessage(body: object): string {
  return JSON.stringify(body, (key, value) => (WORDY.includes(key) ? undefined : value));
}
