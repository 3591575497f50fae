import type { JsonObject } from '../../api/json.js';
import { metadataOf, versionOf, type ObjectVersion } from '../../api/object.js';
import { parsePolicySpec } from '../../api/policy.js';
import { parseReplicaStatus, type ReplicaStatus } from '../../api/replica-status.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { windowNoteOf } from '../../api/window-note.js';
import { secretsAt } from '../../encryption/redaction/secret-positions.js';
import { digestOf } from '../../hub/cached-policy.js';
import type { Indexers } from '../../runtime/cache/store.js';
import { templatesOf, type ReplicaTemplate, type UsableTemplate } from './templates.js';

export interface Replica extends ObjectVersion {
  readonly generation: number;
  /** After a restore of the hub, one generation can stand for another spec. */
  readonly specDigest: string;
  readonly templates: readonly ReplicaTemplate[];
  /** The Secret values that the hub's lookups left in its spec in clear. */
  readonly lookedUp: readonly string[];
  /** A maintenance window has turned it to inform for the time being. */
  readonly isSuspended?: boolean;
  readonly status: ReplicaStatus;
}

export type ReplicaIndex = 'name' | 'templateId' | 'dependency';

/** The names by which a dependency can point at the replica or at one of its templates. */
export function namesOf({ name, templates }: Replica): string[] {
  return [name, ...templates.map((template) => template.name)];
}

function usableIn({ templates }: Replica): UsableTemplate[] {
  return templates.filter((template) => template.errorMessage === undefined);
}

export const REPLICA_INDEXES: Indexers<Replica, ReplicaIndex> = {
  name: namesOf,
  templateId: (replica) => usableIn(replica).map(({ id }) => id),
  dependency: (replica) => {
    const names = new Set<string>();
    for (const { dependencies } of usableIn(replica)) for (const { name } of dependencies) names.add(name);
    return [...names];
  },
};

export function parseReplica(object: JsonObject, previous?: Replica): Replica {
  const { generation, annotations } = metadataOf(object);
  const positions = annotations?.[ANNOTATIONS.secretPositions];
  const specDigest = digestOf(object.spec ?? null);
  return {
    ...versionOf(object),
    generation,
    specDigest,
    templates:
      previous?.generation === generation && previous.specDigest === specDigest
        ? previous.templates
        : templatesOf(parsePolicySpec(object)),
    lookedUp: positions === undefined ? [] : secretsAt(parsePolicySpec(object), positions),
    isSuspended: windowNoteOf({ annotations })?.suspended !== undefined,
    status: parseReplicaStatus(object),
  };
}
