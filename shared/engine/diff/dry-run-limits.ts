import { once } from 'es-toolkit';
import { normalize } from '../../core/manifests/normalize.ts';
import { dryRunBodyOf } from '../../core/manifests/request-body.ts';
import { allObjectsOf } from '../../core/plan/apply-stages.ts';
import { writesIn } from '../../core/plan/assess.ts';
import { type DesiredObject, definedKind } from '../../core/plan/desired-objects.ts';
import type { Plan } from '../../core/plan/plan.ts';
import { optionsOf } from '../../model/objects/annotations.ts';
import { groupKindOf } from '../../model/objects/manifest.ts';
import type { Siblings } from '../../model/state/order.ts';
import type { Step } from '../../model/state/run.ts';
import { releasesIn } from '../../model/state/sibling-list.ts';
import { ClusterError } from '../../ports/cluster-error.ts';
import { siblingObjects } from '../plan/sibling-objects.ts';
import type { TargetContext } from '../targets/target-context.ts';

/** Gives the reason why the server can't judge an object yet, or else the error that stands. */
export type DryRunLimitCheck = (desired: DesiredObject, error: ClusterError) => Promise<string | ClusterError>;

/** The server says nothing of an object whose namespace is missing, so it is asked about one that always exists. */
async function faultElsewhere(
  { cluster, target }: TargetContext,
  { ref, manifest }: DesiredObject,
): Promise<ClusterError | undefined> {
  try {
    await cluster.validateCreate(dryRunBodyOf(normalize(manifest), { ...ref, namespace: 'default' }, target.release));
    return undefined;
  } catch (error) {
    if (!(error instanceof ClusterError)) throw error;
    return error.fault === 'invalid' ? error : undefined;
  }
}

function awaitsAnother(step: Step | undefined, { fault, message }: ClusterError): boolean {
  if (fault === 'unserved') return step?.needs?.some((id) => id.startsWith('APIService.')) === true;
  return fault === 'transient' && (step?.needs !== undefined || /not found/.test(message));
}

/** A dry run can't see what the run's earlier stages, or the revision's other releases, have yet to make. */
export function dryRunLimitCheckFor(
  context: TargetContext,
  { stages, assessment, successions }: Plan,
  siblings: Siblings | null,
): DryRunLimitCheck {
  const steps = new Map(stages.flatMap((stage) => stage.steps.map((step) => [step.id, step] as const)));
  const ownKinds = new Set(writesIn(assessment).map(({ desired }) => definedKind(desired.manifest)));
  const fromSiblings = once(async (): Promise<Set<string | undefined>> => {
    const theirs = allObjectsOf((await siblingObjects(context, siblings)) ?? new Map());
    const namespaces = siblings ? releasesIn(siblings).map(({ namespace }) => `Namespace//${namespace}`) : [];
    return new Set([...namespaces, ...theirs.map(({ id, manifest }) => definedKind(manifest) ?? id)]);
  });

  async function awaitsDefinition({ ref, manifest }: DesiredObject, { fault }: ClusterError): Promise<boolean> {
    const kind = groupKindOf(ref);
    if (ownKinds.has(kind)) return fault === 'unserved' || fault === 'invalid';
    return fault === 'unserved' && (optionsOf(manifest.metadata).awaitsKind || (await fromSiblings()).has(kind));
  }

  async function explainRefusal(desired: DesiredObject, error: ClusterError): Promise<string | ClusterError> {
    const { fault } = error;
    if (successions.some(({ successor, refusal }) => successor.id === desired.id && !refusal)) {
      return 'it takes over from an object that has yet to make way';
    }
    const namespaceId = `Namespace//${desired.ref.namespace}`;
    if (fault === 'no-namespace' && (steps.has(namespaceId) || (await fromSiblings()).has(namespaceId))) {
      const found = await faultElsewhere(context, desired);
      return found ? explainRefusal(desired, found) : 'its namespace does not exist yet';
    }
    if (await awaitsDefinition(desired, error)) return 'its CRD has yet to be applied';
    return awaitsAnother(steps.get(desired.id), error) ? 'what it refers to has yet to be applied' : error;
  }
  return explainRefusal;
}
