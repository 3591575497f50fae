import { z } from 'zod';
import { CLUSTER_ID_CLAIM } from '../../api/cluster-claims.js';
import { isJsonArray, stringAt, valueAt, type JsonObject } from '../../api/json.js';
import { compareText } from '../../api/object.js';
import { REPORTED_CLAIMS_ANNOTATION } from '../../api/sync-target-names.js';
import { claimSchema, type Claim } from './observation.js';

/** All annotations of a Lease share 256 KiB, and the agent's report must still fit. */
const MAX_PUBLISHED_BYTES = 64 * 1024;

function parseJsonWith<T>(schema: z.ZodType<T>, text: string | undefined): T | undefined {
  try {
    return schema.parse(JSON.parse(text ?? ''));
  } catch {
    return undefined;
  }
}

/** The names of the claims in a ManagedCluster's status that came from its member. */
export function reportedNamesOf(cluster: JsonObject): string[] {
  const text = stringAt(cluster, 'metadata', 'annotations', REPORTED_CLAIMS_ANNOTATION);
  return parseJsonWith(z.array(z.string()), text) ?? [];
}

export function formatReportedNames(names: readonly string[]): string {
  return JSON.stringify([...new Set(names)].sort(compareText));
}

/** The claims that stay although the member does not report them: those that an administrator added, and the id. */
export function keptClaimsOf(cluster: JsonObject): Claim[] {
  const reported = new Set(reportedNamesOf(cluster));
  const listed = valueAt(cluster, 'status', 'clusterClaims');
  return (isJsonArray(listed) ? listed : [])
    .flatMap((claim) => claimSchema.safeParse(claim).data ?? [])
    .filter(({ name }) => name === CLUSTER_ID_CLAIM || !reported.has(name));
}

/** The id goes first. Of two claims with one name, the member's wins. */
export function mergeClaims(reported: readonly Claim[], kept: readonly Claim[]): Claim[] {
  const names = new Set(reported.map(({ name }) => name));
  const claims = [...reported, ...kept.filter(({ name }) => !names.has(name))];
  const isId = ({ name }: Claim): boolean => name === CLUSTER_ID_CLAIM;
  return [...claims.filter(isId), ...claims.filter((claim) => !isId(claim))];
}

/** For an agent's Lease. `undefined` if they do not fit, since a part of them would make the rest look absent. */
export function formatKeptClaims(claims: readonly Claim[]): string | undefined {
  const text = JSON.stringify(claims);
  return Buffer.byteLength(text) <= MAX_PUBLISHED_BYTES ? text : undefined;
}

export function parseKeptClaims(text: string | undefined): Claim[] | undefined {
  return parseJsonWith(z.array(claimSchema), text);
}
