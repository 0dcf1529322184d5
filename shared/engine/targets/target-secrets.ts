import pMap from 'p-map';
import { reportOf } from '../../core/reconcile/report.ts';
import { jobSecrets } from '../../model/masking/job-secrets.ts';
import { type Masked, mask, secretsIn } from '../../model/masking/mask.ts';
import { isWord } from '../../model/masking/secret-shapes.ts';
import { withholdMessages } from '../../model/masking/withhold.ts';
import type { Problem } from '../../model/problems/problem.ts';
import { hasTrait } from '../../model/problems/reasons.ts';
import type { Order, Report } from '../../model/state/order.ts';
import { releasesIn } from '../../model/state/sibling-list.ts';
import { currentOrder, type Target } from '../../model/state/target.ts';
import type { RenderStore } from '../../render/cache/render-store.ts';
import type { StateReaders } from '../runtime/runtime.ts';
import { readIntactTarget } from '../state/target-document.ts';

/*
 * The job that publishes a text is seldom the one that read the secret in it, and the cluster may quote a value long
 * after its render has gone. So a target's document carries its secrets, and whoever reads the document learns them.
 */

/** In characters. The current values leave some room for earlier ones. */
const ROOM = { current: 24_000, all: 32_000 };

/** It spares a healthy deployment the reads of `learnSurroundings`. */
export function mayQuoteOthers({ reason, message }: Problem): boolean {
  const isPlain = (message.match(/[^\s,:()]+/g) ?? []).every(isWord);
  return !hasTrait(reason, 'ownWords') && !(hasTrait(reason, 'progress') && isPlain);
}

function fit(values: Iterable<string>, room: number): string[] {
  let used = 0;
  return [...new Set(values)].filter(({ length }) => {
    used += length;
    return used <= room;
  });
}

/** Adds what the job has learnt. A release that has gone keeps only what its last status quotes. */
export function keepSecrets(target: Target): void {
  const { secrets = [], desired, inventory } = target;
  const { obstacle, run, verdict } = target.progress;
  if (!desired && !obstacle && !run && secrets.length > 0) {
    target.secrets = [...new Set(secretsIn(JSON.stringify([verdict, inventory])))];
    return;
  }
  const shortestFirst = [...jobSecrets().learnt()].sort((a, b) => a.length - b.length || (a < b ? -1 : 1));
  const current = fit(shortestFirst, ROOM.current);
  target.secrets = new Set(current).isSubsetOf(new Set(secrets)) ? secrets : fit([...current, ...secrets], ROOM.all);
}

/** A document from before `secrets` existed holds messages that nothing can vouch for. */
export function withholdUnmasked(target: Target): void {
  const { secrets, progress, inventory } = target;
  if (!secrets) Object.assign(target, withholdMessages({ progress, inventory }));
}

/** A damaged render must not keep its target from saying so. */
export async function learnRenders(renders: RenderStore, { secrets, desired, history }: Target): Promise<void> {
  const keys = [desired, ...(secrets ? [] : history)].flatMap((each) => each?.render ?? []);
  for (const key of new Set(keys)) await renders.load(key).catch(() => undefined);
}

/** Learns what else a message from the cluster may quote: values too long to be kept, and those of related releases. */
export async function learnSurroundings({ state, renders }: StateReaders, target: Target): Promise<void> {
  const goal = currentOrder(target)?.goal;
  const related = [target.desired, goal?.kind === 'deploy' ? goal : null].flatMap((each) => [
    ...(each ? releasesIn(each.siblings).map(({ name }) => name) : []),
    ...(each?.settings.dependsOn ?? []),
    ...(each?.settings.movedFrom ? [each.settings.movedFrom.name] : []),
  ]);
  const learnFrom = async (release: string): Promise<void> => {
    const value = await readIntactTarget(state, { cluster: target.cluster, release });
    if (!value.secrets) await learnRenders(renders, value);
  };
  await Promise.all([learnRenders(renders, target), pMap(new Set(related), learnFrom, { concurrency: 8 })]);
}

export async function maskedReport(readers: StateReaders, target: Target, order: Order): Promise<Masked<Report>> {
  const report = reportOf(target, order);
  if (report.status.problems.some(mayQuoteOthers)) await learnSurroundings(readers, target);
  return mask({ ...report, masked: true });
}
