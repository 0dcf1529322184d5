import { minBy, round } from 'es-toolkit';
import { KUBEDROP, SLOW_AWS, withSlowAws } from './deployers.ts';
import type { Figures } from './race.ts';
import type { Usage } from './usage.ts';

export interface Verdict {
  /** What follows the number when it is read out: `× as fast as helm`. */
  unit: string;
  measured: number;
  /** The same with every call to S3 and SQS delayed. */
  withSlowAws: number | null;
  bound: 'at least' | 'at most';
  must: number | null;
  aim: number | null;
  /** Whether `must` is reached, or else `aim` where there is no `must`. */
  met: boolean;
}

export type Goal = (figures: Figures[]) => Verdict;

function verdictOn(
  figures: Figures[],
  terms: Pick<Verdict, 'unit' | 'bound' | 'must' | 'aim'>,
  measure: (ours: Figures) => number,
): Verdict {
  const [ours, slow] = [KUBEDROP, SLOW_AWS].map((name) => figures.find((each) => each.name === name));
  const [measured, limit] = [measure(ours), terms.must ?? terms.aim];
  const met = terms.bound === 'at least' ? measured >= limit : measured <= limit;
  return { ...terms, measured: round(measured, 2), withSlowAws: slow ? round(measure(slow), 2) : null, met };
}

/** Against the fastest of the peers. A name stands for its variants too, such as `helmfile, 4 at a time`. */
export function fasterThan(peers: string[], must: number, aim: number | null = null): Goal {
  return (figures) => {
    const rivals = figures.filter(({ name }) => peers.includes(name.split(',')[0]));
    const fastest = minBy(rivals, ({ seconds }) => seconds);
    const terms = { unit: `× as fast as ${fastest.name}`, bound: 'at least', must, aim } as const;
    return verdictOn(figures, terms, ({ seconds }) => fastest.seconds / seconds);
  };
}

export function withinTimeOf(yardstick: string, must: number | null, aim: number | null = null): Goal {
  return (figures) => {
    const theirs = figures.find(({ name }) => name === yardstick);
    const terms = { unit: `× the time of ${yardstick}`, bound: 'at most', must, aim } as const;
    const delayed = figures.find(({ name }) => name === withSlowAws(yardstick)) ?? theirs;
    return verdictOn(figures, terms, ({ name, seconds }) => seconds / (name === SLOW_AWS ? delayed : theirs).seconds);
  };
}

/** `what` names the measure: `CPU`. */
export function withinUseOf(yardstick: string, must: number, what: string, measure: (usage: Usage) => number): Goal {
  return (figures) => {
    const theirs = measure(figures.find(({ name }) => name === yardstick).usage);
    const terms = { unit: `× the ${what} of ${yardstick}`, bound: 'at most', must, aim: null } as const;
    return verdictOn(figures, terms, ({ usage }) => measure(usage) / theirs);
  };
}

/** Holds the measurement with slow AWS to the goal. */
export function whenSlow(goal: Goal): Goal {
  return (figures) => {
    const slow = { ...figures.find(({ name }) => name === SLOW_AWS), name: KUBEDROP };
    const verdict = goal([slow, ...figures.filter(({ name }) => !name.startsWith(KUBEDROP))]);
    return { ...verdict, unit: `${verdict.unit}, with slow AWS` };
  };
}

export function atMost(must: number, unit: string, measure: (ours: Figures) => number): Goal {
  return (figures) => verdictOn(figures, { unit: ` ${unit}`, bound: 'at most', must, aim: null }, measure);
}
