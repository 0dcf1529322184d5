import { mkdir, writeFile } from 'node:fs/promises';
import { dirname, join } from 'node:path';
import { mapValues } from 'es-toolkit';
import pMap from 'p-map';
import { bundleFunction } from '../../infra/aws/function-zip.ts';
import { awsVariables, DUMMY_CREDENTIALS, REGION, withoutAws } from '../../infra/local/aws-environment.ts';
import { startHost } from '../../infra/local/host/host.ts';
import { emulatorClients, provision } from '../../infra/local/host/provision.ts';
import { readService } from '../../infra/local/host/service-file.ts';
import { SERVERLESS_FILE } from '../../infra/local/layout.ts';
import { type Registration, registerCluster } from '../../infra/local/sandbox-clusters.ts';
import { sqsClient } from '../../shared/adapters/aws/clients.ts';
import { s3Store } from '../../shared/adapters/aws/s3-store.ts';
import type { Store } from '../../shared/ports/store.ts';
import type { AwsProcess } from './aws-process.ts';
import type { FunctionProcess } from './function-process.ts';
import { startOnLambda } from './lambda-functions.ts';
import { type Remote, startRemote } from './remote.ts';
import type { Usage } from './usage.ts';

export type Installation = Awaited<ReturnType<typeof startInstallation>>;

export const service = readService(SERVERLESS_FILE, 'bench');

const A_DAY_MS = 86_400_000;

/** The flags with which Lambda's runtime starts Node. */
export const lambdaHeap = (memorySize: number): string[] => [
  `--max-semi-space-size=${Math.floor(memorySize / 20)}`,
  `--max-old-space-size=${Math.ceil(memorySize * 0.9)}`,
];

const secondsOf = ({ user, system }: NodeJS.CpuUsage): number => (user + system) / 1e6;

/** Writes what the function's zip would hold, and returns the path of its entry. */
export async function buildFunction(name: string, dir: string): Promise<string> {
  for (const [path, code] of await bundleFunction(name)) {
    await mkdir(dirname(join(dir, name, path)), { recursive: true });
    await writeFile(join(dir, name, path), code);
  }
  return join(dir, name, 'functions', `${name}.mjs`);
}

const startInProcess: typeof startOnLambda = async (code, { env, dir, log }) => {
  const built = JSON.stringify({ ...code, file: await buildFunction(code.name, dir) });
  return startRemote<FunctionProcess>('function-process.ts', [built], {
    env,
    log,
    execArgv: lambdaHeap(code.memorySize),
  });
};

async function deleteAll(store: Store, ...prefixes: string[]): Promise<void> {
  for (const prefix of prefixes)
    await pMap(await store.list(prefix), ({ key }) => store.delete(key), { concurrency: 8 });
}

/** The buckets, queues and functions of serverless.yml. The emulator and each function have a process of their own. */
export async function startInstallation(dir: string, parts: AsyncDisposableStack, onLambda = false) {
  const log = join(dir, 'functions.log');
  const inherited = withoutAws(process.env);
  const aws = parts.use(await startRemote<AwsProcess>('aws-process.ts', [], { env: inherited, log }));
  const endpoint = await aws.endpoint();
  const refs = await provision(service, endpoint);
  const sqs = sqsClient({ endpoint, region: REGION, credentials: DUMMY_CREDENTIALS });
  parts.defer(() => sqs.destroy());
  const functions: Record<string, Remote<FunctionProcess>> = {};
  const host = await startHost({
    ...{ service, refs, sqs, leaseSeconds: 60, scheduleMs: A_DAY_MS, onError: console.error },
    environment: { ...inherited, ...awsVariables(endpoint), KUBEDROP_INSTALLATION: 'bench' },
    async start(code, env) {
      const { name } = code;
      functions[name] = parts.use(await (onLambda ? startOnLambda : startInProcess)(code, { env, dir, log }));
      return { name, invoke: functions[name].invoke, stop() {} };
    },
  });
  parts.defer(host.stop);
  const started = Object.entries(functions);
  const readFunctions = async () =>
    Object.fromEntries(await pMap(started, async ([name, each]) => [name, await each.usage()]));

  const { s3 } = emulatorClients(endpoint);
  parts.defer(() => s3.destroy());
  const buckets = { bucket: refs.DropBucket, stateBucket: refs.StateBucket };
  const [drop, state] = [s3Store(buckets.bucket, s3), s3Store(buckets.stateBucket, s3)];

  /** Empties the installation and leaves the clusters as they are. With its state gone, no bundle is uninstalled. */
  async function forgetBundles(): Promise<void> {
    await aws.idle();
    // A bundle's state would be rebuilt from its status, and the bundle then uninstalled.
    await deleteAll(drop, 'status/');
    await deleteAll(state, 'targets/', 'bundles/', 'renders/', 'sources/');
    await deleteAll(drop, 'bundles/');
    await aws.idle();
    await deleteAll(state, 'targets/', 'bundles/');
  }

  return {
    aws,
    drop,
    forgetBundles,
    /** In place of those that were registered. */
    async register(clusters: Registration[]): Promise<void> {
      await forgetBundles();
      await deleteAll(drop, 'clusters/');
      await aws.idle();
      for (const cluster of clusters) await registerCluster(s3, buckets, { default: true, ...cluster });
      await aws.idle();
    },
    /** Fires the schedule, and resolves when the last message that follows from it has been handled. */
    async driftPass(): Promise<void> {
      await functions.drift.invoke({});
      await aws.idle();
    },
    takeTurns: (wanted: boolean) => pMap(started, ([, each]) => each.takeTurns(wanted)),
    peaksMb: async (): Promise<Record<string, number>> => mapValues(await readFunctions(), ({ peakMb }) => peakMb),
    async usage(): Promise<Omit<Usage, 'cluster'>> {
      const [{ requests, cpu }, used] = await Promise.all([aws.usage(), readFunctions()]);
      return {
        aws: requests,
        functions: mapValues(used, ({ invocations, seconds }) => ({ invocations, seconds })),
        cpuSeconds: {
          emulator: secondsOf(cpu),
          host: secondsOf(process.cpuUsage()),
          ...mapValues(used, (each) => secondsOf(each.cpu)),
        },
      };
    },
  };
}
