import { noop } from 'es-toolkit';
import { z } from 'zod';
import { grantIn } from '../../config/fleet/fleet-grant.ts';
import { decodeText } from '../../config/yaml/text.ts';
import type { KeyEvent } from '../../core/intake/bucket-events.ts';
import { droppedAt } from '../../core/intake/choose-upload.ts';
import { actorOf, writeOf } from '../../core/intake/provenance.ts';
import type { ActionContext } from '../../core/rollout/action-context.ts';
import { actions } from '../../core/rollout/actions.ts';
import { recordHotfix } from '../../core/rollout/detours.ts';
import { recordActivity } from '../../core/rollout/timeline.ts';
import { isName, resultKey } from '../../model/api/bucket-keys.ts';
import type { Actor } from '../../model/api/origin.ts';
import { type RequestBody, requestSchemas, type Verb } from '../../model/api/request.ts';
import type { Result } from '../../model/api/result.ts';
import { maskedJson } from '../../model/masking/mask.ts';
import { describeFirst, InputError, ifError, inputError, type Problem } from '../../model/problems/problem.ts';
import type { BundleState, Write } from '../../model/state/bundle-state.ts';
import { checkFormat, FORMAT_VERSION, NewerFormatError } from '../../model/state/format.ts';
import type { RequestKey } from '../../model/state/messages.ts';
import { type StoredObject, TooLargeError, WriteConflictError } from '../../ports/store.ts';
import { ingestBundle } from '../intake/ingest-bundle.ts';
import { type BundleOptions, changeBundle } from '../rollout/change-bundle.ts';
import type { JobContext, Runtime } from '../runtime/runtime.ts';
import type { Workspace } from '../runtime/workspace.ts';
import { readBundle } from '../state/read-bundle.ts';
import { prepareHotfix } from './hotfix.ts';
import { queries } from './queries.ts';
import type { Asked } from './uploaded.ts';

type Options = Pick<BundleOptions, 'again' | 'planner'> & { workspace: Workspace; events: KeyEvent[] };
type Made = RequestKey & { write: Write; by: Actor };
type Answer = { message: string; sequence: number; revision?: number; data: unknown };

const MAX_REQUEST_BYTES = 64 * 1024;
const REQUESTS_REMEMBERED = 100;
/** Requests that two people make at once may pass each other by this much, and both count. */
const HELD_UP_MS = 30_000;

function readBody({ key, verb, bundle }: RequestKey, stored: StoredObject): unknown {
  const refuse = (message: string): InputError => inputError('BadRequest', message, { file: key });
  if (!Object.hasOwn(requestSchemas, verb))
    throw refuse(`"${verb}" is not one of ${Object.keys(requestSchemas).join(', ')}`);
  if (!isName(bundle)) throw refuse(`"${bundle}" can't name a bundle`);
  try {
    const json = JSON.parse(decodeText(stored.body).trim() || '{}');
    return requestSchemas[verb as Verb].parse(checkFormat(key, json ?? {}));
  } catch (error) {
    if (error instanceof z.ZodError) throw refuse(z.prettifyError(error));
    if (error instanceof SyntaxError || error instanceof NewerFormatError) throw refuse(error.message);
    throw error;
  }
}

function unknownBundle(bundle: string): InputError {
  return inputError('UnknownBundle', `there is no bundle ${bundle}. \`kubedrop status\` lists them`);
}

/** A crash can hold a request up for half an hour, long after its sender has given up. The last drop still wins. */
function refuseIfOvertaken(
  state: BundleState,
  { verb, bundle, write: { notBefore: madeAt } }: Made,
  { hasEvent, now }: { hasEvent: boolean; now: number },
): void {
  const isHeldUp = !hasEvent || now - madeAt > HELD_UP_MS;
  // Whoever had no answer has probably asked again, and may have undone it since.
  const later = state.revisions
    .flatMap(({ activities = [] }) => activities)
    .find(({ at }) => Date.parse(at) > madeAt + 1000);
  if (isHeldUp && later && verb !== 'sync')
    throw inputError('Superseded', `this ${verb} was held up, and ${bundle} has had a later ${later.verb}. Ask again`);
  // The bucket tells time in whole seconds. Within one, only an event says which came first.
  const isAfterDrop = hasEvent ? droppedAt(state) <= madeAt : droppedAt(state) < madeAt;
  if (!['rollback', 'uninstall'].includes(verb) || isAfterDrop) return;
  throw inputError('Superseded', `${bundle} was dropped again after this ${verb} was asked for`);
}

type Action = (context: ActionContext) => string;

/** A hotfix has a revision to read and store first. The other actions need nothing but the state. */
async function actionFor(asked: Asked, { verb, write, by }: Made, body: unknown): Promise<Action> {
  const { head, requests } = asked.state;
  if (verb === 'hotfix' && head && !requests.some(({ id }) => id === asked.id)) {
    const hotfix = await prepareHotfix(asked, head, body as RequestBody<'hotfix'>, { ...write, by });
    return (context) => recordHotfix(context, hotfix);
  }
  if (verb === 'hotfix')
    return ({ state }) => {
      throw unknownBundle(state.bundle);
    };
  const action = actions[verb as keyof typeof actions] as (context: ActionContext, body: unknown) => string;
  return (context) => action(context, body);
}

/** The revision that a request which has been carried out is about. A rollback is about the one that it leaves. */
function subjectOf(state: BundleState, verb: string, body: unknown): number | undefined {
  if (verb === 'hotfix') return state.revisions.at(-1)?.number;
  return (verb !== 'rollback' && (body as { revision?: number }).revision) || state.head?.revision;
}

/** The request's id goes into the state with its effect, so that a second delivery finds it done. */
async function act(context: JobContext, made: Made, body: unknown, options: Options): Promise<Answer> {
  const { runtime, workspace, fleet } = context;
  const { verb, bundle, id, by } = made;
  // What was dropped before the request was made comes before it, although its event may still be queued.
  const from = await ingestBundle({ runtime, workspace, bundle, events: [] });
  const action = await actionFor({ ...context, state: from.value, id }, made, body);
  const carryOut = (state: BundleState): BundleState['requests'][number] => {
    const done = state.requests.find((request) => request.id === id);
    if (done) return done;
    const { head } = state;
    if (!head && !(verb === 'uninstall' && state.counter > 0)) throw unknownBundle(bundle);
    const now = runtime.clock.now();
    refuseIfOvertaken(state, made, { hasEvent: options.events.length > 0, now });
    const message = head ? action({ state, head, fleet, principal: by.principal, now }) : 'nothing was installed';
    const revision = subjectOf(state, verb, body);
    // A sync changes nothing that anyone would ask about, and a hotfix is on record as its revision's write.
    if (revision && verb !== 'sync' && verb !== 'hotfix') recordActivity(state, { ...by, verb, revision, message });
    const request = { id, message, sequence: state.counter + 1, revision };
    state.requests = [request, ...state.requests].slice(0, REQUESTS_REMEMBERED);
    return request;
  };
  const { result } = await changeBundle(runtime, bundle, carryOut, { ...options, from });
  return { message: result.message, sequence: result.sequence, revision: result.revision, data: null };
}

async function ask(asked: JobContext, { verb, bundle, id }: RequestKey, body: unknown): Promise<Answer> {
  const { value: state } = await readBundle(asked.runtime, bundle);
  if (verb !== 'diff' && state.counter === 0) throw unknownBundle(bundle);
  const query = queries[verb as keyof typeof queries] as (asked: Asked, body: unknown) => Promise<unknown>;
  return { message: '', sequence: state.counter, data: await query({ ...asked, state, id }, body) };
}

/** The first result stands. */
async function publish({ drop }: Runtime, { bundle, id, verb }: RequestKey, outcome: object): Promise<void> {
  const result = { formatVersion: FORMAT_VERSION, id, verb, ...outcome } as Result;
  const options = { expect: null, contentType: 'application/json' };
  await drop.put(resultKey(bundle, id), maskedJson(result), options).catch(ifError(WriteConflictError, noop));
}

export function refuseRequest(runtime: Runtime, request: RequestKey, problems: Problem[]): Promise<void> {
  return publish(runtime, request, { ok: false, message: describeFirst(problems), problems });
}

/** Stopping, looking and cleaning up stay possible for a bundle that the policy no longer allows. */
const UNDER_THE_POLICY = ['diff', 'sync', 'rollback', 'resume', 'approve', 'break-freeze', 'promote', 'hotfix'];

/** Carries out a request once, under the policy, and writes its result. */
export async function answerRequest(runtime: Runtime, request: RequestKey, options: Options): Promise<void> {
  const { drop } = runtime;
  const { workspace } = options;
  const { key, verb, bundle, id } = request;
  try {
    const [stored, answered, fleet] = await Promise.all([
      drop.get(key, { maxBytes: MAX_REQUEST_BYTES }),
      drop.head(resultKey(bundle, id)),
      runtime.fleet.refresh(),
    ]);
    // An answer doesn't wait for planning, so the delivery that gave it may have died with orders in hand.
    if (answered && options.again && !(verb in queries)) await changeBundle(runtime, bundle, () => undefined, options);
    if (!stored || answered) return;
    const body = readBody(request, stored);
    if (UNDER_THE_POLICY.includes(verb)) grantIn(fleet, bundle);
    const write = writeOf(stored);
    const made = { ...request, write, by: actorOf(options.events, write, runtime.clock.now()) };
    const context = { runtime, workspace, fleet };
    const answer = await (verb in queries ? ask(context, request, body) : act(context, made, body, options));
    await publish(runtime, request, { ok: true, ...answer });
  } catch (error) {
    const refusal =
      error instanceof TooLargeError ? inputError('BadRequest', 'a request is at most 64 KB', { file: key }) : error;
    if (!(refusal instanceof InputError)) throw refusal;
    await refuseRequest(runtime, request, refusal.problems);
  }
}
