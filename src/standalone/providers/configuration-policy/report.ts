import { isJsonArray, isJsonObject, objectAt, type Json, type JsonObject } from '../../../api/json.js';
import { without, withoutBookkeeping } from '../../../api/object.js';
import { redactText } from '../../../encryption/redaction/redact.js';
import type { TemplateOptions } from '../../../templates/environment.js';
import { renderMessage } from '../../../templates/managed/compile.js';
import type { Report } from '../provider.js';
import { truncated } from '../reports.js';
import { holdsSecrets } from './diff.js';
import { identityOf } from './ledger.js';
import { complianceOf, policyMessage } from './messages.js';
import type { Condition, ObjectOutcome } from './outcome.js';
import type { EvaluationRun } from './run.js';
import { detailsOf, inStatusOrder, parseState, relatedObjectOf } from './state.js';
import { paidFrom } from './templating.js';
import { isCoreKind } from './wanted-object.js';

interface Findings {
  readonly conditions: readonly Condition[];
  readonly outcomes: readonly ObjectOutcome[];
  /** Whether a custom message sees whole objects. */
  readonly watched: boolean;
}

function withoutSecretData(entry: Json): Json {
  const definition = objectAt(entry, 'objectDefinition');
  if (!isJsonObject(entry) || !definition || !isCoreKind(definition, 'Secret')) return entry;
  return { ...entry, objectDefinition: without(definition, 'data', 'stringData') };
}

/** `.Policy`. The message goes to the hub, so it gets no diff, and only the name of what may hold a secret. */
async function policyForMessage(
  { evaluation, ledger, budget }: EvaluationRun,
  { conditions, outcomes, watched }: Findings,
): Promise<JsonObject> {
  const { definition, generation, now, state } = evaluation;
  const spec = objectAt(definition, 'spec');
  const entries = spec?.['object-templates'];
  const secret = new Set(outcomes.filter(holdsSecrets).map(identityOf));
  const relatedObjects = await budget.map(await budget.run(() => inStatusOrder(outcomes)), (outcome) => {
    const related = relatedObjectOf({ ...outcome, diff: undefined }, ledger);
    const whole = watched && !secret.has(identityOf(outcome)) ? outcome.object : undefined;
    return whole ? { ...related, object: withoutBookkeeping(whole) } : related;
  });
  return {
    ...definition,
    metadata: { ...objectAt(definition, 'metadata'), namespace: evaluation.cluster, generation },
    spec: { ...spec, 'object-templates': isJsonArray(entries) ? entries.map(withoutSecretData) : undefined },
    status: {
      compliant: complianceOf(conditions),
      compliancyDetails: detailsOf(conditions, parseState(state), now),
      relatedObjects,
      lastEvaluatedGeneration: generation,
    },
  };
}

export async function reportOf(
  run: EvaluationRun,
  findings: Findings,
  options: TemplateOptions,
): Promise<Report> {
  const compliance = complianceOf(findings.conditions);
  const standard = policyMessage(findings.conditions);
  const template = run.policy.spec.customMessage?.[compliance === 'Compliant' ? 'compliant' : 'noncompliant'];
  // No custom message may hide which limit was passed.
  if (!template || run.incompleteReasons.has('overBudget'))
    return { compliance, message: truncated(standard) };

  const data = { DefaultMessage: standard, Policy: await policyForMessage(run, findings) };
  const result = await renderMessage(template, data, options, paidFrom(run.budget));
  if (result.kind === 'transient') throw new Error(result.message);
  if (result.kind === 'rendered') {
    const prefix = result.value.startsWith(`${compliance}; `) ? '' : `${compliance}; `;
    return { compliance, message: truncated(prefix + redactText(result.value, run.clearSecrets)) };
  }
  const cause = result.kind === 'failed' ? result.message : 'skipObject is not available here';
  return {
    compliance,
    message: truncated(
      `${standard} (failure processing the custom message: ${redactText(cause, run.clearSecrets)})`,
    ),
  };
}
