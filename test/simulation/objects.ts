import { textAt } from '../../shared/model/objects/json.ts';
import type { Manifest, ObjectRef } from '../../shared/model/objects/manifest.ts';
import { NAMESPACE } from './renderer.ts';

/* Each object holds one value, by which the checks tell whose content it is. */

/** A Deployment with this value never gets ready, and a Job fails. */
export const CRASHES = 'crashes';
/** A Deployment or a Job with this value takes ten seconds. */
export const SLOW = 'slow';
/** The cluster refuses an object with this value. */
export const REFUSED = 'refused';

type Annotations = Record<string, string>;

const template = (value: string) => ({ metadata: { labels: { value } } });

export function configMap(name: string, value: string, annotations?: Annotations): Manifest {
  return { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name, annotations }, data: { value } };
}

export function deployment(name: string, value: string): Manifest {
  return { apiVersion: 'apps/v1', kind: 'Deployment', metadata: { name }, spec: { template: template(value) } };
}

export function hook(name: string, value: string, events: string, policy = 'before-hook-creation'): Manifest {
  const annotations = { 'helm.sh/hook': events, 'helm.sh/hook-delete-policy': policy };
  return { apiVersion: 'batch/v1', kind: 'Job', metadata: { name, annotations }, spec: { template: template(value) } };
}

export function widgetDefinition(name: string, value: string): Manifest {
  const metadata = { name, annotations: { 'kubedrop.dev/prune': 'delete' } };
  const names = { group: 'example.com', names: { kind: 'Widget', plural: 'widgets' }, scope: 'Namespaced' };
  const spec = { ...names, versions: [{ name: 'v1', served: true }], value };
  return { apiVersion: 'apiextensions.k8s.io/v1', kind: 'CustomResourceDefinition', metadata, spec };
}

export function widget(name: string, value: string): Manifest {
  return { apiVersion: 'example.com/v1', kind: 'Widget', metadata: { name }, spec: { value } };
}

export function valueIn(object: Manifest | undefined): string | undefined {
  return (
    textAt(object, 'data', 'value') ??
    textAt(object, 'spec', 'value') ??
    textAt(object, 'spec', 'template', 'metadata', 'labels', 'value')
  );
}

/** The merge patch that gives an object this value. */
export function patchTo({ kind }: Manifest, value: string) {
  if (kind === 'ConfigMap') return { data: { value } };
  return { spec: kind === 'Widget' ? { value } : { template: template(value) } };
}

export function placed({ apiVersion, kind, metadata }: Manifest): ObjectRef {
  return { apiVersion, kind, namespace: NAMESPACE, name: metadata.name };
}
