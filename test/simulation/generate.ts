import { compact, range } from 'es-toolkit';
import { randomFaults } from './chaos.ts';
import { Random } from './random.ts';
import { Revisions } from './revisions.ts';
import type { Action, HandEdit, Script, Step } from './script.ts';
import { FIRST_CLUSTER, PLATFORM, SHOP } from './script.ts';

/** How likely each is, against the others. */
const WEIGHTS = {
  drop: 8,
  'drop of an earlier revision': 2,
  'drop of a bad revision': 2,
  delete: 2,
  'set flags': 2,
  rollback: 2,
  suspend: 2,
  resume: 1,
  'edit by hand': 4,
  'add cluster': 1,
  sync: 1,
  approve: 2,
  'break-freeze': 1,
  'rotate the secret': 1,
  reconcile: 2,
};
type Choice = keyof typeof WEIGHTS;

export const ACTION_NAMES = Object.keys(WEIGHTS).filter((name) => !name.startsWith('drop of'));

function gatesFor(random: Random): Script['gates'] {
  const freeze: [number, number] = [random.pick([0, 2000, 20_000]), random.pick([120_000, 1_200_000])];
  return random.pick([{ approval: true }, { freeze }, { approval: true, freeze }]);
}

function actionsFor(random: Random, revisions: Revisions): Record<Choice, (bundle: string, number: number) => Action> {
  const sound: Action[] = [];
  const scope = () => random.pick([{}, { cluster: FIRST_CLUSTER }, { release: random.pick(revisions.releases) }]);
  const edits: HandEdit[] = ['change', 'change', 'delete', 'replace', 'delete slowly'];
  return {
    drop(bundle) {
      sound.push({ do: 'drop', bundle, content: revisions.next(bundle) });
      return sound.at(-1);
    },
    'drop of an earlier revision': () => random.pick(sound),
    'drop of a bad revision': (bundle) => ({ do: 'drop', bundle, content: revisions.spoilt(bundle), isBad: true }),
    delete: (bundle) => ({ do: 'delete', bundle }),
    'set flags': (_, number) => ({
      do: 'set flags',
      bundle: SHOP,
      flags: random.odds(0.2) ? null : { [random.pick(revisions.releases)]: `flag${number}` },
    }),
    rollback: (bundle) => ({ do: 'rollback', bundle, by: random.pick([1, 1, 2, 3]) }),
    suspend: (bundle) => ({ do: 'suspend', bundle, ...(bundle === SHOP && scope()) }),
    resume: (bundle) => ({ do: 'resume', bundle, ...(bundle === SHOP && scope()) }),
    'edit by hand': () => ({ do: 'edit by hand', pick: random.between(0, 999), how: random.pick(edits) }),
    'add cluster': (_, number) => ({
      do: 'add cluster',
      name: `new-${number}`,
      env: random.pick(['staging', 'prod']),
      hasBystander: random.odds(0.7),
    }),
    sync: (bundle) => ({ do: 'sync', bundle, full: random.odds(0.5) }),
    approve: (bundle) => ({ do: 'approve', bundle }),
    'break-freeze': (bundle) => ({ do: 'break-freeze', bundle }),
    'rotate the secret': () => ({ do: 'rotate the secret' }),
    reconcile: () => ({ do: 'reconcile' }),
  };
}

/** Each seed gets only some of the features and of the kinds of fault, so that a rare sequence of a few isn't drowned by the rest. */
export function generate(seed: number, lossOdds = 0.1): Script {
  const random = new Random(seed);
  const [hasPlatform, hasSecret, hasProd] = [random.odds(0.25), random.odds(0.2), random.odds(0.4)];
  const gates = hasProd && random.odds(0.5) ? gatesFor(random) : undefined;
  const revisions = new Revisions(random.fork(), { hasPlatform, hasSecret });
  const actions = actionsFor(random, revisions);
  const unavailable = compact([!hasSecret && 'rotate the secret', !gates?.freeze && 'break-freeze']);
  const choices = Object.entries(WEIGHTS).flatMap(([name, weight]) =>
    Array<Choice>(unavailable.includes(name) ? 0 : weight).fill(name as Choice),
  );
  const bundleFor = (choice: Choice) => (hasPlatform && random.odds(choice === 'delete' ? 0.7 : 0.3) ? PLATFORM : SHOP);

  const first: Action[] = [
    ...[FIRST_CLUSTER, ...(hasProd ? ['prod'] : [])].map(
      (name): Action => ({ do: 'add cluster', name, env: name, hasBystander: random.odds(0.7) }),
    ),
    ...random.shuffled(hasPlatform ? [PLATFORM, SHOP] : [SHOP]).map(actions.drop),
  ];
  const steps = first.map((action): Step => ({ at: 0, ...action }));
  let at = 0;
  for (const number of range(random.between(2, 6))) {
    at += random.between(0, random.pick([30, 300, 1000, 5000, 5000, 40_000, 400_000]));
    // What sets a large bundle apart shows from its third revision on.
    const choice = revisions.releases.length > 2 && random.odds(0.4) ? 'drop' : random.pick(choices);
    steps.push({ at, ...actions[choice](bundleFor(choice), number) });
  }
  for (const number of range(2))
    steps.push({ at: 'ambush', ...actions[random.odds(0.8) ? 'drop' : 'delete'](SHOP, number) });
  return {
    seed: random.between(0, 2 ** 31),
    ...(gates && { gates }),
    steps,
    faultsUntil: at + random.between(0, random.pick([1000, 30_000, 200_000])),
    faults: randomFaults(random),
    ...(random.odds(lossOdds) && { loses: random.pick([0.3, 1]) }),
  };
}
