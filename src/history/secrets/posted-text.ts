import { encodeJson } from '../../api/json-codec.js';
import { isJsonObject } from '../../api/json.js';
import { redactJson, typedSecretsOf } from '../../encryption/redaction/redact.js';
import { redactReport, type ReportSecrets } from '../../encryption/redaction/reports.js';
import type { NewEvent } from '../event.js';
import type { FactsByPolicy } from './spec-facts.js';
import { factsOfSpec, markedAsChecked, servedMetadata } from './stored-text.js';

/** What the hub can tell of the template that has this policy id on the cluster, if any has. */
export type CitedSecrets = (
  cluster: string,
  policyId: number,
) => Promise<{ readonly secrets: ReportSecrets; readonly publicText: string } | undefined>;

/**
 * A posted event as it may be stored. An event that cites its policy by id comes without the values, and the
 * stored spec has lost them, so they are sought in the replica.
 */
export async function redactPosted(
  event: NewEvent,
  stored: FactsByPolicy,
  citedSecrets: CitedSecrets,
): Promise<NewEvent> {
  const { cluster, policy, compliance } = event;
  const facts = 'id' in policy ? stored.get(policy.id) : factsOfSpec(policy.spec);
  const cited = 'id' in policy && facts?.hasUnknown ? await citedSecrets(cluster.name, policy.id) : undefined;
  const values = [
    ...(facts?.typed ?? []),
    ...(cited?.secrets.values ?? []),
    ...typedSecretsOf(event.metadata),
  ];
  const complete = cited ? cited.secrets.complete : !facts?.hasUnknown;
  const shown = 'id' in policy ? policy : { ...policy, spec: redactJson(policy.spec) };
  const publicText = 'id' in shown ? (cited?.publicText ?? '') : encodeJson(shown.spec);
  const message = redactReport(event.message, { values, complete }, { compliance, publicText });
  const served = servedMetadata(event.metadata, values);
  const metadata = isJsonObject(served) ? served : null;
  return {
    ...event,
    policy: shown,
    message,
    metadata: facts ? markedAsChecked(message, metadata) : metadata,
  };
}
