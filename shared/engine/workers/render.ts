import { attempt, limitAsync, once, Semaphore } from 'es-toolkit';
import { type BucketEvent, parseNotification } from '../../core/intake/bucket-events.ts';
import { triggerOf } from '../../core/reconcile/next-action.ts';
import { digestOf } from '../../model/objects/json.ts';
import { type RenderMessage, renderMessageSchema } from '../../model/state/messages.ts';
import type { BatchHandler } from '../../ports/queue.ts';
import { reportBadKey } from '../intake/bad-key.ts';
import { consume, type Job, messageParser, ofType } from '../queue/batch.ts';
import type { Enclosable } from '../queue/envelopes.ts';
import { eachOrResend, enclosedIn } from '../queue/envelopes.ts';
import { send } from '../queue/send.ts';
import { reconcileTarget } from '../reconcile/reconcile-target.ts';
import { answerRequest } from '../requests/answer.ts';
import type { Runtime } from '../runtime/runtime.ts';
import type { InWorkspace } from '../runtime/shared-workspaces.ts';
import { sharedWorkspaces } from '../runtime/shared-workspaces.ts';
import type { Workspace } from '../runtime/workspace.ts';
import { checkCluster } from './check-cluster.ts';
import { fanOutToBundles } from './drift.ts';
import { inPlacePlanner } from './plan-in-place.ts';
import { reconcileBundle, reconcileBundles } from './reconcile-bundle.ts';
import { giveUpOn } from './render-dead-letters.ts';

type RenderWork = RenderMessage | BucketEvent;

const parseOwn = messageParser(renderMessageSchema);

function parse(body: string): RenderWork[] {
  const [, json] = attempt((): unknown => JSON.parse(body));
  return parseNotification(json) ?? parseOwn(body);
}

type Envelope = Enclosable & { others: unknown[] };
const isEnvelope = (work: RenderWork): work is Envelope => 'others' in work;

/** Messages about one bundle, or one target, mean the same thing however many there are. */
function subjectOf(work: RenderWork): string {
  if (isEnvelope(work)) return `envelope ${digestOf(work)}`;
  switch (work.type) {
    case 'bundle-key':
    case 'visit':
      return `bundle ${work.bundle}`;
    case 'order':
    case 'check':
      return `target ${work.cluster}/${work.release}`;
    case 'pass':
      return `pass ${work.scheduled} ${work.after}`;
    case 'request-key':
    case 'lost-request':
    case 'bad-key':
      return `key ${work.key}`;
    default:
      return work.type;
  }
}

/** Jobs that are likely to read the same files unpack them once. */
function workspaceOf(work: RenderWork): string {
  if (work.type === 'order') return `revision ${work.order.revision} of ${work.order.bundle}`;
  return work.type === 'check' ? `release ${work.release}` : subjectOf(work);
}

async function handle(runtime: Runtime, workspace: Workspace, job: Job<RenderWork>): Promise<void> {
  const { first, messages, again } = job;
  switch (first.type) {
    case 'bundle-key':
    case 'visit': {
      const [visits, events] = [ofType(messages, 'visit'), ofType(messages, 'bundle-key')];
      return reconcileBundle(runtime, workspace, { bundle: first.bundle, visits, events, again });
    }
    case 'order':
    case 'check':
      return reconcileTarget(
        runtime,
        workspace,
        first,
        triggerOf(ofType(messages, 'order'), ofType(messages, 'check'), again),
      );
    case 'request-key':
    case 'lost-request': {
      await using planner = inPlacePlanner(runtime, workspace, job);
      const events = ofType(messages, 'request-key');
      return await answerRequest(runtime, first, { workspace, again, events, planner });
    }
    case 'bad-key':
      return reportBadKey(runtime, first.key, first.name);
    case 'pass':
      return fanOutToBundles(runtime, first);
    case 'fleet':
      return void (await runtime.fleet.refresh());
    case 'fleet-key':
      await runtime.fleet.refresh();
      return fanOutToBundles(runtime, { scheduled: false });
  }
}

/** An envelope that has failed is taken apart, since nothing says which of its messages is to blame. */
async function open(whole: Runtime, inWorkspace: InWorkspace, envelope: Enclosable, again: boolean): Promise<void> {
  const runtime = { ...whole, fleet: { ...whole.fleet, read: once(whole.fleet.read) } };
  if (again) return send(runtime.queues, enclosedIn(envelope));
  if (envelope.type === 'visit') return reconcileBundles(runtime, inWorkspace, enclosedIn(envelope));
  if (envelope.type === 'check') return checkCluster(runtime, inWorkspace, enclosedIn(envelope));
  const orders = enclosedIn(envelope).map((message) => ({ message }));
  await eachOrResend(runtime, orders, ({ message }) =>
    inWorkspace(workspaceOf(message), (workspace) =>
      reconcileTarget(runtime, workspace, message, triggerOf([message], [], false)),
    ),
  );
}

/** Turns bucket events into revisions, revisions into targets, and targets into runs. It also answers requests. */
export function renderWorker(runtime: Runtime): BatchHandler {
  const largeTurns = new Semaphore(1);
  return (...batch) => {
    const inWorkspace = sharedWorkspaces(runtime, largeTurns);
    // An envelope of visits holds many bundles' states in memory.
    const openInTurn = limitAsync(open, 1);
    return consume<RenderWork>(batch, runtime, {
      parse,
      subjectOf,
      handle(job) {
        const { first, again } = job;
        if (isEnvelope(first)) return (first.type === 'visit' ? openInTurn : open)(runtime, inWorkspace, first, again);
        return inWorkspace(workspaceOf(first), (workspace) => handle(runtime, workspace, job));
      },
      giveUp: (message, problem) => giveUpOn(runtime, message, problem),
    });
  };
}
