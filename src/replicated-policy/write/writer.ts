import { randomBytes } from 'node:crypto';
import { withEnforcement, withoutEnforcement } from '../../api/enforcement.js';
import { encodeJson } from '../../api/json-codec.js';
import { jsonEqual } from '../../api/json.js';
import { keyOf, without } from '../../api/object.js';
import type { Policy } from '../../api/policy.js';
import { recordOf, type RolloutRequirement } from '../../api/rollout-requirement.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { formatTime } from '../../api/time.js';
import { windowNoteOf, withWindowNote } from '../../api/window-note.js';
import { IV_BYTES, parseIv } from '../../encryption/cipher.js';
import type { ClusterKeys } from '../../encryption/cluster-keys.js';
import type { KeyCache } from '../../encryption/key-cache.js';
import { movedPositions, secretPositionsOf } from '../../encryption/redaction/secret-positions.js';
import { carriedIdsOf, sameDigests, type CachedPolicy } from '../../hub/cached-policy.js';
import { idsToKeep, withHistoryIds } from '../../hub/history-ids.js';
import type { HubContext } from '../../hub/hub-context.js';
import type { Receipt } from '../../hub/rollout-receipt.js';
import { recordOnRoot } from '../../hub/root-events.js';
import type { WindowEffect } from '../decide/windows.js';
import { digestsOf, ivOf, reencrypted, withIv, type Keys } from '../content.js';
import type { ReplicaRef } from '../gate-contract.js';
import type { ReplicaHistory } from '../history.js';
import type { LiveReplica } from '../live-replica.js';
import { recordedOriginOf, renderedFromOf } from '../render/origin.js';
import type { Render } from '../render/renderer.js';
import { SAVED_KEY, type SavedReplica } from '../saved-replica.js';
import { sendReplica, type RootRef } from './send.js';

/** A render under its cluster's present key and IV, and with its history ids. */
export interface ReplicaDraft extends Omit<Render, 'exposedSecrets'> {
  /** `undefined` for restored content whose Secret values in clear are not known. */
  readonly exposedSecrets: readonly string[] | undefined;
  readonly secretPositions: string | undefined;
}

/** Sets the annotations that are given, and removes those that are `undefined`. */
function annotated(replica: Policy, notes: Readonly<Record<string, string | undefined>>): Policy {
  const entries = Object.entries(notes);
  if (entries.every(([key, value]) => replica.annotations?.[key] === value)) return replica;
  const annotations = without(replica.annotations ?? {}, ...Object.keys(notes));
  for (const [key, value] of entries) if (value !== undefined) annotations[key] = value;
  return { ...replica, annotations };
}

/** The draft as the cluster's windows want it stored. */
export function underWindow(draft: ReplicaDraft, { isSuspended, firstAt }: WindowEffect): ReplicaDraft {
  if (!isSuspended && firstAt === undefined) return draft;
  const replica = isSuspended
    ? withoutEnforcement(draft.replica)
    : withWindowNote(draft.replica, { firstAt });
  return {
    ...draft,
    replica,
    secretPositions: movedPositions(draft.secretPositions, draft.replica.spec, replica.spec),
  };
}

/** Whether a write of the draft would alter nothing. */
export function isStoredAs(
  { replica, origin, secretPositions }: ReplicaDraft,
  requirement: RolloutRequirement | undefined,
  existing: CachedPolicy | undefined,
): boolean {
  if (existing?.kind !== 'replica') return false;
  return (
    sameDigests(digestsOf(replica), existing) &&
    existing.secretPositions === secretPositions &&
    jsonEqual(existing.windowNote?.suspended, windowNoteOf(replica)?.suspended) &&
    existing.rolloutRequiredBy === recordOf(requirement) &&
    existing.renderedFrom === (origin && renderedFromOf(origin, replica))
  );
}

interface Delivery {
  readonly root: RootRef;
  readonly draft: ReplicaDraft;
  /** The version to replace. */
  readonly existing: CachedPolicy | undefined;
  readonly receipt: Receipt | undefined;
  readonly requirement: RolloutRequirement | undefined;
}

interface Upkeep {
  readonly root: RootRef;
  readonly content: Policy;
  readonly live: LiveReplica;
  /** The cluster's present keys, from a caller that has opened the content with them already. */
  readonly keys?: Keys;
  readonly requirement: RolloutRequirement | undefined;
  readonly isSuspended: boolean;
}

export interface WriterOptions {
  readonly keys: KeyCache;
  readonly history?: ReplicaHistory;
  /** Only this project's syncer reads the marks, and a drop-in's replicas must stay as the Go propagator's are. */
  readonly marksSecrets: boolean;
}

/** The only writer of replicas. It gives any content its cluster's key, its history ids and its bookkeeping. */
export class ReplicaWriter {
  readonly #hub: HubContext;
  readonly #keyCache: KeyCache;
  readonly #keys: ClusterKeys;
  readonly #history: ReplicaHistory | undefined;
  readonly #marksSecrets: boolean;

  constructor(hub: HubContext, options: WriterOptions, keys: ClusterKeys) {
    this.#hub = hub;
    this.#keyCache = options.keys;
    this.#keys = keys;
    this.#history = options.history;
    this.#marksSecrets = options.marksSecrets;
  }

  /** Throws while the render needs a key and the cluster has none. */
  async draft(
    wanted: ReplicaRef,
    render: Render,
    existing: CachedPolicy | undefined,
    signal: AbortSignal,
  ): Promise<ReplicaDraft> {
    const { replica, key } = await this.#underClusterKey(wanted, render, existing?.iv, signal);
    // Without the database, a replica keeps the ids that still stand for the same thing.
    const ids =
      (await this.#history?.idsFor(replica, render.exposedSecrets)) ??
      idsToKeep(replica, carriedIdsOf(existing));
    const secretPositions = this.#marksSecrets
      ? secretPositionsOf(replica.spec, render.exposedSecrets)
      : undefined;
    return { ...render, replica: withHistoryIds(replica, ids), key, secretPositions };
  }

  /** Content whose secrets are not known keeps the ids that it had, since new ones would put it in the database. */
  async draftSaved(
    wanted: ReplicaRef,
    saved: SavedReplica,
    existing: CachedPolicy | undefined,
    signal: AbortSignal,
  ): Promise<ReplicaDraft> {
    const { exposedSecrets, origin, secretPositions, isEncrypted } = saved;
    const iv =
      isEncrypted && !parseIv(existing?.iv) ? randomBytes(IV_BYTES).toString('base64') : existing?.iv;
    const render = { replica: saved.replica, key: isEncrypted ? SAVED_KEY : undefined };
    const { replica, key } = await this.#underClusterKey(wanted, render, iv, signal);
    if (!exposedSecrets) this.#history?.forgetSecrets?.(wanted.key);
    const ids = exposedSecrets && (await this.#history?.idsFor(replica, exposedSecrets));
    return {
      replica: ids ? withHistoryIds(replica, ids) : replica,
      key,
      origin,
      exposedSecrets,
      secretPositions,
    };
  }

  /** Resolves to what the server stored. */
  async deliver(
    { root, draft, existing, receipt, requirement }: Delivery,
    signal: AbortSignal,
  ): Promise<CachedPolicy> {
    const { exposedSecrets, origin } = draft;
    const replica = annotated(draft.replica, {
      [ANNOTATIONS.receipt]: receipt && encodeJson(receipt),
      [ANNOTATIONS.secretPositions]: draft.secretPositions,
      [ANNOTATIONS.rolloutRequiredBy]: recordOf(requirement),
      [ANNOTATIONS.renderedFrom]: origin && renderedFromOf(origin, draft.replica),
    });
    const stored = await sendReplica(this.#hub, { root, replica, existing, exposedSecrets }, signal);
    const what = existing ? 'updated for' : 'propagated to';
    recordOnRoot(
      this.#hub.events,
      root,
      'Normal',
      `Policy ${keyOf(root)} was ${what} cluster ${replica.namespace}`,
    );
    return stored;
  }

  /** Keeps a held replica usable. Its inputs are gone, so it is re-encrypted as it stands. */
  async keep(
    { root, content, live, keys, requirement, isSuspended }: Upkeep,
    signal: AbortSignal,
  ): Promise<void> {
    const { cached: existing } = live;
    const current = reencrypted(withEnforcement(content), keys ?? this.#keyCache.keysOf(existing.namespace));
    // A spec from before this process may hold secrets that it does not know of, and so keeps the ids that it has.
    const exposedSecrets = this.#history?.secretsIn?.(existing);
    const ids = exposedSecrets && (await this.#history?.idsFor(current, exposedSecrets));
    const [identified, origin] = [ids ? withHistoryIds(current, ids) : current, recordedOriginOf(existing)];
    const resumedAt = windowNoteOf(content)?.suspended && formatTime(this.#hub.runtime.clock.now());
    const resumed = resumedAt ? withWindowNote(identified, { resumedAt }) : identified;
    const switched = isSuspended ? withoutEnforcement(identified) : resumed;
    const positions = content.annotations?.[ANNOTATIONS.secretPositions];
    const replica = annotated(switched, {
      [ANNOTATIONS.secretPositions]: movedPositions(positions, content.spec, switched.spec),
      [ANNOTATIONS.rolloutRequiredBy]: recordOf(requirement),
      [ANNOTATIONS.renderedFrom]: origin && renderedFromOf(origin, switched),
    });
    if (!jsonEqual({ ...replica }, { ...live.replica }))
      await sendReplica(this.#hub, { root, replica, existing, exposedSecrets }, signal);
  }

  async #underClusterKey(
    { cluster, content }: ReplicaRef,
    { replica, key: oldKey }: Pick<Render, 'replica' | 'key'>,
    existingIv: string | undefined,
    signal: AbortSignal,
  ): Promise<Pick<Render, 'replica' | 'key'>> {
    if (oldKey === undefined) return { replica: withIv(replica, existingIv), key: undefined };
    const iv = parseIv(existingIv) ? existingIv : ivOf(replica);
    const key = await this.#keys.obtain(cluster, content.root, signal);
    if (key === oldKey && iv === ivOf(replica)) return { replica, key };
    return {
      replica: reencrypted(replica, [Buffer.from(oldKey, 'base64')], Buffer.from(key, 'base64'), iv),
      key,
    };
  }
}
