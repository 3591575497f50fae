import { objectAt, stringAt, type JsonObject } from '../api/json.js';
import { versionOf, withoutManagedFields, type ObjectVersion } from '../api/object.js';
import { formatTime } from '../api/time.js';
import { ANNOTATIONS, KEY_SECRET_NAME, LABELS } from '../api/well-known.js';

/** A cluster's key Secret. The keys are in base64, and empty where they are absent. */
export interface KeySecret extends ObjectVersion {
  readonly key: string;
  readonly previousKey: string;
  readonly lastRotated: string | undefined;
  readonly rotationDisabled: boolean;
  /** Whole but for its managed fields, because the operator may update a Secret and may not patch one. */
  readonly object: JsonObject;
}

export function parseKeySecret(object: JsonObject): KeySecret {
  const annotation = (name: string): string | undefined => stringAt(object, 'metadata', 'annotations', name);
  return {
    ...versionOf(object),
    key: stringAt(object, 'data', 'key') ?? '',
    previousKey: stringAt(object, 'data', 'previousKey') ?? '',
    lastRotated: annotation(ANNOTATIONS.lastRotated),
    rotationDisabled: annotation(ANNOTATIONS.disableRotation)?.toLowerCase() === 'true',
    object: withoutManagedFields(object),
  };
}

export function newKeySecret(cluster: string, key: Buffer, now: number): JsonObject {
  return {
    metadata: {
      namespace: cluster,
      name: KEY_SECRET_NAME,
      labels: { [LABELS.backup]: 'policy' },
      annotations: { [ANNOTATIONS.lastRotated]: formatTime(now) },
    },
    type: 'Opaque',
    data: { key: key.toString('base64') },
  };
}

export function withPreviousKey({ object }: KeySecret, previousKey: string): JsonObject {
  return { ...object, data: { ...objectAt(object, 'data'), previousKey } };
}

export function withNewKey({ object }: KeySecret, key: Buffer, previousKey: string, now: number): JsonObject {
  const annotations = {
    ...objectAt(object, 'metadata', 'annotations'),
    [ANNOTATIONS.lastRotated]: formatTime(now),
  };
  return {
    ...object,
    metadata: { ...objectAt(object, 'metadata'), annotations },
    data: { ...objectAt(object, 'data'), key: key.toString('base64'), previousKey },
  };
}

/** The keys that may open a cluster's ciphertext: the current one, and then the previous one. */
export function keysOf(secret: KeySecret | undefined): Buffer[] {
  return [secret?.key, secret?.previousKey].flatMap((key) => (key ? [Buffer.from(key, 'base64')] : []));
}
