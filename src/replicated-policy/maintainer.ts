import { randomBytes } from 'node:crypto';
import { keyOf } from '../api/object.js';
import { replicaKeyOf, type Policy } from '../api/policy.js';
import { LABELS } from '../api/well-known.js';
import { ClusterKeys, KeyUnavailableError } from '../encryption/cluster-keys.js';
import type { KeyCache } from '../encryption/key-cache.js';
import { sameDigests, type CachedPolicy, type Digests } from '../hub/cached-policy.js';
import { idsToKeep, withHistoryIds, type HistoryIds } from '../hub/history-ids.js';
import type { HubContext } from '../hub/hub-context.js';
import { recordOnRoot } from '../hub/root-events.js';
import type { PatchReport } from '../override/controller.js';
import type { Plans, RootContent } from '../placement/plan.js';
import { sameTarget, type Target } from '../placement/resolve.js';
import { truncateBytes } from '../runtime/event-recorder.js';
import { TimeSlicer } from '../runtime/time-slicer.js';
import type { TemplateOptions } from '../templates/environment.js';
import { TemplateResolvers, type Resolver } from '../templates/resolvers/template-resolvers.js';
import type { TokenRefreshConfig } from '../token/renewal.js';
import { draftBlueprint, type Blueprint } from './blueprint.js';
import { buildReplica, type Built } from './build.js';
import type { Passage, Proposal, ReplicaGate } from './gate.js';
import type { Turn } from './pacer.js';
import { digestsOf, reportWriteFailure, writeReplica } from './writer.js';

/** What the compliance history adds to replicas, and needs to know of them. */
export interface ReplicaHistory {
  /** `undefined` while there are none to be had. */
  idsFor(replica: Policy, exposedSecrets: readonly string[]): Promise<HistoryIds | undefined>;
  stored(replica: CachedPolicy, exposedSecrets: readonly string[]): void;
  /** The Secret values that may stand in the replica in clear, if that is known. */
  secretsIn?(replica: CachedPolicy): readonly string[] | undefined;
  /** Another shard writes the replica from now on, so its secrets are no longer known. */
  cede?(replicaKey: string): void;
  forget(replicaKey: string): void;
}

export interface MaintainerOptions {
  readonly history?: ReplicaHistory;
  readonly gate?: ReplicaGate;
  readonly onPatched?: (report: PatchReport) => void;
  readonly keys: KeyCache;
  readonly templates: TemplateOptions;
  readonly tokens?: TokenRefreshConfig;
}

interface Pass {
  readonly signal: AbortSignal;
  readonly turn: Turn;
}

/** The inputs of a replica's latest build. A change to a lookup or to the key discards it. */
interface Build {
  readonly content: RootContent;
  readonly target: Target;
  /** The key that it encrypted with: `null` if it asked for one and got none. */
  key?: string | null;
  /** What the server held once it was done. While that stands, there is nothing to render or write. */
  stored?: Digests;
  /** What a gate has yet to let through. Rendering it again could give other random values, and so another change. */
  held?: Built;
}

/** An Event's note is cut at a kilobyte, and a template error has its cause at the end. */
function keepingCause(message: string): string {
  if (Buffer.byteLength(message) <= 900) return message;
  const tail = Buffer.from(message)
    .subarray(-650)
    .toString()
    .replace(/^\ufffd+/, '');
  return `${truncateBytes(message, 250)}${tail}`;
}

/** Keeps wanted replicas equal to what their root, their lookups and their cluster's key make of them. */
export class Maintainer {
  readonly #hub: HubContext;
  readonly #plans: Plans;
  readonly #options: MaintainerOptions;
  readonly #requeue: (replicaKey: string) => void;
  readonly #resolvers: TemplateResolvers;
  readonly #keys: ClusterKeys;
  readonly #slicer = new TimeSlicer();
  readonly #builds = new Map<string, Build>();
  readonly #resubmitted = new Set<string>();
  readonly #blueprints = new WeakMap<RootContent, Blueprint>();

  constructor(
    hub: HubContext,
    plans: Plans,
    options: MaintainerOptions,
    requeue: (replicaKey: string) => void,
  ) {
    const { runtime, client, cache, metrics } = hub;
    this.#hub = hub;
    this.#plans = plans;
    this.#options = options;
    this.#requeue = requeue;
    this.#keys = new ClusterKeys(hub, options.keys, (cluster) => this.#onKeyChange(cluster));
    this.#resolvers = new TemplateResolvers({
      runtime,
      client,
      managedClusters: cache.clusters.store,
      tokens: options.tokens,
      onChange: (replicaKey) => {
        options.gate?.noteChange();
        this.#invalidate(replicaKey);
      },
    });
    metrics.countTemplateWatches = () => this.#resolvers.getWatchCount();
  }

  get footprint(): number {
    return this.#builds.size + this.#resolvers.footprint + this.#keys.footprint;
  }

  knows(replicaKey: string): boolean {
    return this.#builds.has(replicaKey);
  }

  /** Whether this is the replica as its latest build left it. */
  isAsBuilt(replicaKey: string, replica: CachedPolicy | undefined): boolean {
    return sameDigests(this.#builds.get(replicaKey)?.stored, replica);
  }

  /** Resolves to whether it had to write. */
  async maintain(content: RootContent, cluster: string, target: Target, pass: Pass): Promise<boolean> {
    const { root } = content;
    const { signal } = pass;
    const replicaKey = replicaKeyOf(root, cluster);
    const existing = this.#hub.cache.policies.store.get(replicaKey);
    const { gate } = this.#options;
    const known = this.#builds.get(replicaKey);
    const last = known?.content === content && sameTarget(known.target, target) ? known : undefined;
    const isResubmitted = this.#resubmitted.delete(replicaKey);
    if (sameDigests(last?.stored, existing) && !isResubmitted) return false;

    const wanted = { key: replicaKey, cluster, content, target };
    const build: Build = last?.held ? last : { content, target };
    let built: Built;
    try {
      this.#refuseToOverwriteRoot(root, existing);
      this.#builds.set(replicaKey, build);
      built = build.held ?? (await this.#build(build, cluster, existing?.iv, pass));
    } catch (error) {
      gate?.noteFailedBuild(wanted);
      throw error;
    }
    const { exposedSecrets } = built;
    const replica = withHistoryIds(built.replica, await this.#historyIdsOf(built, existing));
    // A render may have waited. If the plan has moved on meanwhile, this key is queued again.
    const plan = this.#plans.planOf(keyOf(root));
    if (plan?.content !== content || !sameTarget(plan.placement.targets.get(cluster), target)) return false;
    // The cluster may be unable to decrypt what a replaced or deleted key has encrypted.
    if (typeof build.key === 'string' && !this.#keys.isCurrent(cluster, build.key)) {
      this.#invalidate(replicaKey);
      return false;
    }

    const differs = !existing || !sameDigests(digestsOf(replica), existing);
    const proposal = { ...wanted, exposedSecrets, replica, existing, differs, withIds: this.#withIds };
    const passage: Passage | undefined = gate
      ? await this.#pass(gate, proposal, build, built, signal)
      : proposal;
    if (!passage) return false;
    const stored = differs
      ? await writeReplica(
          this.#hub,
          { root, replica: passage.replica, existing: passage.existing, exposedSecrets },
          signal,
        )
      : existing;
    if (this.#builds.get(replicaKey) === build) passage.onWritten?.();
    build.held = undefined;
    if (stored.kind === 'labelled')
      build.stored = { specDigest: stored.specDigest, metadataDigest: stored.metadataDigest };
    this.#options.history?.stored(stored, exposedSecrets);
    return differs;
  }

  /** Has the key's next pass go as far as the gate. */
  resubmit(replicaKey: string): void {
    this.#resubmitted.add(replicaKey);
  }

  /** For a replica that is no longer wanted. */
  forget(replicaKey: string): void {
    this.#resubmitted.delete(replicaKey);
    this.#options.gate?.forget(replicaKey);
    this.#builds.delete(replicaKey);
    this.#resolvers.removeReplicatedPolicy(replicaKey);
    this.#options.history?.forget(replicaKey);
  }

  /** For a replica that another shard builds. */
  cede(replicaKey: string): void {
    this.#options.history?.cede?.(replicaKey);
  }

  /** Discards builds, so that each replica's next pass makes a new one. Returns the keys to queue. */
  discard(replicaKeys: readonly string[] | 'all'): readonly string[] {
    const keys = replicaKeys === 'all' ? [...this.#builds.keys()] : replicaKeys;
    for (const key of keys) this.#builds.delete(key);
    return keys;
  }

  async stop(): Promise<void> {
    this.#keys.stop();
    await this.#resolvers.waitForShutdown();
  }

  async #pass(
    gate: ReplicaGate,
    proposal: Proposal,
    build: Build,
    built: Built,
    signal: AbortSignal,
  ): Promise<Passage | undefined> {
    const passage = await gate.pass(proposal, signal);
    // An input changed while the gate was asking the hub, so what it took in is out of date already.
    if (this.#builds.get(proposal.key) !== build) gate.retract(proposal.key);
    if (!passage) build.held = built;
    return passage;
  }

  /** A spec from before this process may hold secrets that it does not know of, and so keeps the ids that it has. */
  readonly #withIds = async (held: Policy, existing: CachedPolicy): Promise<Policy> => {
    const { history } = this.#options;
    const secrets = history?.secretsIn?.(existing);
    const ids = secrets && (await history?.idsFor(held, secrets));
    return ids ? withHistoryIds(held, ids) : held;
  };

  /** A target need not have a ManagedCluster, and then someone's root may have the replica's name. */
  #refuseToOverwriteRoot(root: RootContent['root'], existing: CachedPolicy | undefined): void {
    const other = existing && this.#hub.cache.root(keyOf(existing));
    if (!other || other.labels?.[LABELS.clusterName] === other.namespace) return;
    const cause = `the root policy ${keyOf(other)} has the replica's name`;
    reportWriteFailure(this.#hub, root, other.namespace, cause);
    throw new Error(cause);
  }

  /** Throws where nothing may be written for now. */
  async #build(
    build: Build,
    cluster: string,
    iv: string | undefined,
    { signal, turn }: Pass,
  ): Promise<Built> {
    const { events, runtime } = this.#hub;
    const { content, target } = build;
    const replicaKey = replicaKeyOf(content.root, cluster);
    const blueprint = this.#blueprintOf(content);
    const used: { resolver?: Resolver } = {};
    let result;
    try {
      result = await buildReplica(
        blueprint,
        { ...target, cluster, iv },
        {
          resolver: async () =>
            (used.resolver = await this.#resolvers.getResolver(replicaKey, blueprint.account)),
          key: () => this.#keyFor(build, cluster, signal),
          now: () => runtime.clock.now(),
          randomBytes,
          schedule: (run) => this.#slicer.run(run),
          onCost: turn.charge,
        },
      );
    } finally {
      turn.end(true);
      if (used.resolver?.kind === 'ready') used.resolver.lookups.commit();
      else if (!used.resolver) this.#resolvers.removeReplicatedPolicy(replicaKey);
    }

    for (const failure of result.failures) {
      recordOnRoot(
        events,
        content.root,
        'Warning',
        `Failed to resolve templates for cluster ${cluster}: ${keepingCause(failure)}`,
      );
    }
    if (result.kind === 'deferred') throw new Error(result.reason);
    if (result.patchFailures)
      this.#options.onPatched?.({ content, cluster, target, failures: result.patchFailures });
    if (result.exposedSecrets.length > 0) {
      const note = `Policy ${keyOf(content.root)} puts Secret data in its replicas unencrypted. Use fromSecret, or pass the value to protect.`;
      recordOnRoot(events, content.root, 'Warning', note, 'UnencryptedSecretData');
    }
    return result;
  }

  /** Without the database, a replica keeps the ids that still stand for the same thing. */
  async #historyIdsOf(
    { replica, exposedSecrets }: Built,
    existing: CachedPolicy | undefined,
  ): Promise<HistoryIds> {
    const carried =
      existing?.kind === 'labelled' ? existing : { parentId: undefined, templateIds: undefined };
    return (await this.#options.history?.idsFor(replica, exposedSecrets)) ?? idsToKeep(replica, carried);
  }

  async #keyFor(build: Build, cluster: string, signal: AbortSignal): Promise<Uint8Array> {
    try {
      await this.#keys.ensure(cluster, signal);
      build.key = this.#keys.current(cluster);
      return Buffer.from(build.key, 'base64');
    } catch (error) {
      build.key = null;
      if (error instanceof KeyUnavailableError && error.cause && !signal.aborted)
        this.#hub.metrics.countFailure(build.content.root);
      throw error;
    }
  }

  #blueprintOf(content: RootContent): Blueprint {
    let blueprint = this.#blueprints.get(content);
    if (!blueprint) {
      blueprint = draftBlueprint(content.root, content.setMembers, this.#options.templates);
      this.#blueprints.set(content, blueprint);
    }
    return blueprint;
  }

  #onKeyChange(cluster: string): void {
    for (const { content } of this.#plans.all()) {
      const replicaKey = replicaKeyOf(content.root, cluster);
      const key = this.#builds.get(replicaKey)?.key;
      if (key === null || (key !== undefined && !this.#keys.isCurrent(cluster, key)))
        this.#invalidate(replicaKey);
    }
  }

  #invalidate(replicaKey: string): void {
    this.#options.gate?.retract(replicaKey);
    this.#builds.delete(replicaKey);
    this.#requeue(replicaKey);
  }
}
