import type { Trigger } from '../../core/reconcile/next-action.ts';
import { triggerOf } from '../../core/reconcile/next-action.ts';
import type { CheckMessage } from '../../model/state/messages.ts';
import { sharingLists } from '../observe/shared-lists.ts';
import { eachOrResend } from '../queue/envelopes.ts';
import { reconcileTarget } from '../reconcile/reconcile-target.ts';
import { readOrRecover } from '../reconcile/recover-target.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { InWorkspace } from '../runtime/shared-workspaces.ts';
import { targetDocument } from '../state/target-document.ts';

interface Checked {
  message: CheckMessage;
  trigger: Trigger;
  found: Awaited<ReturnType<typeof readOrRecover>>;
}

/** Checks many targets of one cluster. All their states are read first, so that they can share its lists. */
export async function checkCluster(runtime: Runtime, inWorkspace: InWorkspace, checks: CheckMessage[]): Promise<void> {
  const { checkedTargets } = runtime;
  const readState = async ({ message }: { message: CheckMessage }): Promise<Checked> => {
    const trigger = triggerOf([], [message], false);
    const found = await readOrRecover(runtime, message, trigger, checkedTargets.find(message, message.etag));
    if (message.etag) checkedTargets.keep(found.snapshot);
    return { message, trigger, found };
  };
  const [fleet, read] = await Promise.all([
    runtime.fleet.read(),
    eachOrResend(
      runtime,
      checks.map((message) => ({ message })),
      readState,
    ),
  ]);
  const sharedLists = sharingLists(
    runtime.clusters,
    read.map(({ found }) => found.snapshot.value),
  );
  await eachOrResend(runtime, read, ({ message, trigger, found }) => {
    // Its secrets were learnt in the job that read it.
    targetDocument(message).onRead?.(found.snapshot.value);
    return inWorkspace(`release ${message.release}`, (workspace) =>
      reconcileTarget(runtime, workspace, message, trigger, { ...found, fleet: fleet.value, sharedLists }),
    );
  });
}
