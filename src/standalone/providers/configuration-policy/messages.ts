import { compareText } from '../../../api/object.js';
import { redactName } from '../../../encryption/redaction/redact.js';
import { isCompliant, PHRASES, type Condition, type ObjectOutcome } from './outcome.js';

type MessageSubject = Pick<ObjectOutcome, 'resource' | 'namespace' | 'name' | 'secrets'>;

function whereText(namespaces: Iterable<string>): string {
  const sorted = [...namespaces].filter(Boolean).sort();
  if (sorted.length === 0) return '';
  return ` in ${sorted.length === 1 ? 'namespace' : 'namespaces:'} ${sorted.join(', ')}`;
}

export function objectText({ resource, namespace, name, secrets }: MessageSubject): string {
  return `${resource.plural} [${redactName(name, secrets)}]${whereText([redactName(namespace, secrets)])}`;
}

/** One text for each set of names that are in the same namespaces. All subjects are of one resource. */
export function phraseTexts(phrase: string, subjects: readonly MessageSubject[]): string[] {
  const namespacesByName = new Map<string, Set<string>>();
  for (const { name, namespace, secrets } of subjects) {
    const shown = redactName(name, secrets);
    namespacesByName.set(
      shown,
      (namespacesByName.get(shown) ?? new Set<string>()).add(redactName(namespace, secrets)),
    );
  }
  const namesByWhere = new Map<string, Set<string>>();
  for (const [name, namespaces] of namespacesByName) {
    const where = whereText(namespaces);
    namesByWhere.set(where, (namesByWhere.get(where) ?? new Set<string>()).add(name));
  }
  return [...namesByWhere]
    .sort(([left], [right]) => compareText(left, right))
    .map(([where, names]) => {
      const list = [...names].filter(Boolean).sort().join(', ');
      return `${subjects[0]?.resource.plural ?? ''}${list && ` [${list}]`} ${phrase}${where}`;
    });
}

/** Sums up the outcomes of one entry. If any is a violation, only the violations are mentioned. */
export function conditionOf(outcomes: readonly ObjectOutcome[]): Condition {
  const compliant = outcomes.every(isCompliant);
  const mentioned = outcomes.filter((outcome) => isCompliant(outcome) === compliant);
  const ordinary = Object.entries(PHRASES).flatMap(([phrase, { reason }]) =>
    phraseTexts(
      phrase,
      mentioned.filter(({ result }) => result === phrase),
    ).map((message) => ({ reason, message })),
  );
  const errors = mentioned
    .flatMap(({ result }) => (typeof result === 'string' ? [] : [result]))
    .sort((left, right) => compareText(left.reason, right.reason));
  const joined = (part: 'reason' | 'message'): string =>
    [...new Set([...ordinary, ...errors].map((item) => item[part]))].join('; ');
  return { compliant, reason: joined('reason'), message: joined('message') };
}

export function complianceOf(conditions: readonly Condition[]): 'Compliant' | 'NonCompliant' {
  return conditions.every(({ compliant }) => compliant) ? 'Compliant' : 'NonCompliant';
}

export function typeOf({ compliant }: Condition): string {
  return compliant ? 'notification' : 'violation';
}

export function policyMessage(conditions: readonly Condition[]): string {
  const parts = conditions.map((condition) => `${typeOf(condition)} - ${condition.message}`);
  return [complianceOf(conditions), ...parts].join('; ');
}

export function withNeverNote(conditions: readonly Condition[]): Condition[] {
  const field = `spec.evaluationInterval.${complianceOf(conditions).toLowerCase()}`;
  const note = `. This policy will not be evaluated again due to ${field} being set to "never".`;
  return conditions.map((condition) => ({ ...condition, message: condition.message + note }));
}
