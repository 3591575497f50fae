import { z } from 'zod';
import { SET_LABEL } from './cluster-resources.js';
import { messageOf } from './errors.js';
import { objectAt, stringAt, type JsonObject } from './json.js';
import { checkRequirement } from './label-selector.js';
import {
  metadataOf,
  parseWith,
  stringMapSchema,
  versionOf,
  type ObjectVersion,
  type StringMap,
} from './object.js';
import { OWNER_LABEL } from './sync-target-names.js';
import { parseTime } from './time.js';

export const DEFAULT_HEARTBEAT_SECONDS = 20;
const NAMESPACE_NAME = /^[a-z\d]([a-z\d-]{0,61}[a-z\d])?$/;

const specSchema = z.object({
  mode: z.enum(['Push', 'Agent']).default('Push'),
  kubeconfigSecretRef: z.object({ name: z.string() }).optional(),
  cells: stringMapSchema.default({}),
  unschedulable: z.boolean().default(false),
  allowDuplicate: z.boolean().default(false),
  evictAfter: z.string().optional(),
  heartbeatSeconds: z.number().int().min(1).default(DEFAULT_HEARTBEAT_SECONDS),
});

export interface SyncTarget extends ObjectVersion {
  readonly generation: number;
  /** Milliseconds since the Unix epoch. */
  readonly createdAt: number;
  readonly deleting: boolean;
  readonly mode: 'Push' | 'Agent';
  readonly secretName: string | undefined;
  readonly cells: StringMap;
  readonly unschedulable: boolean;
  /** Milliseconds since the Unix epoch. */
  readonly evictAfter: number | undefined;
  readonly heartbeatSeconds: number;
  readonly allowDuplicate: boolean;
  /** The cluster that was admitted under this name. */
  readonly memberId: string | undefined;
  readonly status: JsonObject;
}

export function parseSyncTarget(object: JsonObject): SyncTarget {
  const { generation, deletionTimestamp } = metadataOf(object);
  const { kubeconfigSecretRef, evictAfter, ...spec } = parseWith(specSchema, object.spec ?? {}, 'spec');
  return {
    ...versionOf(object),
    ...spec,
    generation,
    createdAt: parseTime(stringAt(object, 'metadata', 'creationTimestamp')) ?? 0,
    deleting: deletionTimestamp !== undefined,
    secretName: kubeconfigSecretRef?.name,
    evictAfter: parseTime(evictAfter),
    memberId: stringAt(object, 'status', 'memberId'),
    status: objectAt(object, 'status') ?? {},
  };
}

export function nameProblem(name: string): string | undefined {
  if (NAMESPACE_NAME.test(name)) return undefined;
  return `The name ${JSON.stringify(name)} must be valid for a namespace: up to 63 lower-case letters, digits and inner hyphens.`;
}

export function cellsProblem(cells: StringMap): string | undefined {
  for (const [key, value] of Object.entries(cells)) {
    if (key === SET_LABEL) return `Cells cannot set the label ${key}. Set it on the ManagedCluster.`;
    if (key === OWNER_LABEL) return `Cells cannot set the label ${key}.`;
    try {
      checkRequirement({ key, operator: 'in', values: [value] });
    } catch (error) {
      return `A cell is not a valid label: ${messageOf(error)}`;
    }
  }
  return undefined;
}
