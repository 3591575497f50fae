import type { Compliance } from '../../api/policy.js';
import { withholdReport } from '../../encryption/redaction/reports.js';
import type { CatalogEntry } from '../store/catalog.js';
import type { ReplicaName } from '../store/events.js';
import type { AgentReport } from './reports.js';

/** What is new about one template. */
export interface TemplateUpdate {
  readonly name: string;
  readonly policy: CatalogEntry;
  /** Where the spec is withheld: the id that the replica carries, which serves if it names this template. */
  readonly claimedId?: number;
  /** Versions that the reports may quote, whose values we never saw. If one had secrets, the reports are withheld. */
  readonly unseenIds?: readonly number[];
  /** Oldest first. */
  readonly reports: readonly AgentReport[];
  /** From a status without details. It has no time, so it is an event only if it differs from what is stored. */
  readonly verdict?: Compliance;
  /** Of a history that is full and all new to us: its oldest time. Older reports may have rolled off unseen. */
  readonly fullSince?: bigint;
}

/** What one look at a replica has added to what we had seen of it. */
export interface Observation {
  readonly replica: ReplicaName;
  /** By the hub's clock, in microseconds. */
  readonly at: bigint;
  readonly updates?: {
    readonly cluster: CatalogEntry;
    readonly lacksClusterId?: boolean;
    readonly parent: CatalogEntry;
    readonly templates: readonly TemplateUpdate[];
  };
  /** The templates that it now has. Any other that is stored as in force has been taken away. */
  readonly present?: readonly string[] | 'removed';
}

/** Withholds the reports of each template that may quote an unseen version which had secrets. */
export function withheldWhere(
  observation: Observation,
  hadSecrets: (policyId: number) => boolean,
): Observation {
  const { updates } = observation;
  if (!updates) return observation;
  const templates = updates.templates.map((template) => {
    if (!template.unseenIds?.some(hadSecrets)) return template;
    const publicText = observation.replica.cluster + template.policy.json;
    const reports = template.reports.map(({ compliance, message, time }) => ({
      compliance,
      time,
      message: withholdReport(message, { compliance, publicText }),
    }));
    return { ...template, reports };
  });
  return { ...observation, updates: { ...updates, templates } };
}

export function eventCountOf({ updates, present }: Observation): number {
  const reported =
    updates?.templates.reduce((sum, { reports, verdict }) => sum + reports.length + (verdict ? 1 : 0), 0) ??
    0;
  return Math.max(reported, present ? 1 : 0);
}

/** About what it takes in memory. */
export function bytesOf({ updates }: Observation): number {
  const bytesOfUpdate = ({ policy, reports }: TemplateUpdate): number =>
    reports.reduce((sum, { message }) => sum + message.length + 100, policy.json.length + 200);
  return (updates?.templates ?? []).reduce((sum, template) => sum + bytesOfUpdate(template), 600);
}

export function describeReplica({ cluster, policyNamespace, policy }: ReplicaName): string {
  return `${cluster}/${policyNamespace}.${policy}`;
}
