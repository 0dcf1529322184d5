import { digestAnnotationOf, managerOf, signedBy, versionOf } from '../../core/ownership/release-metadata.ts';
import type { LiveMetadata } from '../../model/objects/live-object.ts';
import type { StepScope } from './step-scope.ts';

/** Changes an object in its digest annotation alone, which voids any older write or delete that is still in flight. */
export async function nudge(
  { cluster, ref, release, context, fence }: StepScope,
  live: LiveMetadata,
  digest: string,
): Promise<LiveMetadata> {
  const mark = signedBy(context.installation, `${digest}-${fence}`);
  const patch = { metadata: { annotations: { [digestAnnotationOf(release)]: mark } } };
  if (live.annotations?.[digestAnnotationOf(release)] === mark) return live;
  return (await cluster.mergePatch(ref, patch, { manager: managerOf(release), seen: versionOf(live) })).metadata;
}
