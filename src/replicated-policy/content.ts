import { isUtf8 } from 'node:buffer';
import { CIPHERTEXT } from '../api/ciphertext.js';
import { withEnforcement } from '../api/enforcement.js';
import { decodeObject } from '../api/json-codec.js';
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

/** A replica's spec as canonical JSON, and what its markers stand for. */
interface Opened {
  readonly text: string;
  readonly plaintexts: ReadonlyMap<string, Buffer>;
  /** The key that opened them. */
  readonly key: Uint8Array | undefined;
  readonly iv: string | undefined;
}

/** A wrong key opens a marker now and then, so bytes count only if all open. */
function open(spec: PolicySpec, ivText: string | undefined, keys: Keys): Omit<Opened, 'iv'> {
  const [iv, text] = [parseIv(ivText), canonicalJson(spec)];
  const markers = new Set(iv && text.match(CIPHERTEXT));
  const { key, plaintexts = new Map<string, Buffer>() } = (iv && openMarkers(markers, keys, iv)) ?? {};
  if (plaintexts.size === markers.size) return { text, key, plaintexts };
  return { text, key, plaintexts: new Map([...plaintexts].filter(([, bytes]) => isUtf8(bytes))) };
}

const isSameKey = (left: Uint8Array, right: Uint8Array | undefined): boolean =>
  right !== undefined && Buffer.compare(left, right) === 0;

/** One decision opens a replica several times with one list of keys. The plaintext is kept only as long as that list. */
const openedWith = oncePer<Keys, WeakMap<PolicySpec, Opened>>(() => new WeakMap());

function openedOf(replica: Policy, keys: Keys): Opened {
  const [{ spec }, iv, known] = [replica, ivOf(replica), openedWith(keys)];
  const earlier = known.get(spec);
  if (earlier && earlier.iv === iv) return earlier;
  const opened = { ...open(spec, iv, keys), iv };
  known.set(spec, opened);
  return opened;
}

export function hasCiphertext(replica: Policy, keys: Keys): boolean {
  return openedOf(replica, keys).text.search(CIPHERTEXT) >= 0;
}

/** Grows with each encrypted value that the keys open, and again if it opens to text. */
export function legibilityOf(replica: Policy, keys: Keys): number {
  const { text, plaintexts } = openedOf(replica, keys);
  const opened = (text.match(CIPHERTEXT) ?? []).flatMap((one) => plaintexts.get(one) ?? []);
  return opened.length + opened.filter((bytes) => isUtf8(bytes)).length;
}

/** The spec as canonical JSON under another key and IV, or `undefined` if it stays as it is. */
export function reencryptedSpecText(
  replica: Policy,
  keys: Keys,
  key: Uint8Array | undefined,
  iv: string | undefined,
): string | undefined {
  const [oldIv, ivBytes] = [ivOf(replica), parseIv(iv)];
  if (!key || !isValidKey(key) || !iv || !ivBytes || !oldIv) return undefined;
  const opened = openedOf(replica, keys);
  const { plaintexts } = opened;
  if (iv === oldIv && (plaintexts.size === 0 || isSameKey(key, opened.key))) return undefined;
  const markers = new Map([...plaintexts].map(([marker, bytes]) => [marker, encrypt(bytes, key, ivBytes)]));
  return opened.text
    .replace(CIPHERTEXT, (marker) => markers.get(marker) ?? marker)
    .replaceAll(ivMember(oldIv), ivMember(iv));
}

/** The same content under another key and IV. What none of `keys` opens stays as it is. */
export function reencrypted(replica: Policy, keys: Keys, key = keys[0], iv = ivOf(replica)): Policy {
  const text = reencryptedSpecText(replica, keys, key, iv);
  if (text === undefined) return replica;
  return withIv({ ...replica, spec: parsePolicySpec({ spec: decodeObject(text) }) }, iv);
}

/** Sets the replica's own annotation, and encrypts nothing. */
export function withIv(replica: Policy, iv: string | undefined): Policy {
  if (iv === undefined || iv === ivOf(replica)) return replica;
  return { ...replica, annotations: { ...replica.annotations, [ANNOTATIONS.encryptionIv]: iv } };
}

/** Writes parts of the replica as text that is the same under any key and IV. That text holds secrets. */
export function plainTextWriter(replica: Policy, keys: Keys): (part: JsonObject) => string {
  const iv = ivOf(replica);
  const opened = iv === undefined ? undefined : openedOf(replica, keys);
  return (part) => {
    const text = (opened && part === replica.spec ? opened.text : canonicalJson(part)).replace(
      CIPHERTEXT,
      (marker) => opened?.plaintexts.get(marker)?.toString('hex') ?? marker,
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
