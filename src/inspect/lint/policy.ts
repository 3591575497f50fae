import { effectiveDefinition } from '../../api/effective-definition.js';
import { encodeJson } from '../../api/json-codec.js';
import { objectAt, stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { isOperatorPolicy, NEEDS_OPERATOR_CONTROLLER } from '../../api/operator-policy.js';
import { definitionsOf, disablesTemplates } from '../../api/policy.js';
import { isReplica, validatePolicy, validatePolicySet } from '../../api/validate.js';
import { checkApplySize } from './apply-size.js';
import {
  checkConfigurationPolicy,
  checkWrittenSecrets,
  isConfigurationPolicy,
} from './configuration-policy.js';
import { definitionPath, error, under, warning, type Problem, type LintedObject } from './finding.js';
import { checkOperatorPolicy } from './operator-policy.js';
import { checkName } from './schema/metadata.js';
import { schemaError } from './schema/walk.js';
import { hasHubTemplate } from './templates/marks.js';
import type { HubOutput } from './templates/trial.js';

/** Stands in for a namespace that is not known, so that only a name that fits in none is refused. */
const SHORTEST_NAMESPACE = 'a';

/** The webhook gives only its first reason, so it is asked about each part by itself. */
function checkAdmission({ object, namespace }: LintedObject): Problem[] {
  const metadata = { ...objectAt(object, 'metadata'), namespace: namespace || SHORTEST_NAMESPACE };
  const [name, spec] = [{ metadata }, { spec: object.spec }].map((part) => validatePolicy({ object: part }));
  return [
    ...(name ? [error('name-too-long', ['metadata', 'name'], name)] : []),
    ...(spec ? [error('missing-remediation', ['spec'], spec)] : []),
  ];
}

function checkIdentity(definition: JsonObject): Problem[] {
  const missing = [['apiVersion'], ['kind'], ['metadata', 'name']].filter(
    (path) => !stringAt(definition, ...path),
  );
  if (missing.length > 0) return missing.map((path) => schemaError(path, 'is required, as a string'));
  return hasHubTemplate(stringAt(definition, 'metadata', 'name') ?? '') ? [] : checkName(definition);
}

/** A ConfigurationPolicy, in a policy or by itself. `output` is from trials of its hub templates. */
export async function checkConfiguration(definition: JsonObject, output?: HubOutput): Promise<Problem[]> {
  const problems = [...checkConfigurationPolicy(definition), ...checkWrittenSecrets(definition)];
  const needsCompiler =
    valueAt(definition, 'spec', 'object-templates-raw') !== undefined ||
    encodeJson(definition).includes('{{');
  if (!needsCompiler || disablesTemplates(definition)) return problems;
  const { checkMemberTemplates } = await import('./templates/member.js');
  return [...problems, ...(await checkMemberTemplates(definition, output))];
}

async function checkByKind(definition: JsonObject, output: HubOutput | undefined): Promise<Problem[]> {
  if (isConfigurationPolicy(definition)) return checkConfiguration(definition, output);
  if (definition.kind === 'CertificatePolicy')
    return (await import('./certificate-policy.js')).checkCertificatePolicy(definition);
  if (!isOperatorPolicy(definition)) return [];
  // The files do not tell which kind of hub they are for, so this cannot be an error.
  const message = `${NEEDS_OPERATOR_CONTROLLER}. On a hub with Open Cluster Management, ignore this`;
  return [warning('needs-controller', ['kind'], message), ...checkOperatorPolicy(definition)];
}

async function checkDefinition(definition: JsonObject, policy: LintedObject): Promise<Problem[]> {
  const { object } = policy;
  const renders = !disablesTemplates(object) && !isReplica(object) && hasHubTemplate(encodeJson(definition));
  const hub = renders
    ? await (await import('./templates/hub.js')).checkHubTemplates(definition, policy)
    : undefined;
  const identity = checkIdentity(definition);
  const applied = effectiveDefinition(definition, stringAt(object, 'spec', 'remediationAction') && 'inform');
  const ofKind = await checkByKind(applied, hub);
  const isNew = ({ path }: Problem): boolean => identity.every((known) => known.path.join() !== path.join());
  return [...identity, ...(hub?.problems ?? []), ...ofKind.filter(isNew)];
}

export async function checkPolicy(policy: LintedObject): Promise<Problem[]> {
  const problems = [checkAdmission(policy), checkApplySize(policy)];
  for (const [index, definition] of definitionsOf(policy.object).entries())
    if (definition) problems.push(under(definitionPath(index), await checkDefinition(definition, policy)));
  return problems.flat();
}

export function checkPolicySet({ object }: LintedObject): Problem[] {
  const reasons = validatePolicySet({ object })?.split('\n') ?? [];
  return reasons.map((reason) => error('invalid-exclusion', ['spec', 'exclusions'], reason));
}
