import type { Fleet } from '../../config/fleet/fleet.ts';
import type { Masked } from '../../model/masking/mask.ts';
import type { Order, Report } from '../../model/state/order.ts';
import type { Clock } from '../../ports/clock.ts';
import type { Clusters } from '../../ports/cluster.ts';
import type { Queues } from '../../ports/queue.ts';
import type { Renderer } from '../../ports/renderer.ts';
import type { PublicStore, Store } from '../../ports/store.ts';
import type { Log, Notifier } from '../../ports/telemetry.ts';
import type { RenderStore } from '../../render/cache/render-store.ts';
import type { Snapshot } from '../state/document.ts';
import type { WarmIndexes } from './warm-indexes.ts';
import type { WarmTargets } from './warm-targets.ts';
import type { Workspace } from './workspace.ts';

/** Everything outside the process that a function touches. Each function is given only the parts it uses. */
export interface Ports {
  drop: PublicStore;
  /** The drop bucket again, for a revision's own bytes, which can't be masked. */
  exports: Pick<Store, 'put'>;
  state: Store;
  queues: Queues;
  clusters: Clusters;
  clock: Clock;
  log: Log;
  notifier: Notifier;
  renderer: Renderer;
  /** The drop bucket's name, which no other installation has and a reinstall keeps. Live objects are marked with it. */
  installation: string;
  /** Names the installation and its renderer build. It is part of every render's cache key. */
  managerUid(): Promise<string>;
}

/** The ports, and what a warm instance keeps from one invocation to the next. functions/root makes it. */
export interface Runtime extends Ports {
  renders: RenderStore;
  siblingIndexes: WarmIndexes;
  checkedTargets: WarmTargets;
  /** Their values are shared: read-only. */
  fleet: { read(): Promise<Snapshot<Fleet>>; refresh(): Promise<Fleet> };
  queueReport(order: Order, report: Masked<Report>): Promise<void>;
}

export type StateReaders = Pick<Runtime, 'state' | 'renders'>;
export type ApplierRuntime = StateReaders & Pick<Runtime, 'queues' | 'clusters' | 'clock' | 'log'>;
export type ConductorRuntime = ApplierRuntime & Pick<Runtime, 'drop' | 'notifier' | 'queueReport'>;
export type DriftRuntime = Pick<Runtime, 'drop' | 'state' | 'queues' | 'clock' | 'log'>;

/** What one job of the render function works with. `fleet` is as the job has read it. */
export interface JobContext {
  runtime: Runtime;
  workspace: Workspace;
  fleet: Fleet;
}
