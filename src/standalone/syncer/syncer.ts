import { keyOf, nameFromKey } from '../../api/object.js';
import { POLICIES, SECRETS } from '../../api/resources.js';
import { KEY_SECRET_NAME, LABELS } from '../../api/well-known.js';
import { keysOf, parseKeySecret, type KeySecret } from '../../encryption/key-secret.js';
import { MAX_RETRY_GAP_MS } from '../../hub/hub-context.js';
import { byName } from '../../kube/paths.js';
import { Controller, DONE, requeueAfter, type Outcome } from '../../runtime/controller.js';
import { EventRecorder } from '../../runtime/event-recorder.js';
import { InformerGroup } from '../../runtime/informer-group.js';
import type { Informer } from '../../runtime/informer.js';
import { MemberCache } from '../member/member-cache.js';
import { RECHECK_MS } from '../providers/provider.js';
import { hubAgrees, readMembership } from './hub-check.js';
import { Inventory, type TemplateRecord } from './inventory.js';
import { KEY_COPY, KeyCopy } from './key-copy.js';
import { providerFor, type NeededApi, type SyncerOptions } from './options.js';
import { prune } from './prune.js';
import { parseReplica, type Replica } from './replica.js';
import { reportToHub } from './report.js';
import { readerOf, Standings } from './standings.js';
import { passTemplate, type Pass } from './template-pass.js';

const CONCURRENCY = 4;
/** No replica has this name. Its pass reads the inventory, and all others wait for that. */
const START = '';

/**
 * Keeps one member as its replicas say, and reports on them. It shares no queue, cache or connection to a member
 * with another, so one that is slow delays only itself. It runs in the operator, or on the member as the agent.
 */
export class Syncer {
  readonly #options: SyncerOptions;
  readonly #informers: InformerGroup;
  readonly #replicas: Informer<Replica>;
  readonly #keys: Informer<KeySecret>;
  readonly #cache: MemberCache;
  readonly #inventory: Inventory;
  readonly #keyCopy: KeyCopy;
  readonly #standings = new Standings();
  readonly #events: EventRecorder;
  readonly #controller: Controller;
  readonly #unsubscribe: (() => void) | undefined;
  #started = false;

  constructor(options: SyncerOptions) {
    const { runtime, hub: client, cluster: namespace, member, onApis } = options;
    this.#options = options;
    this.#inventory = new Inventory(options);
    this.#events = new EventRecorder(runtime, client);
    this.#controller = new Controller(
      { ...runtime, log: runtime.log.child({ cluster: namespace }) },
      {
        name: 'syncer',
        concurrency: CONCURRENCY,
        maxBackoffMs: MAX_RETRY_GAP_MS,
        reconcile: (name, { signal }) =>
          name === START ? this.#start(signal) : this.#reconcile(name, signal),
      },
    );
    this.#cache = new MemberCache({
      runtime,
      client: member,
      onApis,
      onChange: (reader) => this.#onRead(reader),
    });
    this.#informers = new InformerGroup(runtime, () => false);
    const labelSelector = LABELS.rootPolicy;
    this.#replicas = this.#informers.add({
      client,
      resource: POLICIES,
      namespace,
      labelSelector,
      transform: parseReplica,
    });
    const fieldSelector = byName(KEY_SECRET_NAME);
    this.#keys = this.#informers.add({
      client,
      resource: SECRETS,
      namespace,
      fieldSelector,
      transform: parseKeySecret,
    });
    this.#keyCopy = new KeyCopy(options, this.#inventory, this.#keys);

    this.#replicas.store.subscribe(({ latest, before, after }) => {
      this.#controller.queue.add(latest.name);
      if (!after) this.#heedLastTerms(latest);
      if (before?.templates !== after?.templates) this.#queueDependants();
    });
    this.#keys.store.subscribe(() => {
      this.#standings.makeDue(() => true);
      this.#queueAll();
    });
    this.#unsubscribe = options.claims?.subscribe(() => {
      this.#standings.makeDue(({ readsClaims }) => readsClaims);
      this.#queueAll();
    });
    this.#controller.queue.add(START);
  }

  get apis(): readonly NeededApi[] {
    return this.#cache.apis;
  }

  get footprint(): number {
    return (
      this.#cache.footprint + this.#inventory.size + this.#standings.size + this.#controller.queue.footprint
    );
  }

  /** It leaves the member as it is. */
  async stop(): Promise<void> {
    this.#unsubscribe?.();
    await this.#controller.stop();
    await Promise.all([this.#informers.stop(), this.#cache.stop(), this.#events.stop()]);
  }

  async #start(signal: AbortSignal): Promise<Outcome> {
    const membership = await readMembership(this.#options, signal);
    if (!membership) throw new Error('the cluster has no namespace on the hub');
    await this.#inventory.load(membership, signal);
    await this.#informers.whenSynced(signal);
    this.#started = true;
    this.#queueAll();
    return DONE;
  }

  /** Someone who switches pruning off and deletes the policy in one breath means both. */
  #heedLastTerms({ name, templates }: Replica): void {
    for (const template of templates) {
      if (template.fault !== undefined) continue;
      const record = this.#inventory.get(template.id);
      const provider = providerFor(this.#options, template);
      if (record?.replica === name && provider?.prunes?.(template.definition) === false)
        this.#inventory.set({ ...record, owned: [] });
    }
  }

  #queueAll(): void {
    for (const name of this.#inventory.replicas()) this.#controller.queue.add(name);
    for (const { name } of this.#replicas.store.values()) this.#controller.queue.add(name);
  }

  #queueDependants(): void {
    for (const { name, templates } of this.#replicas.store.values()) {
      if (templates.some((template) => template.fault === undefined && template.dependencies.length > 0))
        this.#controller.queue.add(name);
    }
  }

  #onRead(reader: string): void {
    const { namespace: replica, name: template } = nameFromKey(reader);
    const standing = this.#standings.peek(replica, template);
    if (standing) standing.dueAt = 0;
    this.#controller.queue.add(replica);
  }

  async #reconcile(name: string, signal: AbortSignal): Promise<Outcome> {
    if (!this.#started) return DONE;
    if (name === KEY_COPY) return this.#reconcileKeyCopy(signal);
    try {
      return await this.#reconcileReplica(name, signal);
    } finally {
      if (this.#inventory.get(KEY_COPY)) this.#controller.queue.add(KEY_COPY);
    }
  }

  async #reconcileKeyCopy(signal: AbortSignal): Promise<Outcome> {
    const isSettled = await this.#keyCopy.withdrawIfUnused(
      () => this.#replicas.store.values(),
      (records) => this.#withdraw(records, KEY_COPY, undefined, signal),
      signal,
    );
    return isSettled ? DONE : requeueAfter(RECHECK_MS);
  }

  async #reconcileReplica(name: string, signal: AbortSignal): Promise<Outcome> {
    const replica = this.#replicas.store.get(keyOf({ namespace: this.#options.cluster, name }));
    for (const template of this.#standings.keepOnly(name, replica?.templates ?? []))
      this.#cache.release(readerOf(name, template));
    if (replica) return this.#sync(replica, signal);
    this.#cache.release(readerOf(name));
    return (await this.#withdraw(this.#inventory.of(name), name, undefined, signal))
      ? DONE
      : requeueAfter(RECHECK_MS);
  }

  /** One template's failure holds up neither the others nor their report. */
  async #sync(replica: Replica, signal: AbortSignal): Promise<Outcome> {
    const { name, templates } = replica;
    await this.#catchUpOnKey(replica, signal);
    const member = this.#cache.track(readerOf(name), signal);
    const pass = this.#passOver(replica, member, signal);
    const failures: unknown[] = [];
    const inForce = new Set<string>();
    for (const template of templates) {
      const standing = this.#standings.of(name, template.name);
      const summary = (): string =>
        JSON.stringify([
          standing.template === template,
          standing.basis,
          standing.inconclusive,
          standing.report?.compliance,
        ]);
      const before = summary();
      const isWithdrawn = await passTemplate(pass, template).catch((error: unknown) => {
        standing.settle(template, undefined, []);
        failures.push(error);
        return false;
      });
      if (!isWithdrawn && template.fault === undefined) inForce.add(template.id);
      if (summary() !== before) this.#queueDependants();
    }
    member.commit();

    await this.#inventory.save(name, signal);
    await reportToHub(pass, this.#replicas, this.#events);
    await this.#inventory.save(name, signal);
    // A template that cannot be read may be one of those that seem to have gone.
    const isReadable = templates.every(({ fault }) => fault === undefined);
    const withdrawn = isReadable ? this.#inventory.of(name).filter(({ id }) => !inForce.has(id)) : [];
    const isPruned = await this.#withdraw(withdrawn, name, replica, signal);
    if (failures.length > 0) throw new AggregateError(failures);

    const now = this.#options.runtime.clock.monotonic();
    const dueAt = Math.min(...templates.map((template) => this.#standings.of(name, template.name).dueAt));
    const afterMs = Math.min(dueAt - now, isPruned ? Infinity : RECHECK_MS);
    return afterMs === Infinity ? DONE : requeueAfter(Math.max(afterMs, 0));
  }

  /** After a rotation the replica can arrive ahead of its key, and that must not show as a violation. */
  async #catchUpOnKey({ namespace, name, templates }: Replica, signal: AbortSignal): Promise<void> {
    const hasNewCiphertext = templates.some(
      (template) =>
        template.fault === undefined &&
        template.isEncrypted &&
        this.#standings.peek(name, template.name)?.template !== template,
    );
    if (hasNewCiphertext) await this.#keys.refresh({ namespace, name: KEY_SECRET_NAME }, signal);
  }

  #passOver(replica: Replica, member: Pass['member'], signal: AbortSignal): Pass {
    const [secret] = this.#keys.store.values();
    const { store } = this.#replicas;
    return {
      options: this.#options,
      cache: this.#cache,
      inventory: this.#inventory,
      standings: this.#standings,
      get replicas() {
        return [...store.values()];
      },
      replica,
      keys: keysOf(secret),
      keyCopy: this.#keyCopy,
      member,
      signal,
    };
  }

  /** Resolves to whether these records, and all that they own, are gone. */
  async #withdraw(
    records: readonly TemplateRecord[],
    name: string,
    seen: Replica | undefined,
    signal: AbortSignal,
  ): Promise<boolean> {
    if (records.length === 0) return true;
    if (!(await hubAgrees(this.#options, this.#inventory, name, seen, signal))) return false;
    let allGone = true;
    for (const record of records) {
      // It follows nothing, so there is nothing to commit.
      if (await prune(record.owned, this.#cache.track(readerOf(name), signal))) {
        await this.#inventory.remove(record, signal);
        // Another policy may have been waiting for the name.
        this.#queueAll();
      } else {
        allGone = false;
      }
    }
    return allGone;
  }
}
