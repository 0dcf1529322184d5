import { sortedIndexBy } from 'es-toolkit/compat';

export const EPOCH = Date.UTC(2030, 0, 1);

export interface Timer {
  at: number;
  /** Unset it to cancel. */
  action: (() => void) | undefined;
}

/** Virtual time. One action runs at a time, and every promise that it settles runs on before the next one does. */
export class Scheduler {
  #now = EPOCH;
  /** The times at which something is due. The next one is last. */
  readonly #times: number[] = [];
  /** What is due at each, and how much of it has run. */
  readonly #due = new Map<number, { timers: Timer[]; done: number }>();

  now = (): number => this.#now;

  after(ms: number, action: () => void): Timer {
    const timer = { at: this.#now + Math.max(Math.ceil(ms), 0), action };
    const due = this.#due.get(timer.at) ?? { timers: [], done: 0 };
    if (due.timers.push(timer) === 1) {
      this.#due.set(timer.at, due);
      this.#times.splice(
        sortedIndexBy(this.#times, timer.at, (at) => -at),
        0,
        timer.at,
      );
    }
    return timer;
  }

  /** Runs until nothing is left to do, or `isDone`. */
  run(isDone: () => boolean = () => false): Promise<void> {
    return new Promise((resolve, reject) => {
      // A tick that is asked for by a microtask comes after all microtasks, and lets no real I/O or timer in.
      const afterPromises = () => queueMicrotask(() => process.nextTick(step));
      const step = () => {
        try {
          const timer = isDone() ? undefined : this.#next();
          if (!timer) return resolve();
          this.#now = timer.at;
          timer.action();
          afterPromises();
        } catch (error) {
          reject(error);
        }
      };
      afterPromises();
    });
  }

  #next(): Timer | undefined {
    for (; this.#times.length > 0; this.#due.delete(this.#times.pop())) {
      const due = this.#due.get(this.#times.at(-1));
      while (due.done < due.timers.length) {
        const timer = due.timers[due.done++];
        if (timer.action) return timer;
      }
    }
    return undefined;
  }
}
