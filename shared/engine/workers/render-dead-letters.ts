import type { BucketEvent } from '../../core/intake/bucket-events.ts';
import { chooseDrop, dropOf } from '../../core/intake/choose-upload.ts';
import type { TargetEvent } from '../../core/reconcile/target-machine.ts';
import { extensionOf, flagsKey } from '../../model/api/bucket-keys.ts';
import type { Problem } from '../../model/problems/problem.ts';
import type { BundleState } from '../../model/state/bundle-state.ts';
import type { RenderMessage } from '../../model/state/messages.ts';
import type { Obstacle } from '../../model/state/target.ts';
import type { ObjectHead } from '../../ports/store.ts';
import { needsEvaluation } from '../intake/ingest-bundle.ts';
import { listUploads } from '../intake/read-keys.ts';
import { reportDeadLetter } from '../intake/refresh-fleet.ts';
import { refuseRequest } from '../requests/answer.ts';
import { changeBundle } from '../rollout/change-bundle.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { readBundle } from '../state/read-bundle.ts';
import { changeTarget } from '../targets/change-target.ts';

type Reading = Extract<RenderMessage | BucketEvent, { type: 'bundle-key' | 'visit' }>;

/** The upload that a reading would have judged: the one that its event names, or else the one that it would have found. */
async function uploadOf(
  runtime: Runtime,
  work: Reading,
  state: BundleState,
  flags: ObjectHead | undefined,
): Promise<ObjectHead | undefined> {
  const { drop } = runtime;
  if (work.type === 'bundle-key' && work.key.startsWith('bundles/'))
    return extensionOf(work.key) && drop.head(work.key);
  const choice = chooseDrop(state, await listUploads(drop, work.bundle), []);
  return choice.kind === 'object' && needsEvaluation(state, choice, flags) ? drop.head(choice.key) : undefined;
}

async function giveUpReading(runtime: Runtime, work: Reading, problem: Problem): Promise<void> {
  const { value: state } = await readBundle(runtime, work.bundle);
  // The drop bucket may be the very thing that fails, and the verdict must not depend on it.
  const flags = await runtime.drop.head(flagsKey(work.bundle)).catch(() => undefined);
  const upload = await uploadOf(runtime, work, state, flags).catch(() => undefined);
  await changeBundle(runtime, work.bundle, (draft) => {
    // A reading that has been recorded since may be of a newer upload.
    if (draft.ingestions !== state.ingestions) return;
    const refusal = { phase: 'Failed' as const, problems: [problem], mayPass: upload !== undefined };
    if (upload) {
      // The verdict goes with the upload's own ETag. Its version stays unseen, so a retry judges it afresh.
      const isSame = upload.etag === draft.drop?.etag && (flags?.etag ?? null) === draft.drop.flagsEtag;
      draft.refusal = { ...(isSame && draft.refusal), ...refusal };
      draft.drop = dropOf(upload, flags?.etag ?? null, draft.drop?.readAt ?? 0);
    } else draft.refusal ??= refusal;
    draft.ingestions++;
  });
}

/** Puts a dead letter of the render queue where its sender will look. */
export async function giveUpOn(runtime: Runtime, work: RenderMessage | BucketEvent, problem: Problem): Promise<void> {
  switch (work.type) {
    case 'request-key':
    case 'lost-request':
      return refuseRequest(runtime, work, [problem]);
    case 'bundle-key':
    case 'visit':
      return giveUpReading(runtime, work, problem);
    case 'fleet-key':
      return reportDeadLetter(runtime, work.key, problem);
    case 'order':
    case 'check': {
      const obstacle: Obstacle = { phase: 'Failed', problems: [problem], blockedOn: null, since: runtime.clock.now() };
      const ordered: TargetEvent[] = work.type === 'order' ? [{ type: 'ordered', order: work.order }] : [];
      const renewed: TargetEvent[] = work.type === 'check' && work.afterDeadLetter ? [] : [{ type: 'retry-renewed' }];
      await changeTarget(runtime, work, [...ordered, ...renewed, { type: 'obstructed', obstacle }]);
      return;
    }
    default:
      runtime.log.error('A message of the scheduled reconcile is a dead letter', { work: work.type });
  }
}
