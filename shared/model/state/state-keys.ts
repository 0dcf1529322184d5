/** The state bucket's layout. */

export const FLEET_KEY = 'fleet.json';
export const BUNDLE_STATE_PREFIX = 'bundles/';

export const bundleStateKey = (bundle: string): string => `${BUNDLE_STATE_PREFIX}${bundle}.json`;
export const TARGETS_PREFIX = 'targets/';
export const targetKey = (cluster: string, release: string): string => `${TARGETS_PREFIX}${cluster}/${release}.json`;
export const rendersPrefix = (bundle: string): string => `renders/${bundle}/`;
export const siblingIndexKey = (bundle: string, cluster: string): string =>
  `${rendersPrefix(bundle)}index.${cluster}.json`;
export const sourcesPrefix = (bundle: string): string => `sources/${bundle}/`;
export const leaseKey = (cluster: string, index: number): string => `leases/${cluster}/${index}.json`;
export const endpointKey = (cluster: string): string => `endpoints/${cluster}.json`;
export const credentialKey = (cluster: string): string => `credentials/${cluster}.json`;
