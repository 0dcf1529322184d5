import { partition } from 'es-toolkit';
import type { StoredBundle } from '../../shared/engine/state/stored-bundle.ts';
import { HIDDEN } from '../../shared/model/masking/mask.ts';
import { checkDirective } from './directive-checks.ts';
import type { Directive } from './ledger.ts';
import { has, Ledger } from './ledger.ts';
import type { Release } from './renderer.ts';
import type { Script } from './script.ts';
import { SHOP } from './script.ts';
import { checkStatus } from './status-checks.ts';
import type { Users } from './users.ts';
import type { World } from './world.ts';
import { WriteWatch } from './write-watch.ts';

export interface Violation {
  rule: string;
  detail: string;
}

const isTolerant = ({ drift }: Release) => drift === 'warn' || drift === 'none';

/** Sees each write to a cluster or a bucket as it lands, and has the invariants checked that hold at every moment. */
export class Watch {
  readonly violations: Violation[] = [];
  readonly ledger: Ledger;
  readonly world: World;
  readonly users: Users;
  readonly writes = new WriteWatch(this);
  /** By target: the latest directive that the status has called applied, and one that it has called Suspended. */
  readonly applied = new Map<string, Directive>();
  readonly suspended = new Map<string, Directive>();
  readonly #gates: Script['gates'];
  /** The ETags, oldest first. For each bundle, the earliest of them that its state may be at. */
  readonly #uploads: string[] = [];
  readonly #recorded = new Map<string, number>();
  /** By key. */
  readonly #counters = new Map<string, number>();

  constructor(world: World, users: Users, { gates }: Script) {
    this.world = world;
    this.users = users;
    this.#gates = gates;
    this.ledger = new Ledger(world);
    world.onClusterWrite = (cluster, write) => {
      this.writes.check(cluster, write);
      this.ledger.noteWrite(cluster, write);
    };
    world.onStored = (bucket, key) => this.#stored(bucket, key);
    world.onOutput = (where, content) => this.#hasSecret && this.#checkText(where, JSON.stringify(content));
    world.onError = (error) => {
      if (error instanceof TypeError || error instanceof RangeError) this.report('crash', String(error.stack));
    };
  }

  report(rule: string, detail: string): void {
    this.world.trace?.(`VIOLATION ${rule}: ${detail}`);
    this.violations.push({ rule, detail });
  }

  /** A release that only warns of drift, or ignores it, leaves a hand edit as it is. */
  isLeftAlone(cluster: string, name: string): boolean {
    return (
      this.users.touched.has(`${cluster}/${name}`) &&
      this.ledger.releases.some((each) => isTolerant(each) && has(each.objects, name))
    );
  }

  /** To such a release, a sibling's change to an object that they share is drift like any other. */
  yieldsToSibling(release: string, name: string): boolean {
    const [own, others] = partition(this.ledger.releases, (each) => each.name === release);
    return own.some(isTolerant) && others.some(({ objects }) => has(objects, name));
  }

  /** A neighbour may make a target's document anew before its loss is noticed, in order to wait for it. */
  noteLoss(key: string): void {
    if (key.startsWith('targets/')) this.#counters.delete(key);
  }

  get #hasSecret(): boolean {
    return this.users.wishes[SHOP].sound?.releases.web?.hasSecret === true;
  }

  #checkText(where: string, text: string): void {
    if (text.includes(HIDDEN)) this.world.count('hidden secret');
    if (this.users.secrets.some((secret) => text.includes(secret))) this.report('secret leaked', `into ${where}`);
  }

  #stored(bucket: 'drop' | 'state', key: string): void {
    if (bucket === 'drop' && key.startsWith('bundles/')) this.#uploads.push(this.world.drop.objects.get(key).etag);
    if (key.includes('/index.')) this.world.count('sibling index');
    const [, kind] = (bucket === 'drop' ? /^(status|results)\// : /^(bundles|targets)\//).exec(key) ?? [];
    if (!kind) return;
    const { body, metadata } = this.world[bucket].objects.get(key);
    const text = body.toString('utf8', 0, kind === 'targets' ? 100 : undefined);
    if (kind !== 'results') this.#checkCounter(key, text);
    // A bundle's state goes out in its status.
    if (kind === 'targets') this.writes.noteFence(key, metadata.fence);
    else this.#checkText(key, text);
    if (kind === 'status') checkStatus(this, JSON.parse(text));
    if (kind === 'bundles') this.#checkBundle(JSON.parse(text));
  }

  #checkBundle(state: StoredBundle): void {
    const { bundle, drop } = state;
    const position = drop ? this.#uploads.indexOf(drop.etag, this.#recorded.get(bundle)) : undefined;
    if (position < 0) this.report('older drop recorded', `for ${bundle}, over a newer one`);
    else if (drop) this.#recorded.set(bundle, position);
    for (const [target, directive] of this.ledger.noteState(state))
      checkDirective(this, this.#gates, target, directive);
  }

  #checkCounter(key: string, text: string): void {
    const counter = Number(/"(?:counter|sequence)":(\d+)/.exec(text)?.[1]);
    if (counter <= (this.#counters.get(key) ?? 0)) this.report('lost update', `${key} went back to ${counter}`);
    this.#counters.set(key, counter);
  }
}
