import { omit } from 'es-toolkit';
import type { Manifest } from '../../shared/model/objects/manifest.ts';
import type { ReleaseSettings, Wave } from '../../shared/model/settings/bundle-settings.ts';
import { configMap, deployment, hook, widget, widgetDefinition } from './objects.ts';
import type { Bundle, Release } from './renderer.ts';
import { PLANTED } from './renderer.ts';

/* One history as data, so that it can be made from a seed, cut down, and kept. */

export interface ScriptedRelease extends Partial<Omit<ReleaseSettings, 'name'>> {
  /** The value of each object, by name. `manifestOf` tells the kind from the name. */
  objects: Record<string, string>;
  hook?: { events: string; policy: string };
  failsAt?: Release['failsAt'];
  /** Its ConfigMaps also hold the planted secret. */
  hasSecret?: boolean;
}

export interface ScriptedBundle {
  rollout?: Wave[];
  releases: Record<string, ScriptedRelease>;
}

export type HandEdit = 'change' | 'delete' | 'replace' | 'delete slowly';

export type Action =
  | { do: 'drop'; bundle: string; content: ScriptedBundle; isBad?: boolean }
  | { do: 'delete' | 'approve' | 'break-freeze'; bundle: string }
  /** The value of each release's own ConfigMap. Null deletes the file. */
  | { do: 'set flags'; bundle: string; flags: Record<string, string> | null }
  /** It goes back this many revisions. */
  | { do: 'rollback'; bundle: string; by: number }
  | { do: 'sync'; bundle: string; full: boolean }
  | { do: 'suspend' | 'resume'; bundle: string; cluster?: string; release?: string }
  /** `pick` chooses among the clusters, and then among the objects that are deployed there. */
  | { do: 'edit by hand'; pick: number; how: HandEdit }
  | { do: 'add cluster'; name: string; env: string; hasBystander?: boolean }
  | { do: 'rotate the secret' | 'reconcile' };

/** It comes at a time, in milliseconds, or as soon as one of the `AMBUSHED` faults strikes. */
export type Step = Action & { at: number | 'ambush' };

/** A fault at the `nth` occasion of a `site`. What `value` means is the fault's own affair. */
export interface Strike {
  fault: string;
  site: string;
  nth: number;
  value?: number;
}

export interface Script {
  /** For the latencies, and for what is lost. */
  seed: number;
  /** Behind them are the clusters labelled `env=prod`. Times are in milliseconds. */
  gates?: { approval?: boolean; freeze?: [from: number, until: number] };
  steps: Step[];
  faultsUntil: number;
  /** These very faults, or random ones of these kinds. */
  faults: Strike[] | { kinds: string[]; strength: number };
  /** The share of the state bucket that is lost once all has converged. */
  loses?: number;
}

export const SHOP = 'shop';
/** It has one release, `base`, with a CRD that the other bundle may need. */
export const PLATFORM = 'platform';
export const bundleOf = (release: string): string => (release === 'base' ? PLATFORM : SHOP);
export const FIRST_CLUSTER = 'staging';
export const KEPT = 'kept';
export const DEFINITION = 'widgets.example.com';
export const PARAMETER = 'password';

function manifestOf(name: string, value: string, release: ScriptedRelease): Manifest {
  if (name === DEFINITION) return widgetDefinition(name, value);
  if (name === 'widget') return widget(name, value);
  if (name === KEPT) return configMap(name, value, { 'kubedrop.dev/prune': 'keep' });
  if (/^api$|-canary$/.test(name)) return deployment(name, value);
  if (name.endsWith('-test')) return hook(name, value, 'pre-upgrade');
  if (name.endsWith('-hook')) return hook(name, value, release.hook?.events ?? 'pre-install', release.hook?.policy);
  const manifest = configMap(name, value);
  const isOwn = /^web(-extra)?$/.test(name);
  return release.hasSecret && isOwn ? { ...manifest, data: { value, password: PLANTED } } : manifest;
}

export function toBundle({ releases, rollout = [] }: ScriptedBundle): Bundle {
  const toRelease = ([name, release]: [string, ScriptedRelease]): Release => ({
    name,
    ...omit(release, ['hook', 'hasSecret']),
    ...(release.hasSecret && { plants: PARAMETER }),
    objects: Object.entries(release.objects).map(([object, value]) => manifestOf(object, value, release)),
  });
  return { rollout, releases: Object.entries(releases).map(toRelease) };
}
