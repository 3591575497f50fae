import { crc32 } from 'node:zlib';
import { stringAt, type JsonObject } from '../../api/json.js';
import { metadataOf, type ObjectName } from '../../api/object.js';
import { definitionsOf } from '../../api/policy.js';
import { parseReplicaStatus, type HistoryEntry } from '../../api/replica-status.js';
import { firstSeenAt, redactReport, type ReportSecrets } from '../../encryption/redaction/reports.js';
import { templateIdOf } from '../../hub/history-ids.js';
import { UNKNOWN_CLUSTER_ID, type ClusterIdentity } from '../event.js';
import { parentOf, policyVersionOf, WITHHELD_SPEC } from '../policy-version.js';
import { factsOfSpec, markedAsChecked } from '../secrets/stored-text.js';
import { clusterEntry, parentEntry, policyEntry } from '../store/catalog.js';
import type { Observation, TemplateUpdate } from './observation.js';
import { HISTORY_LENGTH, reportOf, type AgentReport } from './reports.js';

interface ObservedReplica {
  readonly replica: JsonObject;
  readonly root: ObjectName;
  readonly cluster: ClusterIdentity;
  readonly removed: boolean;
  readonly at: bigint;
  /** The Secret values that may stand in its spec in clear, or `undefined` if that is not known. */
  readonly secrets: readonly string[] | undefined;
  /** The typed and encrypted values that reports may quote, by template. */
  readonly templateSecrets?: ReadonlyMap<string, ReportSecrets>;
  /** Only at the first look, when the status may be of earlier specs: the policy ids that it carried at our start. */
  readonly earlierIds?: readonly number[];
  /** Fingerprints of what has been handed on before. */
  readonly known: readonly number[];
  /** Reports before this time would be pruned again, unless they are a template's latest. */
  readonly cutoff?: bigint;
}

interface ObservationResult {
  /** Absent if nothing is new. */
  readonly observation: Observation | undefined;
  /** Of each report and verdict that the replica shows. */
  readonly fingerprints: readonly number[];
  /** Of the set of its templates. */
  readonly presence: number;
  /** New reports without a usable time. */
  readonly undated: number;
}

/** Two checksums in one exact number. It stands for a report in memory, in eight bytes. */
function fingerprint(...parts: readonly string[]): number {
  const text = parts.join('\n');
  return crc32(text) * 2 ** 20 + (crc32(parts.toReversed().join('\t')) >>> 12);
}

function fingerprintOf(template: string, { eventName, lastTimestamp, message }: HistoryEntry): number {
  return fingerprint(template, eventName ?? '', lastTimestamp ?? '', message);
}

type Found = Pick<TemplateUpdate, 'name' | 'reports' | 'verdict' | 'fullSince'>;

function newReports(
  name: string,
  history: readonly HistoryEntry[],
  fresh: readonly HistoryEntry[],
  cutoff: bigint | undefined,
): Found & { undated: number } {
  const dated = fresh
    .flatMap((entry) => reportOf(entry) ?? [])
    .sort((left, right) => Number(left.time - right.time));
  const reports = dated.filter(
    ({ time }, index) => cutoff === undefined || time >= cutoff || index === dated.length - 1,
  );
  const fullSince =
    history.length >= HISTORY_LENGTH && reports.length === history.length ? reports[0]?.time : undefined;
  return { name, reports, fullSince, undated: fresh.length - dated.length };
}

/** Works out what a replica shows that we have not handed on yet. */
export function observe(observed: ObservedReplica): ObservationResult {
  const { replica, root, cluster, removed, known, at } = observed;
  const definitions = new Map(
    definitionsOf(replica).map((definition, index) => [
      stringAt(definition, 'metadata', 'name') ?? `template-${index}`,
      definition,
    ]),
  );
  const status = parseReplicaStatus(replica);
  const details = (status.details ?? []).flatMap(({ templateMeta, history = [] }) =>
    templateMeta?.name ? [{ name: templateMeta.name, history }] : [],
  );
  const fingerprints: number[] = [];
  const isNew = (print: number): boolean => fingerprints.push(print) > 0 && !known.includes(print);

  const reported = details.map(({ name, history }) =>
    newReports(
      name,
      history,
      history.filter((entry) => isNew(fingerprintOf(name, entry))),
      observed.cutoff,
    ),
  );
  const found: Found[] = reported.filter(({ reports }) => reports.length > 0);
  const verdict = details.length === 0 ? status.compliant : undefined;
  if (verdict) {
    // A verdict on several templates says nothing of any one, so it is filed under the replica itself.
    if (definitions.size !== 1) definitions.set(stringAt(replica, 'metadata', 'name') ?? '', replica);
    const name = [...definitions.keys()].at(-1) ?? '';
    if (isNew(fingerprint(name, verdict))) found.push({ name, reports: [], verdict });
  }

  const presence = fingerprint(...definitions.keys());
  const isPresenceNew = !known.includes(presence) || found.some(({ name }) => !definitions.has(name));
  const observation = {
    replica: { cluster: cluster.name, policyNamespace: root.namespace, policy: root.name },
    at,
    updates: found.length > 0 ? updatesOf(found, definitions, observed) : undefined,
    present: removed ? ('removed' as const) : isPresenceNew ? [...definitions.keys()] : undefined,
  };
  const undated = reported.reduce((sum, detail) => sum + detail.undated, 0);
  return {
    observation: (observation.updates ?? observation.present) ? observation : undefined,
    fingerprints,
    presence,
    undated,
  };
}

function secretsOfTemplate(
  name: string,
  claimedId: number | undefined,
  { replica, secrets, templateSecrets, earlierIds }: ObservedReplica,
): ReportSecrets {
  const own = templateSecrets?.get(name);
  const known = {
    values: [...(own?.values ?? []), ...(secrets ?? [])],
    // Without a build, only the stored spec of the id that the replica carries can tell that it has no secret.
    complete: own?.complete !== false && (secrets !== undefined || claimedId !== undefined),
  };
  return earlierIds ? firstSeenAt(metadataOf(replica).generation, known) : known;
}

function updatesOf(
  found: readonly Found[],
  definitions: ReadonlyMap<string, JsonObject | undefined>,
  observed: ObservedReplica,
): Observation['updates'] {
  const { replica, root, cluster, secrets, earlierIds = [] } = observed;
  const templates = found.map(({ name, reports, verdict, fullSince }): TemplateUpdate => {
    const definition = definitions.get(name);
    const version = policyVersionOf(definition, name, secrets ?? []);
    const claimed = secrets ? undefined : templateIdOf(definition);
    const policy = policyEntry(secrets ? version : { ...version, spec: WITHHELD_SPEC });
    const claimedId = claimed === undefined ? undefined : Number(claimed);
    const quotable = secretsOfTemplate(name, claimedId, observed);
    const needsMark = secrets !== undefined && factsOfSpec(version.spec) !== undefined;
    const redacted = reports.map(({ compliance, time, ...report }): AgentReport => {
      const message = redactReport(report.message, quotable, {
        compliance,
        publicText: cluster.name + policy.json,
      });
      return { compliance, time, message, metadata: needsMark ? markedAsChecked(message, null) : null };
    });
    return {
      name,
      policy,
      claimedId,
      unseenIds: claimedId === undefined ? earlierIds : [claimedId, ...earlierIds],
      reports: redacted,
      verdict,
      fullSince,
    };
  });
  return {
    cluster: clusterEntry(cluster),
    lacksClusterId: cluster.clusterId === UNKNOWN_CLUSTER_ID,
    parent: parentEntry(parentOf(root, metadataOf(replica).annotations)),
    templates,
  };
}
