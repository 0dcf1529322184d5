import { openSync, readFileSync } from 'node:fs';
import { mkdtemp } from 'node:fs/promises';
import { join } from 'node:path';
import { attempt, sumBy } from 'es-toolkit';
import type { FunctionCode } from '../../infra/local/host/function-runner.ts';
import { lambdaService } from '../../infra/local/lambda/lambda.ts';
import { PACKAGE_ROOT } from '../../infra/local/layout.ts';
import { provideRuntimeClient } from '../../infra/toolchain/runtime-client.js';
import type { FunctionProcess } from './function-process.ts';
import type { Remote } from './remote.ts';

/* A function's zip on the Lambda-like host, where each invocation under way has a process of its own. */

const TICK_MICROSECONDS = 10_000;

/** Empty for a process that has ended. */
const read = (pid: number | string, file: string) =>
  attempt(() => readFileSync(`/proc/${pid}/${file}`, 'utf8'))[1] ?? '';

function processesOf(name: string): string[] {
  const children = read(process.pid, `task/${process.pid}/children`).match(/\d+/g) ?? [];
  return children.filter((pid) => read(pid, 'environ').split('\0').includes(`AWS_LAMBDA_FUNCTION_NAME=${name}`));
}

function usageOf(name: string) {
  const pids = processesOf(name);
  const ticks = (field: number) =>
    sumBy(pids, (pid) => Number(read(pid, 'stat').split(') ')[1]?.split(' ')[field] ?? 0));
  const peaksKb = pids.map((pid) => Number(/^VmHWM:\s+(\d+)/m.exec(read(pid, 'status'))?.[1] ?? 0));
  return {
    cpu: { user: ticks(11) * TICK_MICROSECONDS, system: ticks(12) * TICK_MICROSECONDS },
    peakMb: Math.max(0, ...peaksKb) / 1024,
  };
}

export async function startOnLambda(
  code: FunctionCode,
  { env, dir, log }: { env: NodeJS.ProcessEnv; dir: string; log: string },
): Promise<Remote<FunctionProcess>> {
  const start = lambdaService({
    zips: join(PACKAGE_ROOT, '.build'),
    folder: await mkdtemp(join(dir, 'lambda-')),
    concurrency: 1000,
    searchPath: await provideRuntimeClient(),
    output: openSync(log, 'a'),
  });
  const runner = await start(code, env);
  const billed = { invocations: 0, seconds: 0 };
  return {
    async invoke(event) {
      const begun = performance.now();
      try {
        return await runner.invoke(event);
      } finally {
        billed.invocations++;
        billed.seconds += Math.ceil(performance.now() - begun) / 1000;
      }
    },
    // No two invocations share a thread here.
    async takeTurns() {},
    usage: async () => ({ ...billed, ...usageOf(code.name) }),
    [Symbol.asyncDispose]: async () => runner.stop(),
  };
}
