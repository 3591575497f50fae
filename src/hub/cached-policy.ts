import { hash } from 'node:crypto';
import { encodeJson } from '../api/json-codec.js';
import { canonicalJson, isJsonObject, jsonEqual, valueAt, type Json, type JsonObject } from '../api/json.js';
import { oncePer } from '../api/memo.js';
import { metadataOf, without, type Metadata, type ObjectVersion, type StringMap } from '../api/object.js';
import {
  parsePolicySpec,
  parseRootStatus,
  type Compliance,
  type Policy,
  type RootStatus,
} from '../api/policy.js';
import { templateProblemOf, templateResultsOf, type TemplateProblem } from '../api/replica-outcome.js';
import { parseReplicaStatus } from '../api/replica-status.js';
import { ANNOTATIONS, BOOKKEEPING_ANNOTATIONS, LABELS } from '../api/well-known.js';
import { windowNoteOf, type WindowNote } from '../api/window-note.js';
import { carriedParentId, carriedTemplateIds, type CarriedIds } from './history-ids.js';
import { partDigestsOfReplica, type PartDigests } from './part-digests.js';
import { judge, parseReceipt, type JudgedReceipt } from './rollout-receipt.js';

interface CachedPolicyBase extends ObjectVersion {
  readonly generation: number;
  readonly terminating: boolean;
  readonly compliant: Compliance | undefined;
  readonly iv: string | undefined;
  /** What others have added to the metadata, which an update must keep. */
  readonly attachments: Pick<Metadata, 'finalizers' | 'ownerReferences'> | undefined;
}

/** A root, or a stray if it is in a cluster's namespace. */
export interface CachedRoot extends CachedPolicyBase, Policy {
  readonly kind: 'root';
  readonly status: RootStatus | undefined;
}

/** A replica, or another hub's copy. There are tens of thousands, so only digests of their content are kept. */
export interface CachedReplica extends CachedPolicyBase, Digests, CarriedIds {
  readonly kind: 'replica';
  readonly rootLabel: string;
  /** `undefined` for a spec that cannot be read. */
  /** Only a cache that serves the dashboard has them, since they double the cost of hashing. */
  readonly partDigests: PartDigests | undefined;
  readonly receipt?: JudgedReceipt;
  readonly rolloutRequiredBy?: string;
  readonly renderedFrom?: string;
  readonly secretPositions?: string;
  readonly windowNote?: WindowNote;
  readonly disabled: boolean;
  /** Each request about it keeps the API server busy for a noticeable time. */
  readonly isLarge?: true;
  readonly templateProblem: TemplateProblem | undefined;
  /** It has a report on each of its templates, or a verdict and no details. */
  readonly isReported: boolean;
}

export type CachedPolicy = CachedRoot | CachedReplica;

/** Of all that the operator owns in a replica. They are kept in memory only, as they cover secrets. */
export interface Digests {
  readonly specDigest: string;
  readonly metadataDigest: string;
}

const digestOfText = (text: string): string => hash('sha256', text, 'base64url');

export function digestOf(value: Json): string {
  return digestOfText(canonicalJson(value));
}

const LARGE_SPEC_LENGTH = 512 * 1024;

/** Replicas without templates or overrides share one spec, which is then written out once. */
const summaryOf = oncePer((spec: JsonObject) => {
  const text = canonicalJson(spec);
  return { digest: digestOfText(text), isLarge: text.length > LARGE_SPEC_LENGTH };
});

export function digestOfSpec(spec: Json | undefined): string {
  return isJsonObject(spec) ? summaryOf(spec).digest : digestOf(spec ?? null);
}

export function isLargeSpec(spec: Json | undefined): boolean {
  return isJsonObject(spec) && summaryOf(spec).isLarge;
}

const IGNORED_ANNOTATIONS = [ANNOTATIONS.lastApplied, ...BOOKKEEPING_ANNOTATIONS];

export function digestOfMetadata(labels: StringMap = {}, annotations: StringMap = {}): string {
  const hasIgnored = IGNORED_ANNOTATIONS.some((key) => key in annotations);
  return digestOf([labels, hasIgnored ? without(annotations, ...IGNORED_ANNOTATIONS) : annotations]);
}

export function sameDigests(left: Digests | undefined, right: CachedPolicy | undefined): boolean {
  return (
    right?.kind === 'replica' &&
    left?.specDigest === right.specDigest &&
    left.metadataDigest === right.metadataDigest
  );
}

/** A policy that is missing, or is no replica, carries none. */
export function carriedIdsOf(policy: CachedPolicy | undefined): CarriedIds {
  return policy?.kind === 'replica' ? policy : { parentId: undefined, templateIds: undefined };
}

/** Compliance is still rolled up for a policy whose latest spec cannot be read. */
export function withStatusOf(object: JsonObject, lastGood: CachedPolicy): CachedPolicy {
  const { compliant } = parseReplicaStatus(object);
  return lastGood.kind === 'replica'
    ? { ...lastGood, compliant }
    : { ...lastGood, compliant, status: parseRootStatus(object) };
}

/** While the generation stands, the spec is neither parsed nor hashed again, and keeps its identity. */
export function cachePolicy(
  object: JsonObject,
  previous?: CachedPolicy,
  { withParts = false } = {},
): CachedPolicy {
  const metadata = metadataOf(object);
  const {
    namespace,
    name,
    uid,
    resourceVersion,
    generation,
    labels,
    annotations,
    finalizers,
    ownerReferences,
  } = metadata;
  const sameSpec = previous?.generation === generation ? previous : undefined;
  const terminating = metadata.deletionTimestamp !== undefined;
  const reported = parseReplicaStatus(object);
  const { compliant } = reported;
  const iv = annotations?.[ANNOTATIONS.encryptionIv];
  const attachments = (finalizers ?? ownerReferences) ? { finalizers, ownerReferences } : undefined;
  const base = { namespace, name, uid, resourceVersion, generation, terminating, compliant, iv, attachments };

  const rootLabel = labels?.[LABELS.rootPolicy];
  if (rootLabel === undefined) {
    return {
      kind: 'root',
      ...base,
      labels,
      annotations: annotations && without(annotations, ANNOTATIONS.lastApplied),
      spec: sameSpec?.kind === 'root' ? sameSpec.spec : parsePolicySpec(object),
      status: parseRootStatus(object),
    };
  }
  const receipt = parseReceipt(annotations?.[ANNOTATIONS.receipt]);
  const rolloutRequiredBy = annotations?.[ANNOTATIONS.rolloutRequiredBy];
  const renderedFrom = annotations?.[ANNOTATIONS.renderedFrom];
  const secretPositions = annotations?.[ANNOTATIONS.secretPositions];
  const windowNote = windowNoteOf(metadata);
  const known = sameSpec?.kind === 'replica' ? sameSpec : undefined;
  const specDigest = known?.specDigest ?? digestOfSpec(object.spec);
  const suspended = windowNote?.suspended;
  // A change between inform and enforce while the replica is suspended shows only in its note.
  const partDigests =
    !withParts || (known && jsonEqual(known.windowNote?.suspended, suspended))
      ? known?.partDigests
      : partDigestsOfReplica(object, suspended ? specDigest + encodeJson(suspended) : specDigest);
  const results = templateResultsOf(object, reported);
  return {
    kind: 'replica',
    ...base,
    ...(receipt && { receipt: judge(receipt, object, reported, suspended !== undefined) }),
    ...(rolloutRequiredBy && { rolloutRequiredBy }),
    ...(renderedFrom && { renderedFrom }),
    ...(secretPositions && { secretPositions }),
    ...(windowNote && { windowNote }),
    ...((known ? known.isLarge : isLargeSpec(object.spec)) && { isLarge: true }),
    rootLabel: rootLabel === name ? name : rootLabel,
    disabled: valueAt(object, 'spec', 'disabled') === true,
    templateProblem: templateProblemOf(results),
    isReported: reported.details?.length
      ? results.every(({ history }) => history.length > 0)
      : compliant !== undefined,
    specDigest,
    partDigests,
    metadataDigest: digestOfMetadata(labels, annotations),
    parentId: carriedParentId(annotations),
    templateIds: known ? known.templateIds : carriedTemplateIds(object),
  };
}
