import { z } from 'zod';
import { MARKER_PREFIX } from '../../api/ciphertext.js';
import type { JsonObject } from '../../api/json.js';
import { parseWith } from '../../api/object.js';
import type { Compliance } from '../../api/policy.js';
import { detailOf, parseReplicaStatus } from '../../api/replica-status.js';
import { POLICIES } from '../../api/resources.js';
import { LABELS } from '../../api/well-known.js';
import { CLUSTERS, type Stage, until } from './stage.js';

/** These mirror `examples/`. */
export const ROOT = { namespace: 'policies', name: 'storefront' } as const;
export const REPLICA_NAME = `${ROOT.namespace}.${ROOT.name}`;

/** One cluster's copy of the example policy, on the hub. */
interface Replica {
  readonly cluster: string;
  readonly generation: number;
  readonly encryptedPassword: string;
  readonly compliance: Compliance | undefined;
  /** The newest report. */
  readonly message: string;
  /** All of it, as JSON. */
  readonly text: string;
}

const secretTemplate = z.object({
  objectDefinition: z.object({ data: z.object({ password: z.string().startsWith(MARKER_PREFIX) }) }),
});
const configurationPolicy = z.object({
  spec: z.object({ 'object-templates': z.tuple([z.unknown(), secretTemplate]) }),
});
const replicaSchema = z.object({
  metadata: z.object({ namespace: z.string(), generation: z.number() }),
  spec: z.object({ 'policy-templates': z.tuple([z.object({ objectDefinition: configurationPolicy })]) }),
});

/** Waits until every cluster has a replica that satisfies `condition`. */
export function awaitReplicas(
  stage: Stage,
  what: string,
  condition: (replica: Replica) => boolean,
): Promise<Replica[]> {
  return until(stage, what, async () => {
    const replicas = await readReplicas(stage);
    return replicas.length === CLUSTERS.length && replicas.every(condition) && replicas;
  });
}

export function awaitCompliance(stage: Stage, wanted: Compliance): Promise<Replica[]> {
  return awaitReplicas(stage, `every cluster to report ${wanted}`, ({ compliance }) => compliance === wanted);
}

/** In the order of the clusters' names. */
export async function readReplicas({ hub, signal }: Stage): Promise<Replica[]> {
  const labelSelector = `${LABELS.rootPolicy}=${REPLICA_NAME}`;
  return (await hub.client.list(POLICIES, { labelSelector, signal })).map(toReplica);
}

export function replicaOn(cluster: string, replicas: readonly Replica[]): Replica {
  const replica = replicas.find((each) => each.cluster === cluster);
  if (!replica) throw new Error(`${cluster} has no replica.`);
  return replica;
}

/** The clusters whose replica's spec was written between two readings. */
export function rewrittenClusters(before: readonly Replica[], after: readonly Replica[]): string[] {
  return after
    .filter(({ cluster, generation }) => generation !== replicaOn(cluster, before).generation)
    .map(({ cluster }) => cluster);
}

function toReplica(policy: JsonObject): Replica {
  const { metadata, spec } = parseWith(replicaSchema, policy, 'A replica');
  const [, secret] = spec['policy-templates'][0].objectDefinition.spec['object-templates'];
  const status = parseReplicaStatus(policy);
  return {
    cluster: metadata.namespace,
    generation: metadata.generation,
    encryptedPassword: secret.objectDefinition.data.password,
    compliance: status.compliant,
    message: detailOf(status, ROOT.name)?.history?.[0]?.message ?? '',
    text: JSON.stringify(policy),
  };
}
