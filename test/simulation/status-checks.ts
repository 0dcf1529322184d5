import type { BundleStatus, TargetStatus } from '../../shared/model/api/status.ts';
import { targetName } from '../../shared/model/state/bundle-state.ts';
import { has, objectsOf } from './ledger.ts';
import type { Watch } from './watch.ts';

/* Whether a status is true. */

function checkReady(watch: Watch, bundle: string, { cluster, release, revision }: TargetStatus, since: number): void {
  const { ledger } = watch;
  const content = ledger.bundleAt(bundle, revision);
  const untrue = (why: string) => watch.report('false Ready', `${cluster}/${release} at revision ${revision}: ${why}`);
  const isExempt = (name: string) => watch.isLeftAlone(cluster, name) || watch.yieldsToSibling(release, name);
  for (const object of objectsOf(content, release)) {
    const { name } = object.metadata;
    if ((ledger.spell(cluster, 'runs', object)?.last ?? 0) < since && !isExempt(name)) untrue(`${name} has not run`);
  }
  if (content?.releases.some(({ failsAt }) => failsAt)) return;
  const [ever, elsewhere] = [objectsOf({ releases: ledger.releases }, release), objectsOf(content)];
  for (const { name } of ever.map(({ metadata }) => metadata).filter(({ name }) => !has(elsewhere, name))) {
    if (ledger.lastWithout(cluster, release, name) < since) untrue(`${name} has not been pruned`);
  }
}

function checkTarget(watch: Watch, bundle: string, sequence: number, target: TargetStatus): void {
  const { world, ledger } = watch;
  const key = targetName(target);
  const directive = ledger.directives.get(key)?.findLast((each) => each.sequence <= sequence);
  if (target.phase === 'Failed') world.count('failed target');
  if (directive && target.applied) watch.applied.set(key, directive);
  if (target.phase === 'Suspended') watch.suspended.set(key, directive);
  if (target.phase === 'Ready') checkReady(watch, bundle, target, directive?.orderedAt ?? Number.POSITIVE_INFINITY);
}

export function checkStatus(watch: Watch, { bundle, phase, etag, sequence, targets, message }: BundleStatus): void {
  const { world, ledger } = watch;
  world.trace?.(
    `STATUS ${bundle} ${sequence} ${phase} [${targets.map((each) => `${targetName(each)}@${each.revision} ${each.phase}`).join(', ')}] ${message}`,
  );
  for (const target of targets) {
    const key = targetName(target);
    checkTarget(watch, bundle, sequence, target);
    const isOther = !target.hold && ledger.made(bundle, target.revision)?.etag !== etag;
    if (phase === 'Ready' && (target.phase !== 'Ready' || isOther)) {
      watch.report('false Ready', `the bundle is Ready, and ${key} is ${target.phase} at revision ${target.revision}`);
    }
  }
}
