import { minBy, sumBy } from 'es-toolkit';
import { sqsBatches } from '../../../shared/adapters/aws/sqs-entries.ts';
import type { Clock } from '../../../shared/ports/clock.ts';
import { type Delivery, LAST_DELIVERY, type Outgoing, type Queue } from '../../../shared/ports/queue.ts';

const BILLED_BYTES = 64 * 1024;
const BATCH = 10;

export interface HeldMessage extends Delivery {
  /** Absent on a bucket's notification. */
  group: string | undefined;
  /** Epoch milliseconds: the end of its delay, or of its visibility timeout. */
  visibleAt: number;
}

interface Options {
  fifo?: boolean;
  visibilitySeconds?: number;
}

const billed = (bodies: string[]): number => Math.max(1, Math.ceil(Buffer.byteLength(bodies.join('')) / BILLED_BYTES));

/** A queue for the simulation. Workers see `send`; the rest is for the scheduler, which plays Lambda's part. */
export class MemoryQueue<Body = object> implements Queue<Body> {
  /** As SQS bills them: one for each batch, or for each 64 KB of it. */
  readonly requests = { send: 0, receive: 0, delete: 0, changeVisibility: 0 };
  readonly deadLetters: HeldMessage[] = [];
  /** How many messages were ever put on it, duplicates aside. */
  sent = 0;
  bytes = 0;
  private readonly held = new Map<string, HeldMessage>();
  /** Those of them that may not be visible yet. */
  private readonly hidden = new Set<HeldMessage>();
  private readonly clock: Pick<Clock, 'now'>;
  private readonly options: Required<Options>;
  private ids = 0;

  constructor(clock: Pick<Clock, 'now'>, { fifo = false, visibilitySeconds = 180 }: Options = {}) {
    this.clock = clock;
    this.options = { fifo, visibilitySeconds };
  }

  /** Every message that is not acknowledged or dead, oldest first. */
  get messages(): HeldMessage[] {
    return [...this.held.values()];
  }

  async send(messages: Outgoing<Body>[]): Promise<void> {
    for (const batch of sqsBatches(messages, this.options.fifo)) {
      this.requests.send += billed(batch.map((entry) => entry.MessageBody));
      for (const entry of batch) this.hold(entry.MessageBody, entry.MessageGroupId, entry.DelaySeconds);
      this.sent += batch.length;
      this.bytes += sumBy(batch, (entry) => entry.MessageBody.length);
    }
  }

  /** Any text, as S3 or a stranger would send it. */
  sendText(body: string, { group, delaySeconds }: { group?: string; delaySeconds?: number } = {}): void {
    this.requests.send += billed([body]);
    this.sent++;
    this.hold(body, group, delaySeconds);
  }

  /** What could be delivered now, oldest first. On a FIFO queue, a group with a message in flight offers none. */
  available(limit = Infinity): HeldMessage[] {
    const now = this.clock.now();
    const busy = new Set(this.options.fifo ? this.stillHidden().map(({ group }) => group) : []);
    const offered = this.held.values().filter((message) => message.visibleAt <= now && !busy.has(message.group));
    return offered.take(limit).toArray();
  }

  /** When the next hidden message shows, so that an idle scheduler can jump there. */
  nextVisibleAt(): number | undefined {
    return minBy(this.stillHidden(), ({ visibleAt }) => visibleAt)?.visibleAt;
  }

  /**
   * Delivers up to ten of the messages that `pick` chooses, in its order. On a FIFO queue a pick stands for the oldest
   * of its group. A message that has had its last delivery becomes a dead letter instead, so the batch may be empty.
   */
  receive(pick?: (available: HeldMessage[]) => HeldMessage[]): Delivery[] {
    const available = this.available(pick ? Infinity : BATCH);
    const groups = this.options.fifo ? Map.groupBy(available, (message) => message.group) : undefined;
    const picked = (pick?.([...available]) ?? available).slice(0, BATCH);
    const deliveries = picked.flatMap((message) => this.deliver(groups?.get(message.group)?.shift() ?? message));
    this.requests.receive += billed(deliveries.map((delivery) => delivery.body));
    return deliveries;
  }

  ack(ids: string[]): void {
    this.requests.delete += Math.ceil(ids.length / BATCH);
    for (const id of ids) {
      this.hidden.delete(this.held.get(id));
      this.held.delete(id);
    }
  }

  /** Hands deliveries back. One that is neither acknowledged nor returned shows after the visibility timeout. */
  return(ids: string[], delaySeconds = 0): void {
    this.requests.changeVisibility += Math.ceil(ids.length / BATCH);
    for (const id of ids) {
      const message = this.held.get(id);
      if (message) this.hide(message, delaySeconds);
    }
  }

  /** A second copy with its own id and receive count, as a send that is tried again leaves. */
  duplicate({ body, group }: { body: string; group?: string }, delaySeconds = 0): void {
    this.hold(body, group, delaySeconds);
  }

  redrive(): void {
    for (const { body, group } of this.deadLetters.splice(0)) this.sendText(body, { group });
  }

  private hold(body: string, group: string | undefined, delaySeconds = 0): void {
    const id = `m${++this.ids}`;
    const message = { id, body, group, receiveCount: 0, visibleAt: 0 };
    this.held.set(id, message);
    this.hide(message, delaySeconds);
  }

  private hide(message: HeldMessage, seconds: number): void {
    message.visibleAt = this.clock.now() + seconds * 1000;
    if (seconds > 0) this.hidden.add(message);
  }

  private stillHidden(): HeldMessage[] {
    const now = this.clock.now();
    for (const message of this.hidden) if (message.visibleAt <= now) this.hidden.delete(message);
    return [...this.hidden];
  }

  private deliver(message: HeldMessage): Delivery[] {
    if (message.receiveCount >= LAST_DELIVERY) {
      this.held.delete(message.id);
      this.deadLetters.push(message);
      return [];
    }
    message.receiveCount++;
    this.hide(message, this.options.visibilitySeconds);
    return [{ id: message.id, body: message.body, receiveCount: message.receiveCount, group: message.group }];
  }
}
