import type { JsonObject } from '../../api/json.js';
import { definitionsOf } from '../../api/policy.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import type { FieldPath } from '../source/manifests/manifest.js';
import { definitionPath, fieldAt, warning, type Problem, type Silence } from './finding.js';
import { RULES } from './rules.js';

const ANNOTATION: FieldPath = ['metadata', 'annotations', ANNOTATIONS.lintIgnore];

/** The annotation may be on the object, or on one template of a Policy. */
function scopesOf(object: JsonObject): FieldPath[] {
  return [[], ...definitionsOf(object).map((_, index) => definitionPath(index))];
}

export function silencesOf(object: JsonObject): Silence[] {
  return scopesOf(object).flatMap((within) => {
    const value = fieldAt(object, [...within, ...ANNOTATION]);
    const rules = typeof value === 'string' ? (value.match(/[^\s,]+/g) ?? []) : [];
    return rules.map((rule) => ({ rule, within }));
  });
}

/** Reports the entries that silence nothing. */
export function checkSilences(object: JsonObject): Problem[] {
  const report = (within: FieldPath, message: string): Problem =>
    warning('unknown-rule', [...within, ...ANNOTATION], `${ANNOTATIONS.lintIgnore} ${message}`);
  return [
    ...scopesOf(object)
      .filter((within) => typeof (fieldAt(object, [...within, ...ANNOTATION]) ?? '') !== 'string')
      .map((within) => report(within, 'must be one string, with commas between the rules')),
    ...silencesOf(object)
      .filter(({ rule }) => !Object.hasOwn(RULES, rule))
      .map(({ rule, within }) =>
        report(
          within,
          `names ${JSON.stringify(rule)}, which is not a rule: use the id that a finding shows in brackets`,
        ),
      ),
  ];
}
