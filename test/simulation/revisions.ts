import type { Wave } from '../../shared/model/settings/bundle-settings.ts';
import { CRASHES, REFUSED } from './objects.ts';
import type { Random } from './random.ts';
import { NAMESPACE } from './renderer.ts';
import type { ScriptedBundle, ScriptedRelease } from './script.ts';
import { DEFINITION, KEPT, PLATFORM } from './script.ts';

/** They come, go, change, move between the releases and are shared by them. */
const OPTIONAL = ['colours', 'limits', 'api', KEPT];
/** Both bundles may have it, and always with this value. */
const COMMON = { common: 'same' };
/** With these, the bundle is large enough for its releases to be indexed. */
const FILLERS = ['one', 'two', 'three', 'four'];

type Spoiler = (name: string, release: ScriptedRelease) => Partial<ScriptedRelease>;

const SPOILERS: Spoiler[] = [
  () => ({ failsAt: 'check' }),
  () => ({ failsAt: 'render' }),
  () => ({ objects: {} }),
  (name, { objects }) => ({ objects: { ...objects, [`${name}-canary`]: CRASHES } }),
  (name, { objects }) => ({ objects: { [`${name}-extra`]: REFUSED, ...objects } }),
  (name, { objects }) => ({ objects: { ...objects, [`${name}-test`]: CRASHES } }),
];

type Settings = Omit<ScriptedRelease, 'objects'>;

function settingsFor(random: Random): Settings {
  const events = ['pre-install,pre-upgrade', 'post-install,post-upgrade,post-rollback', 'pre-delete'];
  return {
    drift: random.pick(['correct', 'correct', 'correct', 'strict', 'warn', 'none'] as const),
    pruneAfter: random.pick(['applied', 'applied', 'ready'] as const),
    onFailure: random.odds(0.15) ? 'rollback' : 'hold',
    preflight: random.odds(0.1),
    timeoutMs: random.pick([60_000, 300_000]),
    ...(random.odds(0.3) && {
      hook: { events: random.pick(events), policy: random.pick(['before-hook-creation', 'hook-succeeded']) },
    }),
  };
}

function wavesFor(random: Random): Wave[] {
  return [
    { clusters: 'env=staging', soakMs: random.pick([0, 0, 10_000]), approval: false },
    { clusters: 'env=prod', soakMs: 0, approval: random.odds(0.2), maxParallel: random.pick([undefined, 1]) },
  ];
}

/** The bundles as their authors change them. */
export class Revisions {
  readonly #random: Random;
  readonly #rollout: Wave[];
  /** By the name that the release has at first. */
  readonly #settings: Record<string, Settings>;
  readonly #hasPlatform: boolean;
  readonly #mayRename: boolean;
  readonly #values = new Map<string, string>();
  readonly #owners = new Map<string, string[]>();
  #dbName = 'db';
  #number = 0;

  constructor(random: Random, { hasPlatform, hasSecret }: { hasPlatform: boolean; hasSecret: boolean }) {
    this.#random = random;
    this.#hasPlatform = hasPlatform;
    this.#rollout = random.odds(0.5) ? wavesFor(random) : [];
    const hasDb = random.odds(0.5);
    const dependsOn = [
      ...(hasDb && random.odds(0.4) ? ['db'] : []),
      ...(hasPlatform && random.odds(0.5) ? ['base'] : []),
    ];
    this.#settings = {
      // A rotation would run a hook again, which the checks have no turn for.
      web: { ...settingsFor(random), dependsOn, ...(hasSecret && { hasSecret, hook: undefined }) },
      ...(hasDb && { db: settingsFor(random) }),
      ...(random.odds(0.12) && Object.fromEntries(FILLERS.map((name) => [name, {}]))),
    };
    if (hasPlatform && random.odds(0.6)) this.#owners.set('widget', ['web']);
    this.#mayRename = hasDb && random.odds(0.3);
  }

  get releases(): string[] {
    return Object.keys(this.#settings).map(this.#nameOf);
  }

  next(bundle: string): ScriptedBundle {
    const random = this.#random;
    const value = `v${++this.#number}`;
    if (bundle === PLATFORM) {
      const objects = { base: value, [DEFINITION]: random.pick(['v1', value]), ...(random.odds(0.5) && COMMON) };
      return { releases: { base: { objects } } };
    }
    const present = Object.keys(this.#settings).filter((name) => name === 'web' || random.odds(0.85));
    this.#change(value, present);
    if (this.#mayRename && random.odds(0.4)) this.#dbName = this.#formerDbName;
    const releases = Object.fromEntries(present.map((name) => [this.#nameOf(name), this.#release(name, present)]));
    return { ...(this.#rollout.length > 0 && { rollout: this.#rollout }), releases };
  }

  /** A revision that can never be Ready, or not as an upgrade. */
  spoilt(bundle: string): ScriptedBundle {
    const content = this.next(bundle);
    const [name, release] = this.#random.pick(Object.entries(content.releases));
    Object.assign(release, this.#random.pick(SPOILERS)(name, release));
    return content;
  }

  #change(value: string, present: string[]): void {
    const random = this.#random;
    const optional = [...OPTIONAL, ...(this.#hasPlatform ? ['widget', 'common'] : [])];
    const odds = random.pick(present.length > 2 ? [0.15, 0.9] : [0.15, 0.5]);
    for (const name of [...optional, ...Object.keys(this.#settings)]) {
      if (!this.#values.has(name) || random.odds(odds)) this.#values.set(name, COMMON[name] ?? value);
      if (!optional.includes(name) || !random.odds(this.#number === 1 ? 0.5 : odds)) continue;
      const one = [random.pick(present)];
      const nobody = present.length > 2 ? one : [];
      this.#owners.set(name, random.pick([[], nobody, one, one, present.slice(0, 2)]));
    }
  }

  get #formerDbName(): string {
    return this.#dbName === 'db' ? 'store' : 'db';
  }

  readonly #nameOf = (name: string): string => (name === 'db' ? this.#dbName : name);

  #release(name: string, present: string[]): ScriptedRelease {
    const { dependsOn, ...settings } = this.#settings[name];
    const held = [...this.#owners].flatMap(([object, owners]) => (owners.includes(name) ? object : []));
    const objects = Object.fromEntries([name, ...held].map((object) => [object, this.#values.get(object)]));
    return {
      ...settings,
      ...(dependsOn && {
        dependsOn: dependsOn.filter((each) => each === 'base' || present.includes(each)).map(this.#nameOf),
      }),
      ...(name === 'db' && this.#mayRename && { movedFrom: { name: this.#formerDbName, namespace: NAMESPACE } }),
      objects: { ...objects, ...(settings.hook && { [`${this.#nameOf(name)}-hook`]: objects[name] }) },
    };
  }
}
