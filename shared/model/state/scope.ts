import { memoizeWeakly } from '../objects/memoize-weakly.ts';
import type { TargetId } from './order.ts';

/** Part of a bundle. Where it names no cluster, or no release, it covers all of them. */
export type Scope = Partial<TargetId>;

export function inScope(scope: Scope, { cluster, release }: TargetId): boolean {
  return (scope.cluster ?? cluster) === cluster && (scope.release ?? release) === release;
}

export function overlap(a: Scope, b: Scope): boolean {
  return (['cluster', 'release'] as const).every((field) => !a[field] || !b[field] || a[field] === b[field]);
}

const keyOf = (cluster: string = '*', release: string = '*'): string => `${cluster}/${release}`;

/** A list may have a scope for each target of a fleet, and is asked about each. It is replaced, and never edited. */
const positionsIn = memoizeWeakly(
  (scopes: readonly Scope[]) => new Map(scopes.map(({ cluster, release }, at) => [keyOf(cluster, release), at])),
);

export function lastCovering<S extends Scope>(scopes: readonly S[], { cluster, release }: TargetId): S | undefined {
  if (scopes.length === 0) return undefined;
  const keys = [keyOf(), keyOf(cluster), keyOf(undefined, release), keyOf(cluster, release)];
  return scopes[Math.max(...keys.map((key) => positionsIn(scopes).get(key) ?? -1))];
}
