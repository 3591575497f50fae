import type { JsonObject } from '../../api/json.js';
import { metadataOf, versionOf, type ObjectVersion } from '../../api/object.js';
import { parsePolicySpec } from '../../api/policy.js';
import { parseReplicaStatus, type ReplicaStatus } from '../../api/replica-status.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { secretsAt } from '../../redaction/secret-positions.js';
import { templatesOf, type Template } from './templates.js';

export interface Replica extends ObjectVersion {
  readonly generation: number;
  readonly templates: readonly Template[];
  /** The Secret values that the hub's lookups left in its spec in clear. */
  readonly lookedUp: readonly string[];
  readonly status: ReplicaStatus;
}

export function parseReplica(object: JsonObject, previous?: Replica): Replica {
  const { generation, annotations } = metadataOf(object);
  const positions = annotations?.[ANNOTATIONS.secretPositions];
  return {
    ...versionOf(object),
    generation,
    templates:
      previous?.generation === generation ? previous.templates : templatesOf(parsePolicySpec(object)),
    lookedUp: positions === undefined ? [] : secretsAt(parsePolicySpec(object), positions),
    status: parseReplicaStatus(object),
  };
}
