import { effectiveDefinition } from '../../api/effective-definition.js';
import { stringAt, type JsonObject } from '../../api/json.js';
import { keyOf, metadataOf } from '../../api/object.js';
import {
  withoutPositions,
  type PlanAction,
  type PlannedChange,
  type PolicyPlan,
  type TemplatePlan,
} from '../../api/policy-plan.js';
import { definitionsOf } from '../../api/policy.js';
import { isUnavailable } from '../../api/replica-outcome.js';
import { describeShut } from '../../placement/windows/timetable.js';
import { parseDuration } from '../../templates/go/time/duration-text.js';
import type { Explanation, PlanFinding } from '../explain/explanation.js';
import type { CellFacts, Seen } from '../explain/facts.js';
import { rollbackReason } from '../explain/rollback.js';
import { holdOn } from '../explain/rollout.js';
import { isBehind, isCurrent, renderedActionOf } from '../explain/staleness.js';
import { verdictOf } from '../explain/verdict.js';
import { suspensionOf, windowHoldOn } from '../explain/windows.js';

export const NO_PLAN =
  "The cluster has published no plan, as Open Cluster Management's agent never does. Only its message is known:";
const FORBIDDEN = 'You may not read policyplans, so only the message is known:';
export const OWN_CONTROLLER =
  "The cluster's own controller enforces this kind, so only its message is known:";

const MAX_INTERVAL_NS = 60_000_000_000n;

type Finding = Omit<PlanFinding, 'template'>;
type Reported = Explanation['templates'][number];

function finding(action: PlanAction, ...notes: (string | undefined)[]): Finding {
  return { action, notes: notes.filter((note) => note !== undefined), diff: [] };
}

function findingOf({ action, object, fields, diff, note }: PlannedChange): Finding {
  const name = object && keyOf({ namespace: object.namespace ?? '', name: object.name ?? '*' });
  return {
    ...finding(action, !diff && fields?.length ? `It differs in ${fields.join(', ')}.` : undefined, note),
    object: object && `${object.kind} ${name ?? ''}`,
    diff: diff ? withoutPositions(diff) : [],
  };
}

function findingsOfTemplate(
  { compliance, error, messages }: Reported,
  definition: JsonObject,
  action: string | undefined,
  plan: TemplatePlan | 'absent' | 'forbidden',
): Finding[] {
  const message = messages[0]?.text;
  const actionUnder = (policyAction: string | undefined): string | undefined =>
    stringAt(effectiveDefinition(definition, policyAction), 'spec', 'remediationAction')?.toLowerCase();
  if (error !== undefined) return [finding('unknown', error)];
  if (compliance === undefined) return [finding('unknown', 'The cluster has yet to report.')];
  if (definition.kind === 'CertificatePolicy' || actionUnder('enforce') === 'inform')
    return compliance === 'NonCompliant' ? [finding('none', 'The template only ever informs.', message)] : [];
  if (compliance === 'Pending' || message?.includes('but ignorePending is true'))
    return [finding('unknown', message)];
  const isOurs = definition.kind === 'ConfigurationPolicy';
  // Enforcing changes a Gatekeeper constraint itself, even one that nothing violates.
  if (compliance === 'Compliant' && (isOurs || (actionUnder(action) ?? action?.toLowerCase()) === 'enforce'))
    return [];
  if (typeof plan === 'string')
    return [finding('unknown', !isOurs ? OWN_CONTROLLER : plan === 'absent' ? NO_PLAN : FORBIDDEN, message)];
  const rest = plan.omitted ? [finding('unknown', `The plan has no room for ${plan.omitted} more.`)] : [];
  return [...plan.changes.map(findingOf), ...rest];
}

/** Under a long `evaluationInterval`, the last verdict says little about the cluster as it is now. */
function ageFindings({ compliance }: Reported, definition: JsonObject): Finding[] {
  const interval =
    stringAt(definition, 'spec', 'evaluationInterval', compliance?.toLowerCase() ?? '') ?? 'watch';
  const nanoseconds = parseDuration(interval);
  const isLong = interval === 'never' || (typeof nanoseconds === 'bigint' && nanoseconds > MAX_INTERVAL_NS);
  return isLong
    ? [
        finding(
          'unknown',
          `Its evaluationInterval is ${interval}, so the cluster may have changed since its verdict.`,
        ),
      ]
    : [];
}

/** Whether the replica lacks more than the switch to enforce, which is the very change that a plan is about. */
function hasOtherVersion(facts: CellFacts, action: string | undefined): boolean {
  const { expected } = facts;
  const asItIs = {
    ...facts,
    expected: expected && { ...expected, spec: { ...expected.spec, remediationAction: action } },
  };
  return (holdOn(facts) ?? windowHoldOn(facts)) ? !isCurrent(asItIs) : isBehind(asItIs);
}

/** What enforcing a policy would do on one cluster that it is placed on. There are none if it would do nothing. */
export function planFindingsOf(facts: CellFacts, plan: Seen<PolicyPlan>): PlanFinding[] {
  const { replica } = facts;
  if (replica === 'forbidden') return [finding('unknown', 'You may not read the replica.')];
  if (isUnavailable(facts.managedCluster)) return [finding('unknown', 'The cluster is unavailable.')];
  const { summary, templates } = verdictOf(facts);
  if (replica === 'absent' || facts.replicaError !== undefined) return [finding('unknown', summary)];
  const action = stringAt(replica, 'spec', 'remediationAction');
  if (hasOtherVersion(facts, renderedActionOf(replica))) {
    const window = windowHoldOn(facts);
    const cause = window && `A change is held, because ${describeShut(window)}.`;
    return [
      finding(
        'unknown',
        'The cluster may have an earlier version of the policy.',
        rollbackReason(facts)?.text,
        cause,
      ),
    ];
  }
  const suspension = suspensionOf(facts);

  const { uid, generation } = metadataOf(replica);
  const status = typeof plan === 'object' ? plan.status : undefined;
  const current =
    status?.replicaUid === uid && status.observedGeneration === generation ? status.templates : [];
  const [plans, definitions] = [new Map(current.map((one) => [one.name, one])), definitionsOf(replica)];
  return templates.flatMap((reported, index) => {
    const own = plans.get(reported.name) ?? (plan === 'forbidden' ? plan : 'absent');
    const definition = definitions[index] ?? {};
    const findings = [
      ...findingsOfTemplate(reported, definition, action, own),
      ...ageFindings(reported, definition),
    ];
    return findings.map((one) => ({
      template: reported.name,
      ...one,
      notes: suspension ? [...one.notes, suspension] : one.notes,
    }));
  });
}
