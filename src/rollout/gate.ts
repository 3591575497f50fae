import { encodeJson } from '../api/json-codec.js';
import { jsonEqual } from '../api/json.js';
import { keyOf, nameFromKey, without, type ObjectName } from '../api/object.js';
import { parsePolicy, rootNameOf, type Policy } from '../api/policy.js';
import { parseReplicaStatus } from '../api/replica-status.js';
import { POLICIES } from '../api/resources.js';
import { isStaged, type Rollout } from '../api/rollout.js';
import { formatTime } from '../api/time.js';
import { ANNOTATIONS } from '../api/well-known.js';
import type { KeyCache } from '../encryption/key-cache.js';
import { cachePolicy, type CachedPolicy } from '../hub/cached-policy.js';
import type { HubContext } from '../hub/hub-context.js';
import { parseReceipt, type Receipt } from '../hub/receipt.js';
import type { GateListener, Passage, Proposal, ReplicaGate, Wanted } from '../replicated-policy/gate.js';
import { contentDigestOf, marksFor, rekeyed, templateErrorOf, type Delivered, type Keys } from './content.js';
import { Governance } from './governance.js';
import { Offers, type Offer } from './offers.js';

interface Live extends Delivered {
  readonly cached: CachedPolicy;
}

function withReceipt(replica: Policy, receipt: Receipt | undefined): Policy {
  const annotations = without(replica.annotations ?? {}, ANNOTATIONS.receipt);
  if (receipt) annotations[ANNOTATIONS.receipt] = encodeJson(receipt);
  return { ...replica, annotations };
}

/** Lets a governed replica change, or go, only with its rollout's leave. A new key or history id needs none. */
export class RolloutGate implements ReplicaGate {
  readonly governance: Governance;
  readonly book = new Offers();
  listener: GateListener | undefined;
  readonly #hub: HubContext;
  readonly #keys: KeyCache;
  readonly #onNews: (root: ObjectName) => void;

  constructor(hub: HubContext, keys: KeyCache, onNews: (root: ObjectName) => void) {
    this.#hub = hub;
    this.#keys = keys;
    this.#onNews = onNews;
    this.governance = new Governance(hub);
  }

  listen(listener: GateListener): void {
    this.listener = listener;
  }

  noteChange(): void {
    this.governance.noteChange();
  }

  retract(key: string): void {
    this.book.offers.delete(key);
  }

  forget(key: string): void {
    this.book.offers.delete(key);
    this.book.grants.delete(key);
  }

  noteFailedBuild(wanted: Wanted): void {
    if (this.governance.of(wanted.content.root)) this.#offer(wanted, { state: 'unbuilt' });
  }

  async pass(proposal: Proposal, signal: AbortSignal): Promise<Passage | undefined> {
    const { key, cluster, content, replica, existing, differs } = proposal;
    const { root } = content;
    const rollout = differs ? await this.governance.confirmedOf(root, signal) : this.governance.of(root);
    // The rollout that has just come to light may be another shard's to run.
    const isOurs = this.#hub.cache.builds(root);
    if (!rollout || !isOurs) {
      this.forget(key);
      return isOurs ? proposal : undefined;
    }
    const keys = this.#keysOf(cluster);
    const digest = contentDigestOf(replica, keys);
    const delivered = (): void => {
      this.book.grants.delete(key);
      this.#offer(proposal, { state: 'delivered', digest });
    };
    if (!differs) {
      delivered();
      return proposal;
    }

    const live = existing && (await this.#read(existing, signal));
    const passage = (receipt: Receipt | undefined): Passage => ({
      replica: withReceipt(replica, receipt),
      existing: live?.cached,
      onWritten: delivered,
    });
    if (live && contentDigestOf(live.replica, keys) === digest) {
      delivered();
      return passage(live.receipt);
    }
    const keepsLastGood =
      rollout.spec.onTemplateError === 'KeepLastGood' && live && !templateErrorOf(live.replica);
    const error = keepsLastGood ? templateErrorOf(replica) : undefined;
    if (!error && !isStaged(rollout)) {
      delivered();
      return passage(undefined);
    }
    this.#offer(proposal, { state: error ? 'kept' : 'waiting', digest, error });
    const grant = this.book.grants.get(key);
    if (!error && grant?.digest === digest && this.#stands(grant.rollout, rollout, root)) {
      const at = formatTime(this.#hub.runtime.clock.now());
      return passage({
        rollout: rollout.uid,
        revision: grant.revision,
        at,
        after: marksFor(replica, live, keys),
      });
    }
    if (live)
      await this.#rewrite(live, await proposal.withIds(rekeyed(live.replica, keys), live.cached), signal);
    return undefined;
  }

  async mayRemove(replica: CachedPolicy, signal: AbortSignal): Promise<boolean> {
    const root = replica.kind === 'labelled' ? rootNameOf(replica.name) : undefined;
    const rollout = root && (await this.governance.confirmedOf(root, signal));
    if (root && !this.#hub.cache.builds(root)) return false;
    if (!root || rollout?.spec.maxRemovals === undefined || this.book.removals.has(keyOf(replica)))
      return true;
    this.#onNews(root);
    const live = replica.iv === undefined ? undefined : await this.#read(replica, signal);
    if (live) await this.#rewrite(live, rekeyed(live.replica, this.#keysOf(replica.namespace)), signal);
    return false;
  }

  /** A grant dies with a pause, even one that its controller has yet to act on. */
  #stands(grantedBy: string, { uid }: Rollout, root: ObjectName): boolean {
    return grantedBy === uid && this.governance.of(root)?.spec.paused !== true;
  }

  #offer(
    { key, cluster, content, target, exposedSecrets }: Wanted,
    outcome: Pick<Offer, 'state' | 'digest' | 'error'>,
  ): void {
    this.book.offers.set(key, { key, cluster, content, target, exposedSecrets, ...outcome });
    this.#onNews(content.root);
  }

  #keysOf(cluster: string): Keys {
    const secret = this.#keys.of(cluster);
    return secret ? [secret.key, secret.previousKey].map((key) => Buffer.from(key, 'base64')) : [];
  }

  /** The cache has only digests. A write that follows holds for this very version, so its marks are exact. */
  async #read(seen: CachedPolicy, signal: AbortSignal): Promise<Live | undefined> {
    const { cache, client } = this.#hub;
    const object = await client.get(POLICIES, nameFromKey(keyOf(seen)), { signal });
    if (!object) {
      cache.policies.recordDeletion(seen);
      return undefined;
    }
    const replica = parsePolicy(object);
    return {
      cached: cache.policies.record(object) ?? cachePolicy(object),
      replica,
      status: parseReplicaStatus(object),
      receipt: parseReceipt(replica.annotations?.[ANNOTATIONS.receipt]),
    };
  }

  async #rewrite({ cached, replica }: Live, wanted: Policy, signal: AbortSignal): Promise<void> {
    if (jsonEqual({ ...wanted }, { ...replica })) return;
    const { cache, client } = this.#hub;
    const { uid, resourceVersion, attachments } = cached;
    const { spec, ...metadata } = wanted;
    const object = { metadata: { ...metadata, ...attachments, uid, resourceVersion }, spec };
    cache.policies.record(await client.update(POLICIES, object, { signal }));
  }
}
