import { round, sumBy } from 'es-toolkit';
import { readService } from '../../infra/local/host/service-file.ts';
import { SERVERLESS_FILE } from '../../infra/local/layout.ts';
import type { Charge, Price } from './price.ts';

/* The rest of an installation's bill, worked out from the stack and from the requests that were measured. */

export const MONTH_HOURS = 730;

/** List prices in us-east-1, in dollars. */
const PRICES = {
  alarmMetric: 0.1,
  customMetric: 0.3,
  // To take in, and to keep for a month.
  logGb: 0.5 + 0.03,
  event: 1e-6,
  fairQueueRequest: 0.1e-6,
  storedGb: 0.023,
  temporaryGbSecond: 0.0309e-6,
  key: 1,
  kmsRequest: 3e-6,
  // With its public address.
  natHour: 0.045 + 0.005,
};

/** What no emulator measures. The performance page states each of these. */
const ASSUMED = { customMetrics: 4, logBytes: 500, noticesACluster: 5, writeBytes: 20_000, queueClients: 10 };

export interface BillLine {
  what: string;
  dollars: number;
}

const { resources } = readService(SERVERLESS_FILE, 'bench');
const propertiesOf = (type: string) =>
  resources.flatMap(([, { Type, Properties }]) => (Type === type ? [Properties] : []));

/** An alarm on an expression is billed for each metric in it. */
const alarmMetrics = sumBy(
  propertiesOf('AWS::CloudWatch::Alarm'),
  ({ Metrics }) => Metrics?.filter(({ MetricStat }) => MetricStat).length ?? 1,
);

const line = (what: string, dollars: number): BillLine => ({ what, dollars: round(dollars, 2) });

/** A month of the default stack, and what each setting would add to it. */
export function billOf({ charges, clusters, dollars: requests }: Price): {
  lines: BillLine[];
  total: number;
  options: BillLine[];
} {
  // Polls that find nothing invoke nothing, and carry no message group.
  const work = charges.filter(({ usage }) => Object.keys(usage.functions).length > 0);
  const aMonth = (each: (usage: Charge['usage']) => number) => sumBy(work, (one) => one.timesAMonth * each(one.usage));
  const invocations = aMonth(({ functions }) => sumBy(Object.values(functions), (each) => each.invocations));
  const notices = (charges.find(({ what }) => what === 'Drops')?.timesAMonth ?? 0) * clusters * ASSUMED.noticesACluster;
  const lines = [
    line('Lambda, SQS and S3 requests', requests),
    line(`Alarms, on ${alarmMetrics} metrics`, alarmMetrics * PRICES.alarmMetric),
    // A metric is billed for the hours in which it is sent, and drops that succeed send `BundlesReady` alone.
    line('Custom metrics', notices > 0 ? PRICES.customMetric : 0),
    line('Logs', (((invocations + notices) * ASSUMED.logBytes) / 1e9) * PRICES.logGb),
    line('Events', notices * PRICES.event),
    line('Fair queuing', aMonth(({ aws }) => aws.sqs) * PRICES.fairQueueRequest),
    line('Storage, with old versions', ((aMonth(({ aws }) => aws.s3Put) * ASSUMED.writeBytes) / 1e9) * PRICES.storedGb),
    line(
      "The render function's disk",
      aMonth(({ functions }) => functions.render.seconds) * 7.5 * PRICES.temporaryGbSecond,
    ),
  ];
  // Each hour a sender asks KMS twice, and a receiver once.
  const queueKeyRequests = MONTH_HOURS * 4 * 3 * ASSUMED.queueClients;
  const options = [
    line('Failures and drift in every hour add', notices > 0 ? (ASSUMED.customMetrics - 1) * PRICES.customMetric : 0),
    line('A customer key adds', PRICES.key + (invocations + queueKeyRequests) * PRICES.kmsRequest),
    line("A VPC's NAT gateway adds", MONTH_HOURS * PRICES.natHour),
  ];
  return {
    lines,
    total: round(
      sumBy(lines, (each) => each.dollars),
      2,
    ),
    options,
  };
}
