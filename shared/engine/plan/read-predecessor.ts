import { targetName } from '../../model/state/bundle-state.ts';
import { ifDamaged } from '../../model/state/checked-reader.ts';
import type { Target } from '../../model/state/target.ts';
import { readBundle } from '../state/read-bundle.ts';
import { readNeighbour, targetDocument } from '../state/target-document.ts';
import type { TargetContext } from '../targets/target-context.ts';

/** The release that `movedFrom` names. Nothing rebuilds the state of one that has left the bundle, so damage there counts as loss. */
export function readPredecessor({ runtime, bundle, target }: TargetContext, release: string): Promise<Target> {
  const id = { cluster: target.cluster, release };
  return readNeighbour(runtime.state, target, release).catch(
    ifDamaged(async (damage) => {
      const { slots } = (await readBundle(runtime, bundle)).value;
      if (slots[targetName(id)]?.assignment) throw damage;
      return targetDocument(id).initial();
    }),
  );
}
