import type { StoredBundle } from '../../shared/engine/state/stored-bundle.ts';
import { numberAt } from '../../shared/model/objects/json.ts';
import type { LiveObject } from '../../shared/model/objects/live-object.ts';
import type { Manifest } from '../../shared/model/objects/manifest.ts';
import type { Assignment } from '../../shared/model/state/bundle-state.ts';
import type { Write } from '../support/memory/cluster.ts';
import { valueIn } from './objects.ts';
import type { Release } from './renderer.ts';
import { type Bundle, isHook, withFlags } from './renderer.ts';
import type { World } from './world.ts';

/** What a target has been told to do, and since when. */
export type Directive = Assignment & {
  bundle: string;
  since: number;
  /** Of the bundle's state that first had it. */
  sequence: number;
  /** When the order was given that stands for it. That is earlier where a revision has left the release unchanged. */
  orderedAt: number;
  isUnchanged: boolean;
};

/** The releases that have applied an object. This is worked out here, so that no check trusts the engine's own rules. */
export function ownersOf(object: LiveObject | undefined): string[] {
  const applies = object?.metadata.managedFields?.filter(({ operation }) => operation === 'Apply') ?? [];
  return applies.flatMap(({ manager }) => /^kubedrop\/(.+)/.exec(manager)?.[1] ?? []);
}

export function isHealthy({ kind, metadata, status }: LiveObject): boolean {
  if (metadata.deletionTimestamp) return false;
  if (kind !== 'Deployment') return true;
  return numberAt(status, 'observedGeneration') === metadata.generation && numberAt(status, 'availableReplicas') === 1;
}

/** Without its hooks, and those of every release unless one is named. */
export function objectsOf(bundle: Bundle | null | undefined, release?: string): Manifest[] {
  const releases = bundle?.releases.filter(({ name }) => name === (release ?? name)) ?? [];
  return releases.flatMap(({ objects }) => objects).filter((object) => !isHook(object));
}

export const has = (objects: Manifest[], name: string) => objects.some(({ metadata }) => metadata.name === name);

/** Facts about an object, as `cluster name fact`. */
function factsOf(cluster: string, object: LiveObject | undefined): string[] {
  if (!object) return [];
  const facts = [`holds ${valueIn(object)}`, ...(isHealthy(object) ? [`runs ${valueIn(object)}`] : [])];
  return facts.map((fact) => `${cluster} ${object.metadata.name} ${fact}`);
}

/** What has really happened on the clusters, and what the targets were told when. */
export class Ledger {
  /** By `bundle@revision`. */
  readonly revisions = new Map<string, { bundle: Bundle; etag: string; since: number }>();
  /** By `cluster/release`, oldest first. */
  readonly directives = new Map<string, Directive[]>();
  readonly #orders = new Map<string, number>();
  readonly #spells = new Map<string, { first: number; last: number }>();
  readonly #world: World;

  constructor(world: World) {
    this.#world = world;
  }

  noteWrite(cluster: string, { ref, before, after }: Write): void {
    const now = this.#world.scheduler.now();
    const note = (fact: string, last: number) =>
      this.#spells.set(fact, { first: this.#spells.get(fact)?.first ?? now, last });
    for (const fact of factsOf(cluster, before)) note(fact, now);
    for (const fact of factsOf(cluster, after)) note(fact, Number.POSITIVE_INFINITY);
    const [held, holds] = [ownersOf(before), ownersOf(after)];
    const absence = (release: string) => `${cluster} ${ref.name} is not held by ${release}`;
    for (const release of held) if (!holds.includes(release)) note(absence(release), Number.POSITIVE_INFINITY);
    for (const release of holds) if (!held.includes(release)) note(absence(release), now);
  }

  /** Returns the directives that are new, by target. An order counts from when the invocation began that gave it. */
  noteState({ bundle, counter, revisions, slots }: StoredBundle): [string, Directive][] {
    const world = this.#world;
    const [since, askedAt] = [world.scheduler.now(), world.acting.startedAt];
    for (const { number, source, etag } of revisions.filter(({ number }) => !this.made(bundle, number))) {
      const content = withFlags(
        world.read('state', source.archive.key),
        source.flags && world.read('state', source.flags),
      );
      this.revisions.set(`${bundle}@${number}`, { bundle: content, etag, since });
    }
    return Object.entries(slots).flatMap(([target, { assignment, sequence }]): [string, Directive][] => {
      const earlier = this.directives.get(target) ?? [];
      const [last, isOrdered] = [earlier.at(-1), this.#orders.get(target) !== sequence];
      if (!assignment || (!isOrdered && last.revision === assignment.revision)) return [];
      const directive = {
        ...assignment,
        bundle,
        since,
        sequence: counter,
        isUnchanged: !isOrdered,
        orderedAt: isOrdered ? askedAt : last.orderedAt,
      };
      this.#orders.set(target, sequence);
      this.directives.set(target, [...earlier, directive]);
      return [[target, directive]];
    });
  }

  made(bundle: string, revision: number) {
    return this.revisions.get(`${bundle}@${revision}`);
  }

  bundleAt(bundle: string, revision: number): Bundle | undefined {
    return this.made(bundle, revision)?.bundle;
  }

  /** As every revision of every bundle has had them. */
  get releases(): Release[] {
    return [...this.revisions.values()].flatMap(({ bundle }) => bundle.releases);
  }

  /** When a cluster first and last had an object with this very value: `holds` it at all, or `runs` it in health. */
  spell(cluster: string, verb: 'holds' | 'runs', object: Manifest): { first: number; last: number } | undefined {
    return this.#spells.get(`${cluster} ${object.metadata.name} ${verb} ${valueIn(object)}`);
  }

  /** The last time at which a release had nothing of this name on a cluster. */
  lastWithout(cluster: string, release: string, name: string): number {
    return this.#spells.get(`${cluster} ${name} is not held by ${release}`)?.last ?? Number.POSITIVE_INFINITY;
  }
}
