import { memoizeWeakly } from '../objects/memoize-weakly.ts';
import type { Sibling, Siblings } from './order.ts';

/*
 * Each target's state lists its siblings twice, and is parsed and copied for every change. A long list is therefore one
 * text, which costs next to nothing until it is needed.
 */

const MOST_UNPACKED = 32;
/** Versions that know no packed list find a sibling that can't be rendered, and so prune nothing. */
const UNREADABLE: Sibling = { name: 'see.packed', namespace: '' };

export function listOf(releases: Sibling[]): Pick<Siblings, 'releases' | 'packed'> {
  if (releases.length <= MOST_UNPACKED) {
    const fields = releases.map(({ name, namespace, unchangedSince }) => ({
      name,
      namespace,
      ...(unchangedSince && { unchangedSince }),
    }));
    return { releases: fields, packed: undefined };
  }
  const entries = releases.map(({ name, namespace, unchangedSince = '' }) => `${name}/${namespace}/${unchangedSince}`);
  return { releases: [UNREADABLE], packed: entries.join(' ') };
}

function unpack(entry: string): Sibling {
  const [name = '', namespace = '', since] = entry.split('/');
  return since ? { name, namespace, unchangedSince: Number(since) } : { name, namespace };
}

export const releasesIn: (siblings: Siblings) => Sibling[] = memoizeWeakly(
  ({ releases, packed }: Siblings) => packed?.split(' ').map(unpack) ?? releases,
);

export function findSibling(siblings: Siblings | null, release: string): Sibling | undefined {
  return siblings ? releasesIn(siblings).find(({ name }) => name === release) : undefined;
}
