import { clusterKey } from '../../shared/model/api/bucket-keys.ts';
import type { Directive } from './ledger.ts';
import { has, objectsOf } from './ledger.ts';
import { EPOCH } from './scheduler.ts';
import type { Script } from './script.ts';
import { FIRST_CLUSTER } from './script.ts';
import type { Watch } from './watch.ts';
import type { World } from './world.ts';

/* What a bundle may tell a target to do, and when. */

function isProduction(world: World, target: string): boolean {
  return world.read<{ labels: { env: string } }>('drop', clusterKey(target.split('/')[0]))?.labels.env === 'prod';
}

function checkWave(watch: Watch, target: string, directive: Directive): void {
  const { ledger, users } = watch;
  const { bundle, revision, since } = directive;
  const made = ledger.made(bundle, revision);
  const [first, second] = made?.bundle.rollout ?? [];
  if (!first) return;
  const early = (why: string) => watch.report('wave entered early', `${target} got revision ${revision}, ${why}`);
  if (second?.approval && !users.wishes[bundle].approved.has(revision)) early('which nobody has approved');
  for (const { name: release } of made.bundle.releases) {
    const told = ledger.directives.get(`${FIRST_CLUSTER}/${release}`)?.find((each) => each.revision === revision);
    for (const object of objectsOf(made.bundle, release).filter(
      ({ metadata }) => !watch.isLeftAlone(FIRST_CLUSTER, metadata.name),
    )) {
      const spell = ledger.spell(FIRST_CLUSTER, 'runs', object);
      if (!spell || !told || spell.last < told.orderedAt)
        early(`whose ${object.metadata.name} has not run in the first wave`);
      else if (Math.max(spell.first, made.since) + first.soakMs > since)
        early(`whose ${object.metadata.name} has not soaked`);
    }
  }
}

/** The first that the gated clusters hear of a revision, or of an uninstall, has to have passed the gates. */
function checkGates(watch: Watch, { approval, freeze }: Script['gates'], target: string, directive: Directive): void {
  const { ledger, users, world } = watch;
  const { bundle, revision, since } = directive;
  const changeOf = (each: Directive) => `${each.bundle} ${each.revision} ${each.kind === 'remove' && each.whole}`;
  const isEarlier = (each: Directive) => each.since < since && ['deploy', 'remove'].includes(each.kind);
  const hasPassed = [...ledger.directives].some(
    ([other, told]) =>
      isProduction(world, other) && told.some((each) => isEarlier(each) && changeOf(each) === changeOf(directive)),
  );
  if (hasPassed) return;
  const { approved, unfrozen } = users.wishes[bundle];
  const passed = (gate: string) =>
    watch.report('gate passed', `${target} is told to ${directive.kind} at revision ${revision}, ${gate}`);
  world.count('opened gate');
  if (approval && !approved.has(revision)) passed('which nobody has approved');
  const isFrozen = freeze && world.acting.startedAt >= EPOCH + freeze[0] && since < EPOCH + freeze[1];
  if (isFrozen && !unfrozen.has(revision)) passed('in a freeze');
}

/** A target may go without an order only if it has had all of the revision, and nothing else, since its last one. */
function checkUnchanged(watch: Watch, target: string, { bundle, revision, orderedAt }: Directive): void {
  const { world, ledger } = watch;
  const [cluster, release] = target.split('/');
  const wanted = objectsOf(ledger.bundleAt(bundle, revision), release);
  const lacking = wanted.filter((object) => (ledger.spell(cluster, 'runs', object)?.last ?? 0) < orderedAt);
  const extra = objectsOf({ releases: ledger.releases }, release).filter(
    ({ metadata: { name } }) => !has(wanted, name) && ledger.lastWithout(cluster, release, name) < orderedAt,
  );
  world.count('unchanged release');
  for (const { metadata } of [...lacking, ...extra])
    watch.report('release passed over', `${target} at revision ${revision}, with ${metadata.name} still to do`);
}

export function checkDirective(watch: Watch, gates: Script['gates'], target: string, directive: Directive): void {
  const { world, users } = watch;
  world.trace?.(`  ${target} is told: ${JSON.stringify(directive)}`);
  const { hasDeleted } = users.wishes[directive.bundle];
  if (directive.kind === 'remove' && directive.whole && !hasDeleted)
    watch.report('desired object deleted', `${target} is uninstalled, which nobody asked for`);
  if (directive.isUnchanged) checkUnchanged(watch, target, directive);
  if (!isProduction(world, target)) return;
  if (directive.kind === 'deploy' && !directive.rollback) checkWave(watch, target, directive);
  if (gates && ['deploy', 'remove'].includes(directive.kind)) checkGates(watch, gates, target, directive);
}
