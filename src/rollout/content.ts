import { isUtf8 } from 'node:buffer';
import { CIPHERTEXT } from '../api/ciphertext.js';
import { effectiveDefinition } from '../api/effective-definition.js';
import { decodeObject, encodeJson } from '../api/json-codec.js';
import { canonicalJson, jsonEqual, stringAt, type JsonObject } from '../api/json.js';
import { without } from '../api/object.js';
import { parsePolicySpec, type Dependency, type Policy, type PolicyTemplate } from '../api/policy.js';
import { detailOf, type ReplicaStatus } from '../api/replica-status.js';
import { ANNOTATIONS } from '../api/well-known.js';
import { encrypt, isValidKey, parseIv } from '../encryption/cipher.js';
import { openMarkers } from '../encryption/open.js';
import { digestOf, digestOfMetadata, digestOfSpec } from '../hub/cached-policy.js';
import { withHistoryIds } from '../hub/history-ids.js';
import { owesReport, timeOfEntry, type Receipt } from '../hub/receipt.js';

/** A cluster's key, then its previous one. */
export type Keys = readonly Uint8Array[];

/** What the replica's markers stand for, as far as one of the keys opens them to text. */
function plaintextsOf({ annotations, spec }: Policy, keys: Keys): ReadonlyMap<string, Buffer> {
  const iv = parseIv(annotations?.[ANNOTATIONS.encryptionIv]);
  const opened = iv && openMarkers(new Set(encodeJson(spec).match(CIPHERTEXT)), keys, iv);
  return new Map([...(opened?.plaintexts ?? [])].filter(([, bytes]) => isUtf8(bytes)));
}

/** The replica as it is, but under the cluster's current key. Its inputs are gone, so it cannot be rendered again. */
export function rekeyed(replica: Policy, keys: Keys): Policy {
  const [[key], iv, plaintexts] = [
    keys,
    parseIv(replica.annotations?.[ANNOTATIONS.encryptionIv]),
    plaintextsOf(replica, keys),
  ];
  if (!key || !isValidKey(key) || !iv || plaintexts.size === 0) return replica;
  const text = encodeJson(replica.spec).replace(CIPHERTEXT, (marker) => {
    const plaintext = plaintexts.get(marker);
    return plaintext ? encrypt(plaintext, key, iv) : marker;
  });
  return { ...replica, spec: parsePolicySpec({ spec: decodeObject(text) }) };
}

function opener(replica: Policy, keys: Keys): (value: JsonObject) => string {
  const [iv, plaintexts] = [replica.annotations?.[ANNOTATIONS.encryptionIv], plaintextsOf(replica, keys)];
  return (value) => {
    const text = canonicalJson(value).replace(
      CIPHERTEXT,
      (marker) => plaintexts.get(marker)?.toString('hex') ?? marker,
    );
    return iv ? text.replaceAll(`"${ANNOTATIONS.encryptionIv}":${JSON.stringify(iv)}`, '') : text;
  };
}

/** Equal for replicas that differ only in key, IV and history ids. It covers secrets, so it stays in memory. */
export function contentDigestOf(replica: Policy, keys: Keys): string {
  const { labels, annotations = {}, spec } = withHistoryIds(replica, { parent: undefined, templates: [] });
  const specDigest =
    ANNOTATIONS.encryptionIv in annotations ? digestOf(opener(replica, keys)(spec)) : digestOfSpec(spec);
  return digestOfMetadata(labels, without(annotations, ANNOTATIONS.encryptionIv)) + specDigest;
}

export function templateErrorOf({ spec }: Policy): string | undefined {
  return spec['policy-templates']
    .map(({ objectDefinition }) =>
      stringAt(objectDefinition, 'metadata', 'annotations', ANNOTATIONS.templateError),
    )
    .find(Boolean);
}

/** By template name: all that makes an agent report anew when it changes. */
function reportedParts(replica: Policy, keys: Keys): ReadonlyMap<string, string> {
  const open = opener(replica, keys);
  return new Map(
    replica.spec['policy-templates'].map(({ objectDefinition }) => {
      const { kind, spec } = effectiveDefinition(objectDefinition, replica.spec.remediationAction);
      const error = stringAt(objectDefinition, 'metadata', 'annotations', ANNOTATIONS.templateError);
      return [stringAt(objectDefinition, 'metadata', 'name') ?? '', open({ kind, spec, error })];
    }),
  );
}

function templateNamed({ spec }: Policy, name: string): PolicyTemplate | undefined {
  return spec['policy-templates'].find(
    ({ objectDefinition }) => stringAt(objectDefinition, 'metadata', 'name') === name,
  );
}

function dependenciesOf(replica: Policy, name: string): Dependency[] {
  return [...(replica.spec.dependencies ?? []), ...(templateNamed(replica, name)?.extraDependencies ?? [])];
}

/**
 * For a template that is Compliant only because its pending state is ignored: whether it goes on being withheld.
 * If so, an agent has nothing new to report, however it changes. If not, it is about to run for the first time.
 */
function staysWithheld(next: Policy, before: Delivered, name: string): boolean | undefined {
  const message = detailOf(before.status, name)?.history?.[0]?.message ?? '';
  const unmet = /\((.*)\) but ignorePending is true$/.exec(message)?.[1]?.split(', ');
  if (!unmet) return undefined;
  const labelOf = (dependency: Dependency): string => `${dependency.kind ?? ''} ${dependency.name}`;
  const old = dependenciesOf(before.replica, name);
  const isStillUnmet = (dependency: Dependency): boolean =>
    unmet.includes(labelOf(dependency)) &&
    old.every((earlier) => labelOf(earlier) !== labelOf(dependency) || jsonEqual(earlier, dependency));
  return templateNamed(next, name)?.ignorePending === true && dependenciesOf(next, name).some(isStillUnmet);
}

export interface Delivered {
  readonly replica: Policy;
  readonly status: ReplicaStatus;
  readonly receipt: Receipt | undefined;
}

/** The templates that owe a report once `next` is delivered: those that it changes, and those that still did. */
export function marksFor(next: Policy, before: Delivered | undefined, keys: Keys): Receipt['after'] {
  const old = before && reportedParts(before.replica, keys);
  const marks = [...reportedParts(next, keys)].flatMap(([name, part]): [string, string][] => {
    const detail = before && detailOf(before.status, name);
    const isWithheld = before && staysWithheld(next, before, name);
    const isBehind = old?.get(name) !== part || (before?.receipt && owesReport(before.receipt, name, detail));
    const owes = isWithheld === undefined ? isBehind : !isWithheld;
    return owes ? [[name, timeOfEntry(detail?.history?.[0]).toString()]] : [];
  });
  return Object.fromEntries(marks);
}
