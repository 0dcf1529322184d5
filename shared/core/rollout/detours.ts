import { once } from 'es-toolkit';
import { matchesSelector, selectorSchema } from '../../config/fields/selector.ts';
import { registeredClusters } from '../../config/fleet/fleet.ts';
import type { RequestBody } from '../../model/api/request.ts';
import { inputError } from '../../model/problems/problem.ts';
import type { BundleTarget } from '../../model/state/bundle-state.ts';
import {
  type BundleState,
  type ClusterRollout,
  clusterRolloutOf,
  isOrphaned,
  nextRevisionNumber,
  type Revision,
  type RolloutPosition,
  revisionOf,
  targetsOf,
} from '../../model/state/bundle-state.ts';
import { type ActionContext, keptRevision, requireInstalled } from './action-context.ts';
import { ensureTarget } from './assign.ts';
import { releasesAt } from './cluster-releases.ts';
import { mayPass } from './gates.ts';
import { selectClusters, selectedBy } from './select-clusters.ts';
import { wasReadyOn } from './track-record.ts';

/* A promotion or a hotfix takes some clusters to another revision than the bundle's latest, outside its waves. */

type Chosen = Map<string, ClusterRollout>;

export function clustersFor(context: Pick<ActionContext, 'state' | 'head' | 'fleet'>, selector: string): Chosen {
  const { state, fleet } = context;
  requireInstalled(context);
  const fault = selectorSchema.safeParse(selector).error?.issues[0];
  if (fault) throw inputError('BadRequest', `clusters: ${fault.message}`);
  const chosen = registeredClusters(fleet).flatMap(({ name, labels }): [string, ClusterRollout][] => {
    const rollout = clusterRolloutOf(state, name);
    return rollout && rollout.wave !== null && matchesSelector(selector, labels) ? [[name, rollout]] : [];
  });
  if (chosen.length > 0) return new Map(chosen);
  throw inputError('UnknownTarget', `"${selector}" matches no cluster of ${state.bundle}`);
}

function requireSelected({ fleet }: ActionContext, outline: Revision['outline'], chosen: Chosen): void {
  const selected = new Set(selectedBy(outline, fleet).map(({ name }) => name));
  const other = chosen.keys().find((name) => !selected.has(name));
  if (other) throw inputError('UnknownTarget', `that revision's own \`clusters\` doesn't select ${other}`);
}

/** Every earlier wave has to vouch for it. Where there is none, any cluster can. */
function requireProven(state: BundleState, revision: Revision, wave: number): void {
  const all = Object.entries(state.clusters);
  const earlier = all.filter(([, rollout]) => rollout.wave !== null && rollout.wave < wave);
  const [unproven] = earlier.find(([, rollout]) => !wasReadyOn(rollout, revision)) ?? [];
  if (!unproven && all.some(([, rollout]) => wasReadyOn(rollout, revision))) return;
  throw inputError('NotPromotable', `revision ${revision.number} was never Ready on ${unproven ?? 'any cluster'}`);
}

export function promote(context: ActionContext, { revision: number, clusters }: RequestBody<'promote'>): string {
  const { state } = context;
  const [chosen, revision] = [clustersFor(context, clusters), keptRevision(state, number)];
  if (revision.hotfix) throw inputError('NotPromotable', `revision ${number} is a hotfix. Push its change instead`);
  requireSelected(context, revision.outline, chosen);
  for (const [name, { at }] of chosen) {
    if (at && at.revision > number)
      throw inputError('NotPromotable', `${name} is past revision ${number}, at ${at.revision}. Roll it back instead`);
  }
  for (const wave of new Set(chosen.values().map(({ wave }) => wave ?? 0))) requireProven(state, revision, wave);
  for (const rollout of chosen.values())
    if (rollout.at?.revision !== number) rollout.detour = { kind: 'promotion', revision: number };
  return `promoting revision ${number} of ${state.bundle} to ${clusters}`;
}

/** The one revision that these clusters run now. */
export function revisionRunningOn(state: BundleState, chosen: Chosen): Revision {
  const running = targetsOf(state).flatMap(({ cluster, assignment }) =>
    chosen.has(cluster) && (assignment?.kind === 'deploy' || assignment?.kind === 'suspend') ? assignment.revision : [],
  );
  const [only, ...others] = new Set(running);
  const revision = others.length === 0 && revisionOf(state, only);
  if (revision) return revision;
  const what = only ? `revisions ${[only, ...others].join(' and ')}` : 'nothing yet';
  throw inputError(
    'UnknownRevision',
    `a hotfix starts from the one revision that its clusters run, and these run ${what}`,
  );
}

export type Hotfix = Pick<
  Revision,
  'digest' | 'releaseDigests' | 'source' | 'outline' | 'warnings' | 'writes' | 'etag' | 'flagsEtag'
> & {
  hotfix: NonNullable<Revision['hotfix']>;
};

export function recordHotfix(context: ActionContext, content: Hotfix): string {
  const { state, fleet, now } = context;
  const { clusters, from } = content.hotfix;
  const chosen = clustersFor(context, clusters);
  if (revisionRunningOn(state, chosen).number !== from)
    throw inputError('Superseded', `${clusters} moved on from revision ${from} while the hotfix was read. Ask again`);
  requireSelected(context, content.outline, chosen);
  const revision = nextRevisionNumber(state);
  state.revisions.push({ ...content, number: revision, createdAt: now, phase: 'Pending', wasReady: false });
  for (const rollout of chosen.values()) rollout.detour = { kind: 'hotfix', revision };
  // It may have `perCluster` entries that no other revision has.
  selectClusters(state, fleet);
  return `hotfixing ${state.bundle} on ${clusters}: revision ${revision}, made from revision ${from}`;
}

/** Like a rollback, a hotfix holds its targets until a later revision reaches them. */
function pinHotfix(
  state: BundleState,
  head: RolloutPosition,
  { cluster, targets }: { cluster: string; targets: BundleTarget[] },
  revision: number,
  now: number,
): void {
  const { writes, hotfix } = revisionOf(state, revision) ?? {};
  const reason = writes?.[0]?.claims.message ?? `hotfix of revision ${hotfix?.from}`;
  const pin = { kind: 'hotfix', revision, reason, since: new Date(now).toISOString() } as const;
  const added = releasesAt(state, revision, cluster).map(({ name }) => ensureTarget(state, { cluster, release: name }));
  for (const target of [...targets, ...added]) {
    if (!isOrphaned(state, target))
      target.pin = { ...pin, over: head.revision, automatic: false, counter: state.counter };
  }
}

/** Moves the clusters whose gates let them. */
export function advanceDetours(state: BundleState, now: number): void {
  const { head } = state;
  const targetsOn = once(() => Map.groupBy(targetsOf(state), ({ cluster }) => cluster));
  for (const [cluster, rollout] of Object.entries(state.clusters)) {
    const { detour } = rollout;
    if (!head || !detour || !mayPass(state, rollout, { revision: detour.revision })) continue;
    const targets = targetsOn().get(cluster) ?? [];
    if (detour.kind === 'hotfix') pinHotfix(state, head, { cluster, targets }, detour.revision, now);
    else {
      rollout.at = { revision: detour.revision, epoch: head.epoch, removal: null };
      for (const target of targets) target.pin = null;
    }
    delete rollout.detour;
    delete rollout.clearance;
  }
}
