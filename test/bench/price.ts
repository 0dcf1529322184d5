import { mapValues, median, range, round, sum, sumBy } from 'es-toolkit';
import pMap from 'p-map';
import { stringify } from 'yaml';
import { intervalOf } from '../../infra/local/host/service-file.ts';
import { pack } from '../../shared/config/archive/pack.ts';
import { clusterKey } from '../../shared/model/api/bucket-keys.ts';
import { MONTH_HOURS } from './bill.ts';
import { AWS_DELAYS_MS, dropUntilApplied } from './deployers.ts';
import { service } from './installation.ts';
import type { Bench, Rig } from './rig.ts';
import { combine, type Usage, usedBetween } from './usage.ts';
import { workload } from './workload.ts';

/** List prices in us-east-1, in dollars for a million. No free tier is taken off. */
const PRICES = { s3Get: 0.4, s3Put: 5, s3List: 5, sqs: 0.4, sqsFifo: 0.5, invocation: 0.2, gbSecond: 16.6667 };

const MONTH_SECONDS = MONTH_HOURS * 3600;
const DROPS_A_DAY = 50;
/** Its price is worked out from the fleet that is measured. */
const LARGE_FLEET = 1000;
/** Lambda keeps five long polls of 20 seconds open on each queue. */
const IDLE_POLLS = (5 * MONTH_SECONDS) / 20;

export interface Charge {
  what: string;
  timesAMonth: number;
  /** What it uses each time. */
  usage: Pick<Usage, 'aws' | 'functions'>;
  dollars: { s3: number; sqs: number; lambda: number };
}

export interface Price {
  title: string;
  clusters: number;
  charges: Charge[];
  dollars: number;
  /** The goal for the whole bill. */
  must: number | null;
}

function charge(what: string, timesAMonth: number, { aws, functions }: Charge['usage']): Charge {
  const requests = (...kinds: string[]) => sumBy(kinds, (kind) => aws[kind] * PRICES[kind]);
  const lambda = sumBy(Object.entries(functions), ([name, { invocations, seconds }]) => {
    const gigabytes = service.functions[name].memorySize / 1024;
    return invocations * PRICES.invocation + seconds * gigabytes * PRICES.gbSecond;
  });
  const each = { s3: requests('s3Get', 's3Put', 's3List'), sqs: requests('sqs', 'sqsFifo'), lambda };
  const dollars = mapValues(each, (price) => round((price * timesAMonth) / 1e6, 2));
  return { what, timesAMonth, usage: { aws, functions }, dollars };
}

function idlePolling(): Charge {
  const triggers = Object.values(service.functions).flatMap(({ events }) => events.flatMap(({ sqs }) => sqs ?? []));
  const resources = Object.fromEntries(service.resources);
  const sqsFifo = triggers.filter(({ arn }) => resources[arn].Properties.FifoQueue).length;
  const aws = { s3Get: 0, s3Put: 0, s3List: 0, sqs: triggers.length - sqsFifo, sqsFifo };
  return charge("Lambda's polling", IDLE_POLLS, { aws, functions: {} });
}

function priceOf(clusters: number, releases: number, must: number | null, charges: Charge[]): Price {
  const title =
    clusters > 0 ? `${clusters.toLocaleString('en-US')} clusters × ${releases} releases` : 'Nothing registered';
  const dollars = round(sum(charges.flatMap((each) => Object.values(each.dollars))), 2);
  return { title, clusters, charges, dollars, must };
}

/** What some work uses the first time and, as a median, later. It runs with slow AWS and one invocation of each function at a time. */
async function meter(
  rig: Rig,
  runs: number,
  work: (run: number) => Promise<unknown>,
): Promise<{ first: Usage; later: Usage }> {
  const { aws, takeTurns } = rig.kubedrop;
  await Promise.all([aws.delay(AWS_DELAYS_MS), takeTurns(true)]);
  const used: Usage[] = [];
  for (const run of range(runs + 1)) {
    const before = await rig.usage();
    await work(run);
    used.push(usedBetween(before, await rig.usage()));
  }
  await Promise.all([aws.delay({ s3: 0, sqs: 0 }), takeTurns(false)]);
  return { first: used[0], later: combine(used.slice(1), (numbers) => round(median(numbers), 3)) };
}

/** One API server stands for the whole fleet: it is registered under each name, and each has its own namespace. */
async function registerFleet(rig: Rig, clusters: number, releases: string[]): Promise<string[]> {
  const { kubedrop } = rig;
  const namespaces = await pMap(range(clusters), rig.namespace);
  await kubedrop.register(namespaces.map((name) => ({ name, kubeconfig: rig.clusters[0].kubeconfig })));
  for (const name of namespaces) {
    const flags = Object.fromEntries(releases.map((release) => [release, { NAMESPACE: name }]));
    const file = { apiVersion: 'kubedrop.dev/v1', kind: 'Cluster', default: true, connect: { stored: true }, flags };
    await kubedrop.drop.put(clusterKey(name), stringify(file));
  }
  await kubedrop.aws.idle();
  return namespaces;
}

export async function measurePrices({ rig: start, runs, size }: Bench): Promise<Price[]> {
  const { clusters, releases, objects } = size.priced;
  await using rig = await start();
  const { kubedrop } = rig;
  const passes = (1000 * MONTH_SECONDS) / intervalOf(service.functions.drift.events[0].schedule);
  const driftPass = () => meter(rig, runs, kubedrop.driftPass);

  await kubedrop.register([]);
  const empty = priceOf(0, 0, 2, [idlePolling(), charge('Reconciles', passes, (await driftPass()).later)]);

  const names = range(releases).map((at) => `release-${String(at).padStart(3, '0')}`);
  const namespaces = await registerFleet(rig, clusters, names);
  async function deploy(bundles: string[], version: string): Promise<void> {
    for (const name of bundles) {
      // biome-ignore lint/suspicious/noTemplateCurlyInString: kubedrop's own substitution
      const { yaml } = workload('${NAMESPACE}', objects, { count: 1, version }, name);
      const config = { apiVersion: 'kubedrop.dev/v1', kind: 'Bundle', releases: [{ name, substitute: true }] };
      const folder = await rig.folder({ 'kubedrop.yaml': stringify(config), 'objects.yaml': yaml });
      await dropUntilApplied(kubedrop, `${name}.tar.gz`, await pack(folder));
      await pMap(namespaces, (namespace) => rig.clusters[0].observeDeployments(namespace, name));
    }
    for (const name of bundles) await kubedrop.aws.status(name, { phase: 'Ready' });
  }
  await deploy(names, 'first');
  const checks = await driftPass();
  const drop = await meter(rig, runs, (run) => deploy(names.slice(0, 1), `v${run}`));
  const fleetOf = (count: number, must: number | null, pass: Charge['usage']): Price => {
    const scaled = ({ aws, functions }: Charge['usage']) =>
      combine([{ aws, functions }], ([used]) => round((used * count) / clusters, 3));
    const drops = charge('Drops', Math.round((DROPS_A_DAY * MONTH_SECONDS) / 86_400), scaled(drop.later));
    return priceOf(count, releases, must, [idlePolling(), charge('Reconciles', passes, scaled(pass)), drops]);
  };
  // No instance has room for so many targets' states and renders, so each pass reads both.
  const cold = { ...checks.first, aws: { ...checks.first.aws, s3Get: checks.first.aws.s3Get + clusters * releases } };
  return [empty, fleetOf(clusters, 5, checks.later), fleetOf(LARGE_FLEET, null, cold)];
}
