import { isUtf8 } from 'node:buffer';
import { CIPHERTEXT } from '../api/ciphertext.js';
import { withEnforcement } from '../api/enforcement.js';
import { decodeObject, encodeJson } from '../api/json-codec.js';
import { canonicalJson, stringAt, type JsonObject } from '../api/json.js';
import { oncePer } from '../api/memo.js';
import { without } from '../api/object.js';
import { parsePolicySpec, type Policy, type PolicySpec } from '../api/policy.js';
import { ANNOTATIONS } from '../api/well-known.js';
import { encrypt, isValidKey, parseIv } from '../encryption/cipher.js';
import { openMarkers } from '../encryption/open.js';
import { reportSecretsOf } from '../encryption/redaction/reports.js';
import { digestOf, digestOfMetadata, digestOfSpec, type Digests } from '../hub/cached-policy.js';
import { withHistoryIds } from '../hub/history-ids.js';

/** The keys that a replica may be encrypted with, the likelier one first. */
export type Keys = readonly Uint8Array[];

export function ivOf({ annotations }: Policy): string | undefined {
  return annotations?.[ANNOTATIONS.encryptionIv];
}

const ivMember = (iv: string): string => `"${ANNOTATIONS.encryptionIv}":${JSON.stringify(iv)}`;

/** What the replica's markers stand for. A wrong key opens one now and then, so bytes count only if all open. */
function plaintextsOf(replica: Policy, keys: Keys): ReadonlyMap<string, Buffer> {
  const iv = parseIv(ivOf(replica));
  const markers = new Set(iv && encodeJson(replica.spec).match(CIPHERTEXT));
  const opened = (iv && openMarkers(markers, keys, iv)?.plaintexts) ?? new Map<string, Buffer>();
  return opened.size === markers.size ? opened : new Map([...opened].filter(([, bytes]) => isUtf8(bytes)));
}

/** Grows with each encrypted value that the keys open, and again if it opens to text. */
export function legibilityOf(replica: Policy, keys: Keys): number {
  const plaintexts = plaintextsOf(replica, keys);
  const opened = (encodeJson(replica.spec).match(CIPHERTEXT) ?? []).flatMap(
    (one) => plaintexts.get(one) ?? [],
  );
  return opened.length + opened.filter((bytes) => isUtf8(bytes)).length;
}

/** The same content under another key and IV. What none of `keys` opens stays as it is. */
export function reencrypted(replica: Policy, keys: Keys, key = keys[0], iv = ivOf(replica)): Policy {
  const [oldIv, ivBytes, plaintexts] = [ivOf(replica), parseIv(iv), plaintextsOf(replica, keys)];
  if (!key || !isValidKey(key) || !iv || !ivBytes || !oldIv) return replica;
  if (plaintexts.size === 0 && iv === oldIv) return replica;
  const text = encodeJson(replica.spec)
    .replace(CIPHERTEXT, (marker) => {
      const plaintext = plaintexts.get(marker);
      return plaintext ? encrypt(plaintext, key, ivBytes) : marker;
    })
    .replaceAll(ivMember(oldIv), ivMember(iv));
  return withIv({ ...replica, spec: parsePolicySpec({ spec: decodeObject(text) }) }, iv);
}

/** Sets the replica's own annotation, and encrypts nothing. */
export function withIv(replica: Policy, iv: string | undefined): Policy {
  if (iv === undefined || iv === ivOf(replica)) return replica;
  return { ...replica, annotations: { ...replica.annotations, [ANNOTATIONS.encryptionIv]: iv } };
}

/** Writes parts of the replica as text that is the same under any key and IV. That text holds secrets. */
export function plainTextWriter(replica: Policy, keys: Keys): (part: JsonObject) => string {
  const [iv, plaintexts] = [ivOf(replica), plaintextsOf(replica, keys)];
  return (part) => {
    const text = canonicalJson(part).replace(
      CIPHERTEXT,
      (marker) => plaintexts.get(marker)?.toString('hex') ?? marker,
    );
    return iv ? text.replaceAll(ivMember(iv), '') : text;
  };
}

/** Equal for replicas that differ only in key, IV, history ids and suspension. It covers secrets, so it is never shown. */
export function contentDigestOf(replica: Policy, keys: Keys): string {
  const {
    labels,
    annotations = {},
    spec,
  } = withHistoryIds(withEnforcement(replica), { parent: undefined, templates: [] });
  const specDigest =
    ivOf(replica) === undefined ? digestOfSpec(spec) : digestOf(plainTextWriter(replica, keys)(spec));
  return digestOfMetadata(labels, without(annotations, ANNOTATIONS.encryptionIv)) + specDigest;
}

export function digestsOf({ labels, annotations, spec }: Policy): Digests {
  return { specDigest: digestOfSpec(spec), metadataDigest: digestOfMetadata(labels, annotations) };
}

/** By position in `policy-templates`. */
export function templateErrorsOf({ spec }: Policy): (string | undefined)[] {
  return spec['policy-templates'].map(({ objectDefinition }) =>
    stringAt(objectDefinition, 'metadata', 'annotations', ANNOTATIONS.templateError),
  );
}

/** Replicas without templates or overrides share one spec, which is then searched once. */
const specHoldsSecrets = oncePer((spec: PolicySpec) => {
  const { values, complete } = reportSecretsOf(spec, { lookedUp: [] });
  return values.length > 0 || !complete;
});

/** Whether a cluster gets any secret value from the replica: typed, looked up, encrypted, or read on the cluster. */
export function holdsSecrets(render: {
  readonly replica: Policy;
  readonly exposedSecrets: readonly string[] | undefined;
}): boolean {
  return render.exposedSecrets?.length !== 0 || specHoldsSecrets(render.replica.spec);
}
