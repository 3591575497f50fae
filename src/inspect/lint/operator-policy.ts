import { objectAt, type JsonObject } from '../../api/json.js';
import { warning, type Problem } from './finding.js';
import { schemaError } from './schema/walk.js';
import { hasTemplate } from './templates/marks.js';

const REQUIRED: readonly string[] = ['complianceType', 'subscription'];
const FIELDS: readonly string[] = [
  ...REQUIRED,
  'complianceConfig',
  'operatorGroup',
  'remediationAction',
  'removalBehavior',
  'severity',
  'upgradeApproval',
  'versions',
];
const CHOICES: Readonly<Record<string, readonly string[]>> = {
  complianceType: ['musthave', 'mustnothave'],
  upgradeApproval: ['None', 'Automatic'],
};

/** The outermost fields only. The member's CRD may be newer than this list, so an unknown one is a warning. */
export function checkOperatorPolicy(definition: JsonObject): Problem[] {
  const spec = objectAt(definition, 'spec') ?? {};
  // A templated key may become any other.
  if (Object.keys(spec).some(hasTemplate)) return [];
  return [
    ...REQUIRED.filter((field) => spec[field] === undefined).map((field) =>
      schemaError(['spec', field], 'is required'),
    ),
    ...Object.keys(spec)
      .filter((field) => !FIELDS.includes(field))
      .map((field) =>
        warning('schema', ['spec', field], `spec.${field} is not a known field of OperatorPolicy`),
      ),
    ...Object.entries(CHOICES).flatMap(([field, choices]) => {
      const value = spec[field];
      const fits =
        value === undefined || (typeof value === 'string' && (choices.includes(value) || hasTemplate(value)));
      return fits ? [] : [schemaError(['spec', field], `must be ${choices.join(' or ')}`)];
    }),
  ];
}
