import { differenceBy, partition } from 'es-toolkit';
import type * as z from 'zod/mini';
import { DEAD_LETTER } from '../../core/failures/dead-letter.ts';
import { withOwnSecrets } from '../../model/masking/job-secrets.ts';
import type { Problem } from '../../model/problems/problem.ts';
import { checkedReader, DamagedError, ifDamaged } from '../../model/state/checked-reader.ts';
import { cancellable } from '../../ports/invocation.ts';
import { type BatchHandler, type Delivery, LAST_DELIVERY } from '../../ports/queue.ts';
import type { LogFields } from '../../ports/telemetry.ts';
import type { Runtime } from '../runtime/runtime.ts';
import { hasFailedBefore, isolateRedelivery, withoutIsolate } from './isolation.ts';
import { reportDamagedMessage, reportDamagedState, type Subject } from './report-damage.ts';

/** The messages of a batch that have one subject. They are handled together, and so succeed or come again together. */
export interface Job<M> {
  first: M;
  messages: M[];
  /** An earlier delivery may have died after writing state and before sending its commands. */
  again: boolean;
}

interface Consumer<M> {
  /** Throws for a body that is not for this function. */
  parse(body: string): M[];
  subjectOf(message: M): string;
  handle(job: Job<M>): Promise<void>;
  /** Puts in the status that this message is about to become a dead letter. */
  giveUp(message: M, problem: Problem): Promise<void>;
}

export function ofType<M extends { type: string }, T extends M['type']>(
  messages: M[],
  type: T,
): Extract<M, { type: T }>[] {
  return messages.filter((message): message is Extract<M, { type: T }> => message.type === type);
}

/** Parses one of kubedrop's own messages. */
export function messageParser<M>(schema: z.ZodMiniType<M>): (body: string) => M[] {
  const read = checkedReader(schema);
  return (body) => [read('A message', () => body)];
}

type Addressed = Subject & { type: string; order?: Subject; context?: Subject };

/** For the log, and to say whose problem any damaged state is. */
export function fieldsOf({ type, bundle, order, context, cluster, release }: Addressed): Subject & { work: string } {
  return { work: type, bundle: bundle ?? (order ?? context)?.bundle, cluster, release };
}

/**
 * Runs a batch's jobs side by side, and returns the ids of the deliveries that failed or did not finish in time.
 * A message on its last delivery is reported first and not tried, because whatever killed the earlier tries would also
 * kill the report.
 */
export async function consume<M extends Addressed>(
  [deliveries, deadline, requeue]: Parameters<BatchHandler>,
  runtime: Pick<Runtime, 'log' | 'queues'>,
  consumer: Consumer<M>,
): Promise<string[]> {
  const { log, queues } = runtime;
  const timeUp = new Promise((resolve) => deadline.addEventListener('abort', resolve));
  /** Returns whether the task ended well, and in time. One that is late ends with the invocation. */
  const succeeds = async (fields: LogFields, task: () => Promise<void>): Promise<boolean> => {
    if (deadline.aborted) return false;
    const logFailure = (error: unknown): void => log.error('A message will be delivered again', { ...fields, error });
    return (
      (await Promise.race([withOwnSecrets(() => cancellable(task).then(() => true, logFailure)), timeUp])) === true
    );
  };

  const damaged: Delivery[] = [];
  const readable = deliveries.flatMap((delivery) => {
    try {
      return [{ ...delivery, messages: consumer.parse(withoutIsolate(delivery.body)) }];
    } catch (error) {
      log.error('A message cannot be read', { messageId: delivery.id, error });
      if (error instanceof DamagedError && delivery.receiveCount >= LAST_DELIVERY) damaged.push(delivery);
      return [];
    }
  });
  const [toTry, toGiveUp] = partition(readable, ({ receiveCount }) => receiveCount < LAST_DELIVERY);
  const failed = new Set(differenceBy(deliveries, toTry, ({ id }) => id).map(({ id }) => id));
  const kept = await isolateRedelivery(toTry, log, requeue);

  const deadLetters = toGiveUp.flatMap(({ messages }) => messages);
  await Promise.all([
    ...deadLetters.map((message) => succeeds(fieldsOf(message), async () => consumer.giveUp(message, DEAD_LETTER))),
    ...damaged.map((delivery) => succeeds({ messageId: delivery.id }, () => reportDamagedMessage(queues, delivery))),
  ]);

  const received = kept.flatMap((delivery) => delivery.messages.map((message) => ({ delivery, message })));
  const subjects = Map.groupBy(received, ({ message }) => consumer.subjectOf(message));
  const jobs = [...subjects.values()].map(async (group) => {
    const messages = group.map(({ message }) => message);
    const job = { first: messages[0] as M, messages, again: group.some(({ delivery }) => hasFailedBefore(delivery)) };
    const fields = fieldsOf(job.first);
    const onDamage = ifDamaged((error) => reportDamagedState(runtime, fields, error));
    if (!(await succeeds(fields, async () => consumer.handle(job).catch(onDamage))))
      for (const { delivery } of group) failed.add(delivery.id);
  });
  await Promise.all(jobs);
  return [...failed];
}
