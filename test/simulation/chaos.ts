import { noop } from 'es-toolkit';
import { ClusterError } from '../../shared/ports/cluster-error.ts';
import { WriteConflictError } from '../../shared/ports/store.ts';
import type { Effect, Fault } from './instance.ts';
import { Random } from './random.ts';
import type { Script, Strike } from './script.ts';
import type { Faults, World } from './world.ts';

/** An error of S3 or SQS that the SDK's own retries did not get past. */
export class ServiceError extends Error {}

interface RequestFault {
  name: string;
  /** How often it hits a request that it applies to, at ordinary intensity. */
  rate: number;
  applies(effect: Effect): boolean | undefined;
  /** The least and the most that its `value` can be. */
  values?: [number, number];
  fault(effect: Effect, value: number): Omit<Fault, 'name'>;
}

const always = () => true;
const onCluster = ({ port }: Effect) => port === 'cluster';
const writesCluster = (effect: Effect) => onCluster(effect) && effect.writes;
const isConditional = ({ conditional }: Effect) => conditional;

function noAnswer(effect: Effect): Error {
  return onCluster(effect) ? new ClusterError('unreachable', 'no answer') : new ServiceError('no answer');
}

const PAUSED_WRITE = 'applier paused before a write';
const SLOW_READ = "slow read of a bundle's state";
const HUNG_WRITE = 'request that outlasts its invocation';
/** These are most dangerous when a whole newer revision comes and goes meanwhile. */
export const AMBUSHED = [PAUSED_WRITE, SLOW_READ, HUNG_WRITE];

const REQUEST_FAULTS: RequestFault[] = [
  { name: 'killed before a request', rate: 0.004, applies: always, fault: () => ({ kill: 'before' }) },
  { name: 'killed after a write', rate: 0.02, applies: ({ writes }) => writes, fault: () => ({ kill: 'after' }) },
  { name: 'paused', rate: 0.01, applies: always, values: [100, 30_000], fault: (_, pauseMs) => ({ pauseMs }) },
  {
    name: PAUSED_WRITE,
    rate: 0.1,
    applies: writesCluster,
    values: [5000, 30_000],
    fault: (_, pauseMs) => ({ pauseMs }),
  },
  {
    name: SLOW_READ,
    rate: 0.05,
    applies: ({ by, method, port, subject }) =>
      by === 'render' && method === 'get' && port === 'state' && subject.startsWith('bundles/'),
    values: [500, 5000],
    fault: (_, slowMs) => ({ slowMs }),
  },
  {
    name: 'lost answer',
    rate: 0.03,
    applies: ({ writes }) => writes,
    fault: (effect) => ({ error: noAnswer(effect), lands: 'wholly' }),
  },
  {
    name: 'S3 or SQS 5xx',
    rate: 0.01,
    applies: (effect) => !onCluster(effect),
    fault: () => ({ error: new ServiceError('503') }),
  },
  {
    name: 'S3 409',
    rate: 0.05,
    applies: isConditional,
    fault: ({ subject }) => ({ error: new WriteConflictError(subject) }),
  },
  {
    // The answer is lost, the SDK sends the write again, and that one meets the first.
    name: 'S3 412 for its own write',
    rate: 0.05,
    applies: isConditional,
    fault: ({ subject }) => ({ error: new WriteConflictError(subject), lands: 'wholly' }),
  },
  {
    name: 'partly failed batch',
    rate: 0.04,
    applies: ({ port }) => port === 'queue',
    fault: () => ({ error: new ServiceError('some entries failed'), lands: 'partly' }),
  },
  {
    name: 'cluster 409',
    rate: 0.05,
    applies: writesCluster,
    fault: () => ({ error: new ClusterError('stale', 'the object has been modified') }),
  },
  {
    name: 'cluster 429',
    rate: 0.03,
    applies: onCluster,
    values: [1, 5],
    fault: (_, retryAfterSeconds) => ({ error: new ClusterError('transient', '429', { retryAfterSeconds }) }),
  },
  {
    name: 'cluster 5xx',
    rate: 0.05,
    applies: onCluster,
    // A webhook may quote what it was sent.
    fault: ({ body }) => ({ error: new ClusterError('transient', `500 ${JSON.stringify(body?.data ?? '')}`) }),
  },
  { name: HUNG_WRITE, rate: 0.04, applies: writesCluster, fault: () => ({ hangs: true }) },
];

const OTHER_FAULTS = ['duplicate', 'delay', 'reordering', 'lost event', 'lost acknowledgement', 'outage'];

export const FAULT_NAMES = [...REQUEST_FAULTS.map(({ name }) => name), ...OTHER_FAULTS];

export function randomFaults(random: Random): Script['faults'] {
  return { kinds: FAULT_NAMES.filter(() => random.odds(0.5)), strength: random.pick([0.3, 1, 1, 2]) };
}

/** The value of the fault if it strikes on this occasion. `draw` makes one. */
type Strikes = (fault: string, rate: number, draw?: (random: Random) => number) => number | undefined;

/** Counts the occasions of each site, and says which faults strike there. */
function occasions(
  faults: Script['faults'],
  random: Random,
  onStrike: (strike: Strike) => void,
): (site: string) => Strikes {
  const counts = new Map<string, number>();
  return (site) => {
    const nth = (counts.get(site) ?? 0) + 1;
    counts.set(site, nth);
    return (fault, rate, draw) => {
      const strike = Array.isArray(faults)
        ? faults.find((each) => each.nth === nth && each.fault === fault && each.site === site)
        : faults.kinds.includes(fault) &&
          random.odds(rate * faults.strength) && { fault, site, nth, ...(draw && { value: draw(random) }) };
      if (!strike) return undefined;
      onStrike(strike);
      return strike.value ?? 0;
    };
  };
}

/** Ids are left out, so that a site stays the same when a script is cut down. */
function siteOf({ by, method, subject, ref }: Effect): string {
  return `${by} ${method} ${subject.replace(/^((renders|sources|requests|results)\/[^/]*).*/, '$1')}${ref ? ` ${ref.name}` : ''}`;
}

const lateness = (random: Random) => random.between(1, random.pick([3, 3, 30, 600]));

export function chaos(
  world: World,
  faults: Script['faults'],
  random: Random,
  onStrike: (strike: Strike) => void = noop,
): Faults {
  const downUntil = new Map<string, number>();
  const at = occasions(faults, random, (strike) => {
    if (OTHER_FAULTS.includes(strike.fault)) world.count(strike.fault);
    onStrike(strike);
  });

  function isDown({ port, subject }: Effect, strikes: Strikes): boolean {
    const service = port === 'cluster' || port === 'queue' ? subject : port;
    const now = world.scheduler.now();
    const outageMs = strikes('outage', 0.003, (each) => each.pick([2000, 20_000, 200_000]));
    if (outageMs) downUntil.set(service, now + outageMs);
    return now < (downUntil.get(service) ?? 0);
  }

  function copies(strikes: Strikes, rate: number): number[] {
    const first = strikes('delay', rate, lateness) ?? 0;
    const second = strikes('duplicate', rate, (each) => each.pick([0, lateness(each)]));
    return second === undefined ? [first] : [first, second];
  }

  return {
    fault(effect) {
      const strikes = at(siteOf(effect));
      if (isDown(effect, strikes)) return { name: 'request in an outage', error: noAnswer(effect) };
      for (const { name, rate, applies, values, fault } of REQUEST_FAULTS) {
        const value = applies(effect) ? strikes(name, rate, values && ((each) => each.between(...values))) : undefined;
        if (value !== undefined) return { name, ...fault(effect, value) };
      }
      return undefined;
    },
    copies(source) {
      if (typeof source === 'string') return copies(at(`message to ${source}`), 0.06);
      const strikes = at(`event of ${source.key}`);
      return strikes('lost event', 0.15) === undefined ? copies(strikes, 0.25) : [];
    },
    pick(all) {
      const seed = all.length > 1 ? at('batch')('reordering', 0.5, (each) => each.between(1, 999)) : undefined;
      return seed ? new Random(seed).shuffled(all).slice(0, 1 + (seed % 3)) : all;
    },
    losesAcknowledgement: () => at('acknowledgement')('lost acknowledgement', 0.03) !== undefined,
  };
}
