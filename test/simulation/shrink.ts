import { omit, uniqBy } from 'es-toolkit';
import { unset } from 'es-toolkit/compat';
import type { Script } from './script.ts';
import { DEFINITION, FIRST_CLUSTER, PLATFORM } from './script.ts';
import { simulate } from './simulate.ts';

type Path = (string | number)[];

/** What the drops can do without, each as the end of a path under their `content`. */
function partsOf({ steps }: Script): Path[] {
  const parts = steps.flatMap((step) => {
    const releases = step.do === 'drop' ? Object.entries(step.content.releases) : [];
    return releases.flatMap(([name, { objects, ...settings }]): Path[] => [
      ['releases', name],
      ...Object.keys(settings).map((setting) => ['releases', name, setting]),
      ...Object.keys(objects).flatMap((object, at) =>
        at > 0 && object !== DEFINITION ? [['releases', name, 'objects', object]] : [],
      ),
    ]);
  });
  return uniqBy([['rollout'], ...parts], String);
}

/** Every drop loses the same part, so that what they have in common stays so. */
function withoutPart(script: Script, path: Path): Script {
  const copy: Script = JSON.parse(JSON.stringify(script));
  for (const step of copy.steps) unset(step, ['content', ...path]);
  return copy;
}

/** A script that lacks what its drops need would fail for that reason alone. */
function isWhole({ steps }: Script): boolean {
  const drops = steps.flatMap((step) => (step.do === 'drop' ? step : []));
  const hasSound = (bundle: string) => drops.some((each) => each.bundle === bundle && each.at === 0 && !each.isBad);
  const isMet = ({ content: { releases } }: (typeof drops)[number]) =>
    Object.keys(releases).length > 0 &&
    Object.values(releases).every(
      ({ dependsOn = [], objects }) =>
        dependsOn.every((name) => name in releases || (name === 'base' && hasSound(PLATFORM))) &&
        (!objects.widget || hasSound(PLATFORM)),
    );
  const hasCluster = steps.some((step) => step.do === 'add cluster' && step.name === FIRST_CLUSTER);
  return hasCluster && drops.every((drop) => hasSound(drop.bundle) && isMet(drop));
}

/** Takes faults, steps and parts of bundles out of a script for as long as it still breaks the rule. */
export async function shrink(script: Script, rule: string): Promise<Script> {
  const size = (each: Script) => JSON.stringify(each).length;
  let smallest: Script = { ...script, faults: (await simulate(script)).strikes };

  async function adopt(candidate: Script): Promise<boolean> {
    if (size(candidate) >= size(smallest) || !isWhole(candidate)) return false;
    const { violations, strikes } = await simulate(candidate);
    if (violations[0]?.rule !== rule) return false;
    smallest = { ...candidate, faults: strikes };
    return true;
  }

  /** All of them, then halves, and at last single ones. It starts at the end, where a cut leaves most of the history as it was. */
  async function cut(field: 'faults' | 'steps'): Promise<void> {
    const items = () => smallest[field] as unknown[];
    for (let count = items().length; count >= 1; count = Math.floor(count / 2)) {
      for (let at = items().length - count; at >= 0; at -= count)
        await adopt({ ...smallest, [field]: items().toSpliced(at, count) });
    }
  }

  for (let before = Number.POSITIVE_INFINITY; size(smallest) < before; ) {
    before = size(smallest);
    for (const field of ['loses', 'gates'] as const) await adopt(omit(smallest, [field]));
    for (const field of ['faults', 'steps'] as const) await cut(field);
    for (const path of partsOf(smallest)) await adopt(withoutPart(smallest, path));
  }
  return smallest;
}

/** JSON with a line for each step and each fault. */
export function describeScript({ steps, faults, ...rest }: Script): string {
  const lines = (items: unknown) =>
    `[\n${(items as unknown[]).map((each) => `    ${JSON.stringify(each)}`).join(',\n')}\n  ]`;
  const fields = Object.entries(rest).map(([key, value]) => `"${key}": ${JSON.stringify(value)}`);
  return `{\n  ${[...fields, `"steps": ${lines(steps)}`, `"faults": ${lines(faults)}`].join(',\n  ')}\n}\n`;
}
