import { encodeJson } from '../../api/json-codec.js';
import { stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { definitionsOf, type PolicySpec } from '../../api/policy.js';
import { redactJson } from './redact.js';
import { firstSeenAt, readsSecrets, redactReport, reportSecretsOf, type ReportSecrets } from './reports.js';

/** The definitions that have the name. Where none has, as after a rename, it may be any of them. */
function named(definitions: readonly (JsonObject | undefined)[], template: string): JsonObject {
  const all = definitions.filter((definition) => definition !== undefined);
  const same = all.filter((definition) => stringAt(definition, 'metadata', 'name') === template);
  return { definitions: same.length > 0 ? same : all };
}

function writtenIn(root: PolicySpec | undefined, template: string): JsonObject {
  return named(root?.['policy-templates'].map(({ objectDefinition }) => objectDefinition) ?? [], template);
}

/** What a reader can tell of one template from the replica and its root, without keys or rendering. */
export function visibleSecretsOf(
  replica: JsonObject,
  root: PolicySpec | undefined,
  template: string,
): ReportSecrets {
  const lookedUp = root && !readsSecrets(writtenIn(root, template), 'hub') ? [] : undefined;
  return reportSecretsOf(named(definitionsOf(replica), template), { lookedUp });
}

/** The cluster's name and what the root's author wrote, which no hub template has put a secret into. */
export function publicTextOf(replica: JsonObject, root: PolicySpec | undefined, template: string): string {
  return encodeJson([
    stringAt(replica, 'metadata', 'namespace') ?? '',
    redactJson(writtenIn(root, template)),
  ]);
}

/** Gives the function that makes any report in the replica's status on this template fit to be shown. */
export function reportRedactorOf(
  replica: JsonObject,
  root: PolicySpec | undefined,
  template: string,
): (message: string) => string {
  const generation = Number(valueAt(replica, 'metadata', 'generation') ?? 0);
  const secrets = firstSeenAt(generation, visibleSecretsOf(replica, root, template));
  const publicText = secrets.complete ? '' : publicTextOf(replica, root, template);
  return (message) => redactReport(message, secrets, { publicText });
}
