import type { JsonObject } from '../../api/json.js';
import { metadataOf, versionOf, type ObjectVersion } from '../../api/object.js';
import { parsePolicySpec } from '../../api/policy.js';
import { parseReplicaStatus, type ReplicaStatus } from '../../api/replica-status.js';
import { templatesOf, type Template } from './templates.js';

export interface Replica extends ObjectVersion {
  readonly generation: number;
  readonly templates: readonly Template[];
  readonly status: ReplicaStatus;
}

export function parseReplica(object: JsonObject, previous?: Replica): Replica {
  const { generation } = metadataOf(object);
  return {
    ...versionOf(object),
    generation,
    templates:
      previous?.generation === generation ? previous.templates : templatesOf(parsePolicySpec(object)),
    status: parseReplicaStatus(object),
  };
}
