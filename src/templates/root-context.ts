import { objectAt, type JsonObject } from '../api/json.js';
import { CLUSTER_GROUP } from '../api/resources.js';
import { ANNOTATIONS } from '../api/well-known.js';
import type { PolicyMetadata } from './environment.js';
import type { CallContext } from './functions/signature.js';
import { toBytes } from './go/values/bytes.js';
import { importObject } from './go/values/import-json.js';
import { Dict, type Value } from './go/values/value.js';
import { readHub } from './hub-reader.js';
import type { Budget } from './limits.js';
import { TemplateError } from './template-error.js';

/** A definition that has this word anywhere looks up its target's ManagedCluster. */
export const CLUSTER_LABELS = 'ManagedClusterLabels';

const FIELDS: readonly string[] = ['ManagedClusterName', CLUSTER_LABELS, 'PolicyMetadata'];

export function readClusterLabels(context: CallContext): JsonObject | undefined {
  const name = context.environment.clusterName;
  const query = {
    apiVersion: `${CLUSTER_GROUP}/v1`,
    kind: 'ManagedCluster',
    namespace: '',
    name,
    selector: '',
  };
  const prefix = `failed to read ${CLUSTER_LABELS}: `;
  const [cluster] = readHub(query, { kind: 'labels' }, context, prefix);
  if (cluster === undefined) {
    throw new TemplateError(`${prefix}the ManagedCluster ${name} does not exist`, [], true);
  }
  return objectAt(cluster, 'metadata', 'labels');
}

function stringMap(json: JsonObject | undefined, budget: Budget): Dict {
  return json === undefined ? Dict.nil('string') : importObject(json, { budget }, 'string');
}

function policyMetadata({ name, namespace, labels, annotations }: PolicyMetadata, budget: Budget): Dict {
  return Dict.of([
    ['name', toBytes(name)],
    ['namespace', toBytes(namespace)],
    ['labels', stringMap(labels, budget)],
    [
      'annotations',
      stringMap(annotations && { ...annotations, [ANNOTATIONS.lastApplied]: undefined }, budget),
    ],
  ]);
}

/** What a template starts from. A field that it does not use costs nothing. */
export function rootContext(
  { environment, budget }: CallContext,
  clusterLabels: JsonObject | undefined,
): Dict {
  const get = (field: string): Value | undefined => {
    if (field === 'ManagedClusterName') return toBytes(environment.clusterName);
    if (field === CLUSTER_LABELS) return stringMap(clusterLabels, budget);
    return field === 'PolicyMetadata' ? policyMetadata(environment.policy, budget) : undefined;
  };
  return Dict.over({ keys: () => FIELDS, get });
}
