import { indexBy } from '../../api/index-by.js';
import { stringAt, type JsonObject } from '../../api/json.js';
import { definitionsOf, type PolicySpec } from '../../api/policy.js';
import {
  isUnavailable,
  isViolated,
  outcomeOf,
  templateProblemOf,
  templateResultsOf,
  type PlacedOutcome,
  type TemplateResult,
} from '../../api/replica-outcome.js';
import { parseReplicaStatus } from '../../api/replica-status.js';
import { redactText, typedSecretsOf } from '../../encryption/redaction/redact.js';
import { reportRedactorOf } from '../../encryption/redaction/replica-reports.js';
import { describeShut } from '../../placement/windows/timetable.js';
import { nameError } from '../../replicated-policy/limits.js';
import type { Explanation } from './explanation.js';
import { isPlaced, rowsOf, type CellFacts } from './facts.js';
import { holdOn, type Hold } from './rollout.js';
import { isBehind } from './staleness.js';
import { suspensionOf, windowHoldOn } from './windows.js';

type CellVerdict = Pick<Explanation, 'outcome' | 'summary' | 'templates'>;

const SUMMARIES: Readonly<Partial<Record<PlacedOutcome, string>>> = {
  violation: 'The cluster reports that it does not comply.',
  pending: 'The cluster reports the policy as pending, as it does for an unmet dependency.',
  compliant: 'The cluster complies.',
  awaiting: 'The policy is placed, and the cluster has yet to report.',
};

const HOLDS: Readonly<Record<Hold, string>> = {
  change: 'It has an earlier version, because a rollout holds the change back.',
  'template-error':
    'It has an earlier version, because a hub template fails and a rollout keeps the last good one.',
  'no-rollout': 'It keeps the replica that it has, because the policy requires a rollout and has none.',
  'rolled-back': 'It has an earlier version, because a rollout has rolled the change back.',
  removal: 'A rollout holds back the removal of its replica.',
};

/** Gives a redactor only a name's own definitions, where there are any, so that it need not search them all. */
function redactorsOf(replica: JsonObject, root: PolicySpec): (name: string) => (message: string) => string {
  const nameOf = (definition: JsonObject | undefined): string | [] =>
    stringAt(definition, 'metadata', 'name') ?? [];
  const delivered = indexBy(definitionsOf(replica), nameOf);
  const written = indexBy(root['policy-templates'], ({ objectDefinition }) => nameOf(objectDefinition));
  const redactors = new Map<string, (message: string) => string>();
  const redactorOf = (name: string): ((message: string) => string) => {
    const own = delivered(name).map((objectDefinition) => ({ objectDefinition }));
    return reportRedactorOf(
      own.length > 0 ? { ...replica, spec: { 'policy-templates': own } } : replica,
      written(name).length > 0 ? { ...root, 'policy-templates': [...written(name)] } : root,
      name,
    );
  };
  return (name) => (message) => {
    const redact = redactors.get(name) ?? redactorOf(name);
    redactors.set(name, redact);
    return redact(message);
  };
}

function redacted(
  results: readonly TemplateResult[],
  replica: JsonObject,
  root: PolicySpec,
): Explanation['templates'] {
  const redactorOf = redactorsOf(replica, root);
  return results.map(({ name, definition = null, compliance, history, error }) => {
    const redact = redactorOf(name);
    return {
      name,
      compliance,
      error:
        error?.on === 'hub'
          ? redactText(error.message, typedSecretsOf(definition))
          : error && redact(error.message),
      messages: history.map((entry) => ({
        time: entry.lastTimestamp ?? undefined,
        text: redact(entry.message),
      })),
    };
  });
}

/** Why the cluster's namespace does not hold the current policy, unless a gate means it not to. */
function undelivered(facts: CellFacts, isHeld: boolean): string | undefined {
  const { root, replica, replicaError, namespace } = facts;
  const errorMessage = nameError(root);
  if (errorMessage) return `No replica can be written: ${errorMessage}.`;
  if (replicaError !== undefined) return `The replica cannot be read: ${replicaError}.`;
  if (replica === 'forbidden') return undefined;
  if (replica === 'absent' && namespace === 'absent')
    return 'The hub has no namespace for the cluster, so no replica can be written.';
  if (replica === 'absent')
    return isHeld
      ? undefined
      : "There is no replica. If that lasts, see the policy's Events and that the operator runs.";
  if (stringAt(replica, 'metadata', 'deletionTimestamp'))
    return 'The replica is being deleted, and a finalizer holds it.';
  return !isHeld && isBehind(facts)
    ? "The replica is out of date. If that lasts, see the policy's Events and that the operator runs."
    : undefined;
}

function whyAbsent(hold: Hold | undefined): string {
  if (hold === 'no-rollout') return 'The policy is placed, and waits for the rollout that it requires.';
  if (hold === 'rolled-back') return 'The policy is placed, and a rollout has rolled its delivery back.';
  return hold ? 'The policy is placed, and a rollout holds its replica back.' : 'The policy is placed.';
}

/** A sentence about these templates, if there are any. */
function sentenceOn(start: string, templates: readonly TemplateResult[]): string | undefined {
  const names = templates.map(({ name }) => name).join(', ');
  return names ? `${start} ${templates.length === 1 ? 'template' : 'templates'} ${names}.` : undefined;
}

export function verdictOf(facts: CellFacts): CellVerdict {
  const { replica, root, cluster } = facts;
  const reported = typeof replica === 'object' ? parseReplicaStatus(replica) : undefined;
  const results = typeof replica === 'object' && reported ? templateResultsOf(replica, reported) : [];
  const [hold, window] = [holdOn(facts), windowHoldOn(facts)];
  const held =
    window &&
    `${!isPlaced(facts) ? 'The removal of its replica' : replica === 'absent' ? 'Its first delivery' : 'A change'} is held, because ${describeShut(window)}.`;
  const verdict = (
    outcome: CellVerdict['outcome'],
    ...sentences: (string | false | undefined)[]
  ): CellVerdict => ({
    outcome,
    summary: [...sentences, hold && replica !== 'absent' && HOLDS[hold], held, suspensionOf(facts)]
      .filter(Boolean)
      .join(' '),
    templates: typeof replica === 'object' ? redacted(results, replica, root.spec) : [],
  });
  if (!isPlaced(facts)) return verdict('not-placed', 'The policy is not placed on the cluster.');

  const missing = undelivered(facts, (hold ?? window) !== undefined);
  const [templateProblem, isClusterUnavailable] = [
    templateProblemOf(results),
    isUnavailable(facts.managedCluster),
  ];
  const outcome = outcomeOf({
    delivery: missing ? 'undelivered' : replica === 'absent' ? 'held' : 'delivered',
    compliance: (reported ?? rowsOf(facts.status).get(cluster))?.compliant,
    templateProblem,
    isClusterUnavailable,
  });
  if (missing) return verdict(outcome, missing);
  if (replica === 'absent') return verdict(outcome, whyAbsent(hold));
  return verdict(
    outcome,
    sentenceOn('The cluster violates', results.filter(isViolated)) ?? SUMMARIES[outcome],
    outcome === 'violation' &&
      replica === 'forbidden' &&
      'Only the replica tells that from a template error.',
    sentenceOn(
      'The hub could not render',
      results.filter(({ error }) => error?.on === 'hub'),
    ),
    sentenceOn(
      'The cluster could not apply',
      results.filter(({ error }) => error?.on === 'cluster'),
    ),
    isClusterUnavailable && 'The cluster is unavailable, so what it last reported may be out of date.',
  );
}
