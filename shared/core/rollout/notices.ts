import { compact, differenceBy } from 'es-toolkit';
import type { BundleStatus, DriftRecord, TargetStatus } from '../../model/api/status.ts';
import { canonicalJson } from '../../model/objects/json.ts';
import { targetName } from '../../model/state/bundle-state.ts';
import type { Notice } from '../../ports/telemetry.ts';

const repairKey = ({ object, at, count, repaired }: DriftRecord): string => String([object, at, count, repaired]);

function targetNotices(bundle: string, before: TargetStatus | undefined, after: TargetStatus): Notice[] {
  const { cluster, release, revision, phase, message, problems } = after;
  const about = { bundle, cluster, release, revision };
  const known = new Set(before?.drift.map(repairKey));
  const drift = after.drift.filter((record) => record.repaired && !known.has(repairKey(record)));
  const previous = before?.phase ?? null;
  return compact<Notice | false>([
    previous !== phase && { type: 'TargetPhaseChanged', ...about, phase, previous, message, problems },
    drift.length > 0 && { type: 'DriftRepaired', ...about, drift },
  ]);
}

/** What has happened between two statuses that the outside world is told of. */
export function noticesBetween(before: BundleStatus | undefined, after: BundleStatus): Notice[] {
  const { bundle, revision, phase, message, origin = null } = after;
  const earlier = new Map(before?.targets.map((target) => [targetName(target), target]));
  const previous = before?.sequence ? before.phase : null;
  const notices = after.targets.flatMap((target) => targetNotices(bundle, earlier.get(targetName(target)), target));
  // A revision that leaves every release unchanged is Ready at once.
  const isReadyAnew = phase === 'Ready' && before?.revision !== revision;
  if (previous !== phase || isReadyAnew)
    notices.push({ type: 'BundlePhaseChanged', bundle, revision, phase, previous, message, origin });
  const done = differenceBy(after.timeline ?? [], before?.timeline ?? [], canonicalJson).toReversed();
  return [...done.map((activity): Notice => ({ type: 'BundleActedOn', bundle, ...activity })), ...notices];
}
