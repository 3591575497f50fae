import { z } from 'zod';
import { withEnforcement } from '../api/enforcement.js';
import { decodeObject } from '../api/json-codec.js';
import { canonicalJson } from '../api/json.js';
import { jsonSchema, parseWith, stringMapSchema, without, type ObjectName } from '../api/object.js';
import { parsePolicySpec, type Policy } from '../api/policy.js';
import { ANNOTATIONS, BOOKKEEPING_ANNOTATIONS, LABELS } from '../api/well-known.js';
import { IV_BYTES, parseIv } from '../encryption/cipher.js';
import { movedPositions } from '../encryption/redaction/secret-positions.js';
import { hasCiphertext, ivOf, reencryptedSpecText, withIv, type Keys } from './content.js';
import type { LiveReplica } from './live-replica.js';
import { recordedOriginOf, type Origin } from './render/origin.js';

/**
 * A saved replica is under this key and IV, so that it outlives the cluster's keys, and so that equal secrets are
 * equal text. They hide nothing: whoever stores a saved replica must encrypt the whole of it.
 */
export const SAVED_KEY = Buffer.alloc(32).toString('base64');
const SAVED_IV = Buffer.alloc(IV_BYTES).toString('base64');

/** What a cluster had, in a form that can be delivered to it again. */
export interface SavedReplica {
  /** It has its history ids, and no bookkeeping. */
  readonly replica: Policy;
  readonly isEncrypted: boolean;
  readonly origin?: Origin;
  /** Secret values that stand in it in clear, if that was known. */
  readonly exposedSecrets?: readonly string[];
  readonly secretPositions?: string;
}

/** The text of what a cluster has, as `textOfSaved` gives it. A whole fleet's is made before a canary gets an edit. */
export function saveReplica(
  live: LiveReplica,
  keys: Keys,
  exposedSecrets: readonly string[] | undefined,
): string {
  const { annotations = {}, ...content } = withEnforcement(live.replica);
  const isEncrypted = parseIv(ivOf(live.replica)) !== undefined && hasCiphertext(live.replica, keys);
  const dropped = [...BOOKKEEPING_ANNOTATIONS, ANNOTATIONS.lastApplied];
  const replica = { ...content, annotations: without(annotations, ...dropped) };
  const saved = {
    replica: isEncrypted ? withIv(replica, SAVED_IV) : replica,
    isEncrypted,
    origin: recordedOriginOf(live.cached),
    exposedSecrets,
    secretPositions: movedPositions(
      annotations[ANNOTATIONS.secretPositions],
      live.replica.spec,
      content.spec,
    ),
  };
  const key = Buffer.from(SAVED_KEY, 'base64');
  return textOfSaved(saved, isEncrypted ? reencryptedSpecText(replica, keys, key, SAVED_IV) : undefined);
}

const textSchema = z.object({
  labels: stringMapSchema,
  annotations: stringMapSchema.optional(),
  spec: jsonSchema,
  isEncrypted: z.boolean(),
  origin: z.object({ inputs: z.string(), trigger: z.string() }).optional(),
  exposedSecrets: z.array(z.string()).optional(),
  secretPositions: z.string().optional(),
});

/** It does not name the cluster, so clusters with the same content have the same text. That text holds secrets. */
export function textOfSaved(
  { replica, origin, ...rest }: SavedReplica,
  specText = canonicalJson(replica.spec),
): string {
  const { labels = {}, annotations } = replica;
  const shared = without(labels, LABELS.clusterName, LABELS.clusterNamespace);
  const others = canonicalJson({ ...rest, origin: origin && { ...origin }, labels: shared, annotations });
  return `${others.slice(0, -1)},"spec":${specText}}`;
}

export function savedFromText(text: string, { namespace, name }: ObjectName): SavedReplica {
  const { labels, annotations, spec, ...rest } = parseWith(textSchema, decodeObject(text), 'a saved replica');
  const own = { ...labels, [LABELS.clusterName]: namespace, [LABELS.clusterNamespace]: namespace };
  return { ...rest, replica: { namespace, name, labels: own, annotations, spec: parsePolicySpec({ spec }) } };
}
