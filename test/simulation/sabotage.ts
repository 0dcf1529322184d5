import { registerHooks } from 'node:module';

/*
 * Breaks the engine as it is loaded, to show that the simulation can fail:
 * SABOTAGE=no-supersession-check node --import ./test/simulation/sabotage.ts test/simulation/main.ts
 */

type Patch = [file: string, sound: string, broken: string];

const SABOTAGES: Record<string, Patch[]> = {
  'no-supersession-check': [
    ['shared/engine/workers/applier.ts', 'open !== fence', 'false'],
    ['shared/engine/workers/applier.ts', '(await readFence()) !== fence', 'false'],
  ],
  'inventory-after-apply': [
    [
      'shared/core/run/start.ts',
      'target.inventory = structuredClone(plan.inventory);',
      `run.widened = plan.inventory;
       target.inventory = structuredClone(
         Object.fromEntries(Object.entries(plan.inventory).filter(([id]) => id in target.inventory)));`,
    ],
    [
      'shared/core/run/fold.ts',
      'updateInventory(target, step, result, now);',
      `if (run.widened[step.id]) target.inventory[step.id] ??= run.widened[step.id];
       updateInventory(target, step, result, now);`,
    ],
  ],
  'any-release-unchanged': [['shared/core/rollout/unchanged-targets.ts', 'before !== after', 'false']],
  'unfinished-release-unchanged': [['shared/core/rollout/unchanged-targets.ts', '&& isAtRest(status)', '']],
  'dependency-waits-for-unchanged': [
    ['shared/engine/reconcile/dependencies.ts', 'order.sequence === sibling.unchangedSince', 'false'],
  ],
  'index-concerns-nobody': [['shared/core/plan/concerned-siblings.ts', 'named.has(release)', 'false']],
  'stale-index': [['shared/engine/plan/sibling-index.ts', 'entry?.basis !== basisOf(sibling)', '!entry']],
  'commit-before-the-order': [['shared/engine/reconcile/attempt.ts', '(await trigger.isGiven) === false', 'false']],
  'unconfirmed-keys': [
    ['shared/engine/intake/read-keys.ts', 'return listingOf(a.objects) ===', 'return true || listingOf(a.objects) ==='],
  ],
  'envelope-drops-the-rest': [['shared/engine/queue/envelopes.ts', 'return [first, ...others]', 'return [first]']],
  'no-approval': [['shared/core/rollout/gates.ts', '(!approval && !freeze)', '!freeze']],
  'no-freeze': [['shared/core/rollout/gates.ts', '(!approval && !freeze)', '!approval']],
  'no-suspension': [
    [
      'shared/core/reconcile/accept-order.ts',
      "{ ...earlier, kind: 'idle', run: null }",
      "{ ...earlier, kind: run ? 'running' : 'idle', run }",
    ],
  ],
  'no-masking': [['shared/model/masking/mask.ts', 'secrets.isEmpty ?', 'true ?']],
  'no-cancellation': [['shared/ports/invocation.ts', 'current.getStore() ?? {}', '{}']],
  'no-dependants-check': [['shared/engine/apply/delete-object.ts', 'if (dependants) return dependants;', '']],
  'no-rebuild': [['shared/engine/state/read-bundle.ts', 'if (isUnnumbered || lossOf(', 'if (false && lossOf(']],
  'no-nudge-in-hand-over': [['shared/engine/apply/prune-object.ts', 'if (work.nudge)', 'if (false)']],
  'no-look-past-damage': [
    ['shared/engine/reconcile/record-obstacle.ts', 'ifDamaged(() => true)', 'ifDamaged(() => false)'],
  ],
  'held-up-request-counts': [['shared/engine/requests/answer.ts', 'now - madeAt > HELD_UP_MS', 'false']],
  'suspended-rollback-unwatched': [['shared/engine/intake/schedule-checks.ts', 'isCutShort(answer.status)', 'false']],
  'planning-in-place-never-dies': [
    ['shared/engine/workers/plan-in-place.ts', 'mayHaveDied: job.again', 'mayHaveDied: false'],
  ],
  'no-nudge-of-a-join': [['shared/core/plan/prune-candidates.ts', 'inFlight && live &&', 'false &&']],
  'hand-over-waits-for-the-schedule': [['shared/core/reconcile/commands.ts', '|| isLeftWaiting', '']],
  'unread-tombstone-is-gone': [['shared/core/plan/prune-candidates.ts', '|| inputs.hasLateWrite', '']],
  'takeover-counts-as-drift': [['shared/core/plan/assess-objects.ts', '= isTakenOver(observed, options)', '= false']],
  'damaged-predecessor-blocks': [
    ['shared/engine/plan/read-predecessor.ts', 'slots[targetName(id)]?.assignment', 'true'],
  ],
  'one-prompt-retry': [['shared/core/failures/dead-letter.ts', 'first: 4 * 60_000', 'first: 6 * 3_600_000']],
  'held-sweep-tells-nobody': [['shared/engine/reconcile/record-obstacle.ts', "&& obstacle.phase !== 'Blocked'", '']],
  'full-sync-lasts': [['shared/core/reconcile/plan-events.ts', 'goal.full = false', 'goal.full']],
  'unconditional-state-write': [['shared/engine/state/document.ts', 'expect: before.etag,', '']],
};

const patches = SABOTAGES[process.env.SABOTAGE ?? ''];
if (!patches) throw new Error(`Set SABOTAGE to one of ${Object.keys(SABOTAGES).join(', ')}`);

registerHooks({
  load(url, context, nextLoad) {
    const loaded = nextLoad(url, context);
    for (const [file, sound, broken] of patches.filter(([path]) => url.endsWith(`/${path}`))) {
      const source = String(loaded.source);
      if (!source.includes(sound)) throw new Error(`${file} no longer has \`${sound}\`: update this sabotage`);
      loaded.source = source.replace(sound, broken);
    }
    return loaded;
  },
});
