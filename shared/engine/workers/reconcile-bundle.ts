import { noop } from 'es-toolkit';
import type { KeyEvent } from '../../core/intake/bucket-events.ts';
import { ifDamaged } from '../../model/state/checked-reader.ts';
import type { VisitMessage } from '../../model/state/messages.ts';
import { collectGarbage } from '../intake/collect-garbage.ts';
import { deleteExpiredKeys } from '../intake/delete-expired.ts';
import { expireIfRemoved } from '../intake/expire-bundle.ts';
import { ingestBundle } from '../intake/ingest-bundle.ts';
import { awaitsRetry, retryIfDue } from '../intake/quarantine.ts';
import type { Check } from '../intake/schedule-checks.ts';
import { checksFor, sendChecks } from '../intake/schedule-checks.ts';
import { eachOrResend } from '../queue/envelopes.ts';
import { send } from '../queue/send.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { InWorkspace } from '../runtime/shared-workspaces.ts';
import type { Workspace } from '../runtime/workspace.ts';
import { inPlacePlanner } from './plan-in-place.ts';

export interface BundleJob {
  bundle: string;
  visits: VisitMessage[];
  events: KeyEvent[];
  again: boolean;
}

/** Reads a bundle's keys, and passes on the checks that its targets are due for. */
export async function reconcileBundle(
  runtime: Runtime,
  workspace: Workspace,
  job: BundleJob,
  check: (checks: Check[]) => unknown = (checks) => sendChecks(runtime, checks),
): Promise<void> {
  const { bundle, visits, events } = job;
  const isKeyless = events.length === 0 && visits.every(({ keyless }) => keyless);
  if (isKeyless && (await expireIfRemoved(runtime, bundle))) return;
  const scheduled = visits.some((visit) => visit.scheduled);
  const again = scheduled || job.again;
  const isRoutine = events.length === 0 && !visits.some(({ afterDeadLetter }) => afterDeadLetter);
  // An upload that no event announced may have no verdict because it kills the function, so it gets a batch of its own.
  const readAlone = (): Promise<void> =>
    send(runtime.queues, [{ isolate: true, type: 'visit', bundle, scheduled: false }]);
  const defer = isRoutine && !job.again ? readAlone : undefined;
  const listing = defer && visits.length === 1 ? visits[0]?.listing : undefined;
  await using planner = inPlacePlanner(runtime, workspace, { again: job.again, scheduled });
  const { value: state } = await ingestBundle({
    runtime,
    workspace,
    bundle,
    events,
    again,
    isRoutine,
    defer,
    listing,
    planner,
  });
  if (isRoutine && awaitsRetry(state)) await retryIfDue(runtime, state);
  if (visits.length > 0) await check(checksFor(state, scheduled));
  if (!scheduled) return;
  // What a damaged target refers to is not known, so nothing is collected. Its own check reports it.
  await collectGarbage(runtime, state).catch(ifDamaged(noop));
  await deleteExpiredKeys(runtime, state);
}

/** Reconciles many bundles, so that each cluster gets the checks of all of them in one message. */
export async function reconcileBundles(
  runtime: Runtime,
  inWorkspace: InWorkspace,
  visits: VisitMessage[],
): Promise<void> {
  const checks = await eachOrResend(
    runtime,
    visits.map((message) => ({ message })),
    async ({ message }) => {
      const due: Check[][] = [];
      const job = { bundle: message.bundle, visits: [message], events: [], again: false };
      await inWorkspace(`visit ${job.bundle}`, (workspace) =>
        reconcileBundle(runtime, workspace, job, (each) => due.push(each)),
      );
      return due.flat();
    },
  );
  await sendChecks(runtime, checks.flat());
}
