import type { Runtime } from '../../shared/engine/runtime/runtime.ts';
import { applierWorker } from '../../shared/engine/workers/applier.ts';
import { conductorWorker } from '../../shared/engine/workers/conductor.ts';
import { startScheduledReconcile } from '../../shared/engine/workers/drift.ts';
import { renderWorker } from '../../shared/engine/workers/render.ts';
import { asInvocation } from '../../shared/ports/invocation.ts';
import type { BatchHandler, Delivery } from '../../shared/ports/queue.ts';
import { type FunctionName, Instance } from './instance.ts';
import { runtimeFor } from './ports.ts';
import type { Timer } from './scheduler.ts';
import type { QueueName, World } from './world.ts';

export const FUNCTIONS: Record<FunctionName, { seconds: number; worker(runtime: Runtime): BatchHandler }> = {
  render: { seconds: 300, worker: renderWorker },
  applier: { seconds: 30, worker: applierWorker },
  conductor: { seconds: 30, worker: conductorWorker },
  drift: { seconds: 60, worker: (runtime) => () => startScheduledReconcile(runtime).then(() => []) },
};

export const CONSUMERS = { render: 'render', apply: 'applier', results: 'conductor', timers: 'conductor' } as const;

const DEADLINE_MARGIN_MS = 5000;
const REDELIVERY_SECONDS = [1, 5, 20, 60];
const BATCHES_AT_ONCE = 20;

/** Lambda and its event source mappings. */
export class Lambda {
  readonly invocations = { render: 0, applier: 0, conductor: 0, drift: 0 };
  readonly #world: World;
  readonly #warm: { instance: Instance; handler: BatchHandler }[] = [];
  readonly #polls = new Map<QueueName, Timer>();
  readonly #busy = { render: 0, apply: 0, results: 0, timers: 0 };
  #instances = 0;

  constructor(world: World) {
    this.#world = world;
  }

  /** Has the queue polled in `ms`, unless it will be sooner. */
  wake(name: QueueName, ms = 0): void {
    const { scheduler, latency } = this.#world;
    const wait = ms + 2 * latency();
    const planned = this.#polls.get(name);
    if (planned?.action && planned.at <= scheduler.now() + wait) return;
    if (planned) planned.action = undefined;
    this.#polls.set(
      name,
      scheduler.after(wait, () => this.#poll(name)),
    );
  }

  /** `done` gets the ids that were handed back, or nothing if the instance died. */
  invoke(
    name: FunctionName,
    deliveries: Delivery[],
    done: (failed?: string[]) => void = () => {},
    source?: QueueName,
  ): void {
    const { scheduler } = this.#world;
    const { instance, handler } = this.#instanceOf(name);
    const limitMs = FUNCTIONS[name].seconds * 1000;
    const deadline = new AbortController();
    const warning = instance.later(limitMs - DEADLINE_MARGIN_MS, () => deadline.abort());
    const limit = scheduler.after(limitMs, () => instance.kill());
    this.invocations[name]++;
    instance.thaw({ deliveries, startedAt: scheduler.now(), limitAt: limit.at });
    instance.onKilled = () => {
      this.#world.count(`${name} died`);
      done();
    };
    this.#world.trace?.(`${instance.id} starts: ${deliveries.map((each) => `${each.id}×${each.receiveCount}`)}`);

    const finish = (failed: string[]) => {
      instance.onKilled = () => {};
      warning.action = undefined;
      this.#world.trace?.(`${instance.id} ends${failed.length > 0 ? `, and hands back ${failed}` : ''}`);
      limit.action = undefined;
      instance.freeze();
      this.#warm.push({ instance, handler });
      done(failed);
    };
    const requeue = async (copies: Delivery[]) => {
      const queue = this.#world.queues[source as QueueName];
      const request = (method: string, perform: () => void) =>
        instance.request({ port: 'queue', method, subject: String(source) }, async () => perform());
      await request('requeue', () => {
        for (const copy of copies) queue.duplicate(copy);
        this.wake(source as QueueName);
      });
      await request('delete', () => queue.ack(copies.map(({ id }) => id)));
    };
    void asInvocation(() => handler(deliveries, deadline.signal, requeue))
      .catch((error) => {
        this.#world.trace?.(`${instance.id} failed: ${error}`);
        this.#world.onError(error);
        return deliveries.map(({ id }) => id);
      })
      .then((failed) => instance.later(0, () => finish(failed)));
  }

  /** The next invocations start cold. */
  retireInstances(): void {
    this.#warm.length = 0;
  }

  #instanceOf(name: FunctionName) {
    const index = this.#warm.findLastIndex(({ instance }) => instance.name === name);
    const [warm] = index < 0 ? [] : this.#warm.splice(index, 1);
    if (warm) return warm;
    const instance = new Instance(this.#world, name, ++this.#instances);
    return { instance, handler: FUNCTIONS[name].worker(runtimeFor(this.#world, instance)) };
  }

  #poll(name: QueueName): void {
    const { queues, scheduler, faults } = this.#world;
    const queue = queues[name];
    this.#polls.delete(name);
    while (this.#busy[name] < BATCHES_AT_ONCE && queue.available(1).length > 0) {
      const deliveries = queue.receive(faults.pick);
      if (deliveries.length === 0) continue;
      this.#busy[name]++;
      this.invoke(CONSUMERS[name], deliveries, (failed) => this.#settle(name, deliveries, failed), name);
    }
    const next = queue.nextVisibleAt();
    if (next !== undefined) this.wake(name, next - scheduler.now());
  }

  #settle(name: QueueName, deliveries: Delivery[], failed: string[] | undefined): void {
    const queue = this.#world.queues[name];
    this.#busy[name]--;
    this.wake(name);
    if (!failed || this.#world.faults.losesAcknowledgement?.()) return;
    const handled = deliveries.filter(({ id }) => !failed.includes(id));
    queue.ack(handled.map(({ id }) => id));
    for (const { id, receiveCount } of deliveries) {
      if (failed.includes(id)) queue.return([id], REDELIVERY_SECONDS[receiveCount - 1] ?? 0);
    }
  }
}
