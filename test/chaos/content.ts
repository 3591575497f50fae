import { createDecipheriv } from 'node:crypto';
import {
  canonicalJson,
  isJsonArray,
  objectAt,
  stringAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../src/api/json.js';
import { ANNOTATIONS } from '../../src/api/well-known.js';

const CIPHERTEXT = '$ocm_encrypted:';

/** The annotations that are no part of what a cluster is given. */
const BOOKKEEPING: readonly string[] = [
  ANNOTATIONS.encryptionIv,
  ANNOTATIONS.parentHistoryId,
  ANNOTATIONS.policyHistoryId,
  ...['receipt', 'rollout-required-by', 'rendered-from', 'window'].map(
    (name) => `policy-propagator.io/${name}`,
  ),
];

/** What one version of a replica gives its cluster, decrypted and without bookkeeping. */
export interface Content {
  readonly revision: Json | undefined;
  /** What its source gave. It is absent where there is a template error. */
  readonly value: string | undefined;
  readonly hasError: boolean;
  readonly patches: JsonObject;
  readonly action: string | undefined;
  readonly random: string | undefined;
  /** The whole spec, and the labels and annotations, as text. Both leave out the random value. */
  readonly spec: string;
  readonly metadata: string;
}

/** Gives `undefined` unless the text is a ciphertext that this key opens. */
export function decrypt(text = '', key = '', iv = ''): string | undefined {
  if (!text.startsWith(CIPHERTEXT)) return undefined;
  try {
    const cipher = createDecipheriv('aes-256-cbc', Buffer.from(key, 'base64'), Buffer.from(iv, 'base64'));
    const bytes = Buffer.concat([cipher.update(text.slice(CIPHERTEXT.length), 'base64'), cipher.final()]);
    // One wrong key in 256 gives valid padding, but not text.
    return /^[ -~]+$/.test(bytes.toString('latin1')) ? bytes.toString() : undefined;
  } catch {
    return undefined;
  }
}

/** By the name of the override that added each. */
export const patchesIn = (definition: JsonObject | undefined): JsonObject =>
  Object.fromEntries(
    Object.entries(objectAt(definition, 'spec') ?? {}).filter(([field]) => /^o\d/.test(field)),
  );

/** `keys` are all that the replica's cluster has had. */
export function contentOf(replica: JsonObject, keys: readonly string[]): Content {
  const iv = stringAt(replica, 'metadata', 'annotations', ANNOTATIONS.encryptionIv);
  let random: string | undefined;
  const { spec, ...metadata }: JsonObject = JSON.parse(
    JSON.stringify({
      labels: valueAt(replica, 'metadata', 'labels'),
      annotations: valueAt(replica, 'metadata', 'annotations'),
      spec: replica.spec,
    }),
    (field, stored) => {
      const isEmpty = field === 'annotations' && Object.keys(stored).length === 0;
      if (isEmpty || BOOKKEEPING.includes(field)) return undefined;
      if (typeof stored !== 'string') return stored;
      const text = keys.map((key) => decrypt(stored, key, iv)).find(Boolean) ?? stored;
      if (field !== 'random') return text;
      random = text;
      return undefined;
    },
  );
  const entries = valueAt(spec, 'policy-templates');
  const definition = objectAt(isJsonArray(entries) ? entries[0] : undefined, 'objectDefinition');
  const hasError = stringAt(definition, 'metadata', 'annotations', ANNOTATIONS.templateError) !== undefined;
  return {
    revision: valueAt(definition, 'spec', 'revision'),
    value: hasError ? undefined : stringAt(definition, 'spec', 'value'),
    hasError,
    patches: patchesIn(definition),
    action: stringAt(spec, 'remediationAction'),
    random,
    spec: canonicalJson(spec ?? null),
    metadata: canonicalJson(metadata),
  };
}
