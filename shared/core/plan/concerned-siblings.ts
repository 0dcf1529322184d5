import { memoizeWeakly } from '../../model/objects/memoize-weakly.ts';
import type { SiblingIndex } from '../../model/state/sibling-index.ts';
import type { SiblingQuery } from './snapshot.ts';

/** Errs on the side of a match: an object counts both in its namespace and without one, and so does that Namespace. */
const releasesByObject = memoizeWeakly(({ releases }: SiblingIndex): Map<string, Set<string>> => {
  const found = new Map<string, Set<string>>();
  const note = (id: string, release: string): unknown =>
    found.set(id, (found.get(id) ?? new Set<string>()).add(release));
  for (const [release, { objects, reads }] of Object.entries(releases)) {
    for (const id of objects) {
      const [groupKind, namespace, ...name] = id.split('/');
      for (const each of [id, [groupKind, '', ...name].join('/'), `Namespace//${namespace}`]) note(each, release);
    }
    for (const id of reads) note(`read ${id}`, release);
  }
  return found;
});

/** The releases whose own renders a plan has to look at. One that reads a `planned` object may want something else afterwards. */
export function concernedBy(
  index: SiblingIndex,
  { objects, releases }: SiblingQuery,
  planned: string[],
): (release: string) => boolean {
  const byObject = releasesByObject(index);
  const keys = [...objects, ...planned.map((id) => `read ${id}`)];
  const named = new Set([...releases, ...keys.flatMap((key) => [...(byObject.get(key) ?? [])])]);
  return (release) => named.has(release) || !['allowed', 'refused'].includes(index.releases[release]?.state ?? '');
}
