import { objectAt, type Json, type JsonObject } from '../../api/json.js';
import { without } from '../../api/object.js';
import type { Policy } from '../../api/policy.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { announcesKey } from '../../encryption/rotation.js';
import { digestOf, digestOfSpec, type CachedPolicy } from '../../hub/cached-policy.js';
import type { RootContent } from '../../placement/plan.js';
import type { ClusterTarget } from '../../placement/targets.js';
import type { LookupQuery, LookupSource, ReadPart } from '../../templates/environment.js';
import { partKeyOf, valueOfPart } from '../../templates/resolvers/lookup.js';
import { queryKeyOf } from '../../templates/resolvers/query-key.js';
import { ivOf, templateErrorsOf } from '../content.js';

/**
 * Names the inputs of a render that drew random values or read the clock. Its replica records this, so that
 * whichever process meets the same inputs again keeps those values.
 */
export interface Origin {
  readonly inputs: string;
  /** Of the trigger-update value that a user last set. It is apart, as a key rotation overwrites that value. */
  readonly trigger: string;
}

const short = (value: Json): string => digestOf(value).slice(0, 16);

export interface Read {
  readonly query: LookupQuery;
  readonly part: ReadPart;
  readonly objects: readonly JsonObject[];
}

/** The same source, which adds each distinct read to `reads`. */
export function recordingReads(lookups: LookupSource, reads: Map<string, Read>): LookupSource {
  return {
    isNamespaced: (apiVersion, kind) => lookups.isNamespaced(apiVersion, kind),
    read: (asked, part) => {
      const objects = lookups.read(asked, part);
      reads.set(queryKeyOf(asked) + partKeyOf(part), { query: asked, part, objects });
      return objects;
    },
  };
}

/** A digest of a weak password could be guessed from the annotation, so a Secret counts by its version. */
function valuesOf({ query, part, objects }: Read): Json {
  return objects.map((object) => {
    const { uid, resourceVersion } = objectAt(object, 'metadata') ?? {};
    return query.kind === 'Secret'
      ? { uid, resourceVersion }
      : { value: valueOfPart(object, partKeyOf(part)) };
  });
}

interface RenderRecord {
  readonly content: RootContent;
  readonly target: ClusterTarget;
  readonly reads: ReadonlyMap<string, Read>;
  readonly replica: Policy;
}

/** `earlier` is the origin of the replica's last render, if that is known. */
export function originOf({ content, target, reads, replica }: RenderRecord, earlier?: Origin): Origin {
  const { labels = {}, annotations = {}, spec } = content.root;
  const { triggerUpdate, requireRollout } = ANNOTATIONS;
  const trigger = annotations[triggerUpdate] ?? '';
  return {
    inputs: short({
      cluster: replica.namespace,
      root: [labels, without(annotations, triggerUpdate, requireRollout), digestOfSpec(spec)],
      setMembers: content.setMembers,
      target: { ...target },
      reads: Object.fromEntries([...reads].map(([key, read]) => [key, valuesOf(read)])),
      failed: templateErrorsOf(replica).map(Boolean),
    }),
    trigger: announcesKey(trigger) ? (earlier?.trigger ?? short('')) : short(trigger),
  };
}

export function originKeyOf(origin: Origin | undefined): string | undefined {
  return origin && `${origin.inputs}.${origin.trigger}`;
}

function annotationOf(origin: Origin, specDigest: string, iv: string | undefined): string {
  return `${origin.inputs}.${origin.trigger}.${short([specDigest, iv ?? ''])}`;
}

/** The value of `rendered-from`. It ends in a digest of the spec as written, which shows any later edit. */
export function renderedFromOf(origin: Origin, replica: Policy): string {
  return annotationOf(origin, digestOfSpec(replica.spec), ivOf(replica));
}

/** What the replica records, if its spec is still the one that was written with that record. */
export function recordedOriginOf(replica: CachedPolicy | undefined): Origin | undefined {
  if (replica?.kind !== 'replica' || replica.renderedFrom === undefined) return undefined;
  const [inputs = '', trigger = ''] = replica.renderedFrom.split('.');
  const origin = { inputs, trigger };
  return replica.renderedFrom === annotationOf(origin, replica.specDigest, replica.iv) ? origin : undefined;
}
