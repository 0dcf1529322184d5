import { openStepsOf } from '../../core/run/progress.ts';
import { jobSecrets } from '../../model/masking/job-secrets.ts';
import { checkedReader, ifDamaged } from '../../model/state/checked-reader.ts';
import { UNWRITTEN } from '../../model/state/format.ts';
import type { TargetId } from '../../model/state/order.ts';
import { fenceOf } from '../../model/state/run.ts';
import { targetKey } from '../../model/state/state-keys.ts';
import type { Target } from '../../model/state/target.ts';
import type { Store } from '../../ports/store.ts';
import { type Document, readDocument } from './document.ts';
import { decodeTarget, encodeTarget, type StoredTarget, storedTargetSchema } from './stored-target.ts';

export const FENCE_METADATA = 'fence';
export const OPEN_STEPS_METADATA = 'open-steps';

const check = checkedReader(storedTargetSchema);

export function targetDocument({ cluster, release }: TargetId): Document<Target> {
  return {
    key: targetKey(cluster, release),
    initial: () => ({
      ...UNWRITTEN,
      cluster,
      release,
      generation: 0,
      orders: {},
      owner: null,
      progress: { kind: 'idle', run: null, obstacle: null, verdict: null },
      desired: null,
      inventory: {},
      clusterUid: null,
      history: [],
      drift: [],
      drifting: [],
      late: { reported: 0, checked: 0 },
      waiters: [],
      secrets: [],
    }),
    check,
    decode: (stored) => decodeTarget(stored as StoredTarget),
    encode: encodeTarget,
    metadata: ({ progress }) => ({
      [FENCE_METADATA]: fenceOf(progress.run),
      [OPEN_STEPS_METADATA]: String(openStepsOf(progress.run)),
    }),
    onRead: ({ secrets = [], owner, desired }) =>
      jobSecrets().remember(secrets, [cluster, release, owner ?? '', desired?.settings.namespace ?? '']),
  };
}

/** Another release's state, of which damage is its own bundle's problem: to the reader it is not deployed. */
export function readIntactTarget(state: Store, id: TargetId): Promise<Target> {
  const document = targetDocument(id);
  return readDocument(state, document).then(({ value }) => value, ifDamaged(document.initial));
}

/** The state of another release on the same cluster. */
export async function readNeighbour(state: Store, { cluster }: TargetId, release: string): Promise<Target> {
  return (await readDocument(state, targetDocument({ cluster, release }))).value;
}
