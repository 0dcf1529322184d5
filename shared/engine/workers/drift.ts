import { isName } from '../../model/api/bucket-keys.ts';
import type { PassMessage, VisitMessage } from '../../model/state/messages.ts';
import { BUNDLE_STATE_PREFIX } from '../../model/state/state-keys.ts';
import type { ObjectInfo, Readable } from '../../ports/store.ts';
import { listingOf } from '../intake/read-keys.ts';
import { enclose } from '../queue/envelopes.ts';
import { send } from '../queue/send.ts';
import { queueLostRequests } from '../requests/lost-requests.ts';
import type { DriftRuntime } from '../runtime/runtime.ts';

const PAGE = 1000;
/** The bytes are those of the bundles' states. */
const VISITED_TOGETHER = { count: 250, bytes: 32 * 2 ** 20 };

const fileIn = (key: string): string => key.slice(key.indexOf('/') + 1);
const nameIn = (file: string): string => file.split('.')[0] ?? '';
const byBundle = (objects: ObjectInfo[]): Map<string, ObjectInfo[]> =>
  Map.groupBy(objects, ({ key }) => nameIn(fileIn(key)));

/**
 * Asks for a reconcile of one page of bundles, and for the next page. Both buckets are listed, so that an upload whose event
 * was lost is found, and so is a bundle whose key has gone, with or without its state. Uploads, states and statuses sort
 * alike, so one cursor serves them all.
 */
export async function fanOutToBundles(
  { drop, state, queues }: DriftRuntime,
  { scheduled, after }: Omit<PassMessage, 'type'>,
): Promise<void> {
  const page = (store: Readable, prefix: string): Promise<ObjectInfo[]> =>
    store.list(prefix, { after: after && prefix + fileIn(after), limit: PAGE });
  const [uploads, states, statuses] = await Promise.all([
    page(drop, BUNDLE_STATE_PREFIX),
    page(state, BUNDLE_STATE_PREFIX),
    scheduled ? page(drop, 'status/') : [],
  ]);
  const pages = [uploads, states, statuses].map((objects) => objects.map(({ key }) => fileIn(key)));
  const [last] = pages.flatMap((files) => files[PAGE - 1] ?? []).sort();
  const next = last && BUNDLE_STATE_PREFIX + last;
  const names = new Set(pages.flat().flatMap((file) => (!last || file <= last ? nameIn(file) : [])));
  const [dropped, stored] = [byBundle(uploads), byBundle(states)];
  const visits = [...names].filter(isName).map((bundle): VisitMessage => {
    const listing = listingOf(dropped.get(bundle) ?? []);
    return { type: 'visit', bundle, scheduled, keyless: !dropped.has(bundle), listing };
  });
  const reconciles = scheduled
    ? enclose(visits, VISITED_TOGETHER, ({ bundle }) => stored.get(bundle)?.[0]?.size ?? 0)
    : visits;
  await send(queues, next ? [...reconciles, { type: 'pass', scheduled, after: next }] : reconciles);
}

/** This only starts the fan-out, so its time doesn't grow with the fleet. */
export async function startScheduledReconcile(runtime: DriftRuntime): Promise<void> {
  await Promise.all([
    send(runtime.queues, [{ type: 'fleet' }]),
    fanOutToBundles(runtime, { scheduled: true }),
    queueLostRequests(runtime),
  ]);
}
