import { pickBy } from 'es-toolkit';
import type { Release } from '../../config/bundle/release-layers.ts';
import { leavesOf } from '../../config/flags/value-path.ts';
import { refusingOverflow } from '../../config/limits/budget.ts';
import type { ReleaseFlags } from '../../config/releases/release-flags.ts';
import { digestOf } from '../../model/objects/json.ts';
import type { PreparedRelease } from '../../ports/renderer.ts';
import { isWholeNumber } from '../helm/numbers.ts';
import { postProcess } from '../output/post-process.ts';
import type { Source } from '../output/source.ts';

/** What of `substitute` a render depends on. With no variable beyond the flags it is the field alone, as it always was. */
function substitutionIn({ substitute }: Release, { variables = {}, substitution }: ReleaseFlags): unknown {
  if (typeof substitute === 'object') return { unset: substitution?.unset, variables };
  return Object.keys(variables).length > 0 ? [variables] : substitute;
}

export function prepareRelease(release: Release, source: Source, flags: ReleaseFlags): PreparedRelease {
  const { name, namespace, forceNamespace, labels, helm, restartOnChange, namespaceMetadata } = release;
  const substitute = substitutionIn(release, flags);
  // Each counts only when it is on, so that a release without it keeps the render that an earlier kubedrop stored.
  const switches = pickBy(
    { skipCrds: helm?.skipCrds, skipHooks: helm?.skipHooks, restartOnChange, copyOf: release.copyOf },
    Boolean,
  );
  const options = {
    ...switches,
    name,
    namespace,
    substitute,
    forceNamespace,
    labels,
    namespaceMetadata,
    releaseName: helm?.releaseName ?? name,
  };
  const { values, references } = flags;
  const hasWholeNumbers = source.chart && leavesOf(values).some(([, value]) => isWholeNumber(value));
  const integers = hasWholeNumbers ? flags.integers : undefined;
  const traits = source.chart?.traitsWith(values) ?? new Set();
  return {
    inputs: digestOf({ source: source.digest, values, options, decrypt: release.decrypt }),
    chart: source.chart && {
      inputs: digestOf({ source: source.chart.digest, values, options, integers }),
      releaseName: options.releaseName,
      readsRevision: traits.has('revision'),
    },
    readsCluster: source.chart !== undefined,
    isPlain: source.isPlain && !release.decrypt,
    volatile: traits.has('lookup') || traits.has('random'),
    get secretValues(): string[] {
      return references.secretValues;
    },
    references: references.reads,
    placeholders: references.placeholders,
    async render(context) {
      const rendered = await refusingOverflow(async () => postProcess(await source.render(flags, context), release));
      return { ...rendered, warnings: [...references.placeholders.warnings, ...rendered.warnings] };
    },
  };
}
