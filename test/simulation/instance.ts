import type { Manifest, ObjectRef } from '../../shared/model/objects/manifest.ts';
import { memoizeWeakly } from '../../shared/model/objects/memoize-weakly.ts';
import { cancellable } from '../../shared/ports/invocation.ts';
import type { Delivery } from '../../shared/ports/queue.ts';
import type { Scheduler } from './scheduler.ts';

export type FunctionName = 'render' | 'applier' | 'conductor' | 'drift';

/** One request that a function makes of the world. */
export interface Effect {
  by: FunctionName;
  port: 'drop' | 'state' | 'queue' | 'cluster';
  method: string;
  /** The key, the queue or the cluster. */
  subject: string;
  ref?: ObjectRef;
  /** What is applied. */
  body?: Manifest;
  writes?: boolean;
  conditional?: boolean;
}

export interface Fault {
  name: string;
  /** `before`: the request is never made. `after`: it takes effect, and is the last thing that the instance does. */
  kill?: 'before' | 'after';
  /** The instance stands still before the request goes out, for this long or until its time is nearly up. */
  pauseMs?: number;
  /** The request doesn't go out before its invocation has ended, while the instance goes on with its other work. */
  hangs?: boolean;
  /** This request alone takes so much longer to arrive. */
  slowMs?: number;
  error?: Error;
  /** The request takes effect in spite of the error. Of a batch of messages, `partly` sends half. */
  lands?: 'wholly' | 'partly';
}

/** What an instance is working on, since when, and when Lambda will stop it. */
export interface Invocation {
  deliveries: Delivery[];
  startedAt: number;
  limitAt: number;
}

export interface Surroundings {
  scheduler: Scheduler;
  latency(): number;
  faultFor(effect: Effect, instance: Instance): Fault | undefined;
  /** Called as a request takes effect. */
  landing(effect: Effect, instance: Instance, origin: Invocation): void;
}

/** One listener for all calls of an invocation, which is several times cheaper than one for each. */
const rejecterFor = memoizeWeakly((ended: AbortSignal) => {
  const rejects = new Set<(error: unknown) => void>();
  ended.addEventListener('abort', () => {
    for (const reject of rejects) reject(ended.reason);
  });
  return rejects;
});

/** One Lambda instance. Each of its requests, and each answer, is a turn of the scheduler. */
export class Instance {
  readonly name: FunctionName;
  readonly id: string;
  invocation: Invocation = { deliveries: [], startedAt: 0, limitAt: 0 };
  onKilled: () => void = () => {};
  #dead = false;
  #pausedUntil = 0;
  /** What the next invocation will wake. */
  #asleep: (() => void)[] = [];
  #isFrozen = false;
  readonly #world: Surroundings;

  constructor(world: Surroundings, name: FunctionName, number: number) {
    this.#world = world;
    this.name = name;
    this.id = `${name}#${number}`;
  }

  kill(): void {
    if (this.#dead) return;
    this.#dead = true;
    this.onKilled();
  }

  /** As Lambda does when a handler returns. Whatever it has left running stands still. */
  freeze(): void {
    this.#isFrozen = true;
  }

  thaw(invocation: Invocation): void {
    this.invocation = invocation;
    this.#isFrozen = false;
    for (const action of this.#asleep.splice(0)) this.#unpaused(0, action);
  }

  /** Runs on the instance: not while it is paused or frozen, and never once it is dead. */
  later(ms: number, action: () => void) {
    return this.#unpaused(ms, () => {
      if (this.#isFrozen) this.#asleep.push(() => this.later(0, action));
      else if (!this.#dead) action();
    });
  }

  sleep(ms: number): Promise<void> {
    return this.#cancellable((resolve) => this.later(ms, () => resolve(undefined)));
  }

  request<T>(asked: Omit<Effect, 'by'>, perform: (fault: Fault | undefined) => Promise<T>): Promise<T> {
    return this.#cancellable((resolve, reject, ended) => {
      if (this.#dead) return;
      const { scheduler, latency, faultFor, landing } = this.#world;
      const [effect, origin] = [{ by: this.name, ...asked }, this.invocation];
      const fault = faultFor(effect, this);
      if (fault?.kill) this.kill();
      if (fault?.kill === 'before') return;
      if (fault?.pauseMs) this.#pausedUntil = Math.min(scheduler.now() + fault.pauseMs, origin.limitAt - 100);
      if (fault?.error && !fault.lands) return this.later(latency(), () => reject(fault.error));
      const answer = (settle: () => void) => this.later(latency(), fault?.error ? () => reject(fault.error) : settle);
      const land = () => {
        landing(effect, this, origin);
        perform(fault).then(
          (value) => answer(() => resolve(value)),
          (error) => answer(() => reject(error)),
        );
      };
      // A request that has gone out lands, also if its sender dies or gives it up meanwhile.
      if (fault?.hangs) this.#asleep.push(() => ended?.aborted || land());
      else this.#unpaused(latency() + (fault?.slowMs ?? 0), land);
    });
  }

  /** Like the real adapters' calls, it ends with its invocation. */
  #cancellable<T>(
    start: (resolve: (value: T) => void, reject: (error: unknown) => void, ended?: AbortSignal) => unknown,
  ): Promise<T> {
    return cancellable(
      (ended) =>
        new Promise<T>((resolve, reject) => {
          if (ended) rejecterFor(ended).add(reject);
          start(resolve, reject, ended);
        }),
    );
  }

  #unpaused(ms: number, action: () => void) {
    const { scheduler } = this.#world;
    return scheduler.after(ms, () => {
      const rest = this.#pausedUntil - scheduler.now();
      if (rest > 0) this.#unpaused(rest, action);
      else action();
    });
  }
}
