import { fleetAccess } from '../../shared/engine/intake/refresh-fleet.ts';
import type { Ports, Runtime } from '../../shared/engine/runtime/runtime.ts';
import { WarmIndexes } from '../../shared/engine/runtime/warm-indexes.ts';
import { WarmTargets } from '../../shared/engine/runtime/warm-targets.ts';
import { createRuntime } from './runtime.ts';

/** The whole runtime. It has a file of its own because the fleet needs parsers that would slow the applier's start. */
export function createRenderRuntime<P extends Ports>(ports: P): P & Runtime {
  return {
    ...createRuntime(ports),
    fleet: fleetAccess(ports),
    siblingIndexes: new WarmIndexes(),
    checkedTargets: new WarmTargets(),
  };
}
