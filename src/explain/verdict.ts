import { conditionsOf } from '../api/conditions.js';
import { indexBy } from '../api/index-by.js';
import { stringAt, type JsonObject } from '../api/json.js';
import { definitionsOf, type Compliance, type PolicySpec } from '../api/policy.js';
import { parseReplicaStatus } from '../api/replica-status.js';
import { redactText, typedSecretsOf } from '../redaction/redact.js';
import { reportRedactorOf } from '../redaction/replica-reports.js';
import { nameFault } from '../replicated-policy/limits.js';
import { isTemplateError } from '../standalone/providers/reports.js';
import type { Explanation } from './explanation.js';
import { isPlaced, rowsOf, type CellFacts, type Seen } from './facts.js';
import { holdOn, type Hold } from './rollout.js';
import { hubErrorOf, isBehind } from './staleness.js';

export type Verdict = Pick<Explanation, 'outcome' | 'summary' | 'templates'>;
type Template = Explanation['templates'][number];

const HOLDS: Readonly<Record<Hold, string>> = {
  change: 'It has an earlier version, because a rollout holds the change back.',
  'template-error':
    'It has an earlier version, because a hub template fails and a rollout keeps the last good one.',
  'no-rollout': 'It keeps the replica that it has, because the policy requires a rollout and has none.',
  removal: 'A rollout holds back the removal of its replica.',
};

/** A cluster that has never reported has no condition, and is not known to be unavailable. */
export function isUnavailable(managedCluster: Seen<JsonObject>): boolean {
  return (
    typeof managedCluster === 'object' &&
    conditionsOf(managedCluster).some(
      ({ type, status }) => type === 'ManagedClusterConditionAvailable' && status !== 'True',
    )
  );
}

export function templateNameOf(definition: JsonObject | undefined, index: number): string {
  return stringAt(definition, 'metadata', 'name') ?? `#${index + 1}`;
}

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

function templatesOf(replica: JsonObject, root: PolicySpec): Template[] {
  const detailsOf = indexBy(
    parseReplicaStatus(replica).details ?? [],
    ({ templateMeta }) => templateMeta?.name ?? [],
  );
  const redactorOf = redactorsOf(replica, root);
  return definitionsOf(replica).map((definition, index) => {
    const name = templateNameOf(definition, index);
    const { compliant: compliance, history = [] } = detailsOf(name)[0] ?? {};
    const message = history[0]?.message ?? '';
    const refused = isTemplateError({ compliance: 'NonCompliant', message });
    const redact = redactorOf(name);
    const hubError = hubErrorOf(definition);
    const clusterError = refused ? redact(message) : undefined;
    return {
      name,
      compliance,
      error: hubError === undefined ? clusterError : redactText(hubError, typedSecretsOf(definition ?? null)),
      messages: history.map((entry) => ({
        time: entry.lastTimestamp ?? undefined,
        text: redact(entry.message),
      })),
    };
  });
}

/** Why the cluster's namespace does not hold the current policy, unless a rollout means it not to. */
function undelivered(facts: CellFacts, isHeld: boolean): string | undefined {
  const { root, replica, replicaFault, namespace } = facts;
  const fault = nameFault(root);
  if (fault) return `No replica can be written: ${fault}.`;
  if (replicaFault !== undefined) return `The replica cannot be read: ${replicaFault}.`;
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

function listed(templates: readonly Template[]): string {
  return `${templates.length === 1 ? 'template' : 'templates'} ${templates.map(({ name }) => name).join(', ')}`;
}

function templateFault({ replica }: CellFacts, templates: readonly Template[]): string | undefined {
  if (typeof replica !== 'object') return undefined;
  const definitions = definitionsOf(replica);
  const onHub = templates.filter((_, index) => hubErrorOf(definitions[index]) !== undefined);
  const onCluster = templates.filter(
    ({ error }, index) => error !== undefined && hubErrorOf(definitions[index]) === undefined,
  );
  const sentences = [
    onHub.length > 0 && `The hub could not render ${listed(onHub)}.`,
    onCluster.length > 0 && `The cluster could not apply ${listed(onCluster)}.`,
  ];
  return sentences.filter(Boolean).join(' ') || undefined;
}

function complianceOf({ replica, status, cluster }: CellFacts): Compliance | undefined {
  return (typeof replica === 'object' ? parseReplicaStatus(replica) : rowsOf(status).get(cluster))?.compliant;
}

/** A real violation is never hidden behind another template's error, or behind the cluster's silence. */
export function verdictOf(facts: CellFacts): Verdict {
  const templates = typeof facts.replica === 'object' ? templatesOf(facts.replica, facts.root.spec) : [];
  const hold = holdOn(facts);
  const held = hold && facts.replica !== 'absent' && HOLDS[hold];
  const verdict = (outcome: Verdict['outcome'], ...sentences: (string | undefined)[]): Verdict => ({
    outcome,
    summary: [...sentences, held].filter(Boolean).join(' '),
    templates,
  });
  if (!isPlaced(facts)) return verdict('not-placed', 'The policy is not placed on the cluster.');
  const missing = undelivered(facts, hold !== undefined);
  if (missing) return verdict('delivery-failure', missing);
  if (facts.replica === 'absent')
    return verdict(
      'awaiting',
      hold === 'no-rollout'
        ? 'The policy is placed, and waits for the rollout that it requires.'
        : 'The policy is placed, and a rollout holds its replica back.',
    );

  const compliance = complianceOf(facts);
  const fault = templateFault(facts, templates);
  const silence = isUnavailable(facts.managedCluster)
    ? 'The cluster is unavailable, so what it last reported may be out of date.'
    : undefined;
  const violated = templates.filter((item) => item.compliance === 'NonCompliant' && item.error === undefined);
  if (violated.length > 0)
    return verdict('violation', `The cluster violates ${listed(violated)}.`, fault, silence);
  if (compliance === 'NonCompliant' && !fault) {
    const doubt = facts.replica === 'forbidden' ? 'Only the replica tells that from a template error.' : '';
    return verdict('violation', 'The cluster reports that it does not comply.', doubt, silence);
  }
  if (fault ?? silence) return verdict('delivery-failure', fault, silence);
  if (compliance === 'Pending')
    return verdict(
      'pending',
      'The cluster reports the policy as pending, as it does for an unmet dependency.',
    );
  return compliance
    ? verdict('compliant', 'The cluster complies.')
    : verdict('awaiting', 'The policy is placed, and the cluster has yet to report.');
}
