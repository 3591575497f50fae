import { stringAt } from '../../api/json.js';
import { definitionsOf } from '../../api/policy.js';
import { POLICY_GROUP } from '../../api/resources.js';
import type { LintedObject } from './finding.js';

/** An OperatorPolicy is not among them, since only its outermost fields are checked. */
const CHECKED_KINDS: readonly string[] = ['ConfigurationPolicy', 'CertificatePolicy'];

/** The kinds of the policies' templates whose schema is on the member. */
export function uncheckedKindsOf(subjects: readonly LintedObject[]): string[] {
  const kinds = subjects
    .filter(({ group, kind }) => group === POLICY_GROUP && kind === 'Policy')
    .flatMap(({ object }) => definitionsOf(object))
    .flatMap((definition) => stringAt(definition, 'kind') ?? []);
  return [...new Set(kinds)].filter((kind) => !CHECKED_KINDS.includes(kind)).sort();
}
