import { z } from 'zod';
import { parseWith } from '../api/object.js';
import type { JsonObject } from '../api/json.js';
import { POLICIES } from '../api/resources.js';
import { ANNOTATIONS, LABELS } from '../api/well-known.js';
import { type Stage, until } from './stage.js';

/** These mirror `examples/`. */
export const ROOT = { namespace: 'policies', name: 'storefront' } as const;
export const REPLICA_NAME = `${ROOT.namespace}.${ROOT.name}`;
export const CLUSTERS: readonly string[] = ['dublin', 'singapore', 'toronto'];

/** What the example policy resolved to for one cluster. */
export interface Replica {
  readonly cluster: string;
  readonly generation: number;
  readonly region: string;
  readonly logLevel: string;
  readonly workers: string;
  readonly encryptedPassword: string;
  readonly iv: string;
}

const COLUMNS: Readonly<Record<string, (replica: Replica) => string>> = {
  CLUSTER: ({ cluster }) => cluster,
  REGION: ({ region }) => region,
  'LOG LEVEL': ({ logLevel }) => logLevel,
  WORKERS: ({ workers }) => workers,
  PASSWORD: ({ encryptedPassword }) => `${encryptedPassword.slice(0, 31)}…`,
};

const settingsTemplate = z.object({
  objectDefinition: z.object({
    data: z.object({ region: z.string(), logLevel: z.string(), workers: z.string() }),
  }),
});
const secretTemplate = z.object({
  objectDefinition: z.object({ data: z.object({ password: z.string().startsWith('$ocm_encrypted:') }) }),
});
const configurationPolicy = z.object({
  spec: z.object({ 'object-templates': z.tuple([settingsTemplate, secretTemplate]) }),
});
const replicaSchema = z.object({
  metadata: z.object({
    namespace: z.string(),
    generation: z.number(),
    annotations: z.object({ [ANNOTATIONS.encryptionIv]: z.string() }),
  }),
  spec: z.object({ 'policy-templates': z.tuple([z.object({ objectDefinition: configurationPolicy })]) }),
});

/** Waits until every cluster has a replica and, if given, one of them satisfies `condition`. */
export function awaitReplicas(
  stage: Stage,
  what: string,
  condition: (replica: Replica) => boolean = () => true,
): Promise<Replica[]> {
  return until(stage, what, async () => {
    const replicas = await readReplicas(stage);
    return replicas.length === CLUSTERS.length && replicas.some(condition) && replicas;
  });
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

/** Marks the values that differ from those in `before`. */
export function showReplicas({ print }: Stage, replicas: readonly Replica[], before = replicas): void {
  const rows = replicas.map((replica) =>
    Object.values(COLUMNS).map((textOf) => ({
      text: textOf(replica),
      changed: textOf(replica) !== textOf(replicaOn(replica.cluster, before)),
    })),
  );
  print.table(Object.keys(COLUMNS), rows);
}

/** The clusters whose replica's spec was written between two readings. */
export function rewrittenClusters(before: readonly Replica[], after: readonly Replica[]): string[] {
  return after
    .filter(({ cluster, generation }) => generation !== replicaOn(cluster, before).generation)
    .map(({ cluster }) => cluster);
}

function toReplica(policy: JsonObject): Replica {
  const { metadata, spec } = parseWith(replicaSchema, policy, 'A replica');
  const [settings, secret] = spec['policy-templates'][0].objectDefinition.spec['object-templates'];
  return {
    cluster: metadata.namespace,
    generation: metadata.generation,
    ...settings.objectDefinition.data,
    encryptedPassword: secret.objectDefinition.data.password,
    iv: metadata.annotations[ANNOTATIONS.encryptionIv],
  };
}
