import { keyOf, nameFromKey, ordinalOf } from '../../api/object.js';
import { rootNameOf } from '../../api/policy.js';
import { POLICIES } from '../../api/resources.js';
import { LABELS } from '../../api/well-known.js';
import type { SeenReplica } from '../../hub/confirmation.js';
import { MAX_RETRY_GAP_MS } from '../../hub/hub-context.js';
import { InformerGroup } from '../../runtime/cache/informer-group.js';
import {
  Controller,
  DONE,
  requeueAfter,
  type Outcome,
  type ReconcileContext,
} from '../../runtime/controller.js';
import { EventRecorder } from '../../runtime/event-recorder.js';
import { Priority } from '../../runtime/work-queue.js';
import { MemberCache } from '../member-cache/member-cache.js';
import { RECHECK_MS } from '../providers/provider.js';
import { Checkpoint } from './checkpoint.js';
import type { SyncerContext } from './context.js';
import { CostlyEvaluationQueue } from './costly-evaluation-queue.js';
import { Inventory } from './inventory.js';
import { KEY_COPY, KeyCopy } from './key-copy.js';
import { KeyWatch } from './key-watch.js';
import { SyncerMetrics } from './metrics.js';
import type { NeededApi, SyncerOptions } from './options.js';
import type { SyncerPass } from './pass.js';
import { PlanPublisher, PLANS } from './plans/publisher.js';
import { PRUNER, Pruner } from './pruning/pruner.js';
import { Withdrawals } from './pruning/withdrawals.js';
import { namesOf, parseReplica, REPLICA_INDEXES, type Replica, type ReplicaIndex } from './replica.js';
import { catchUpOnKey, passTemplates } from './replica-pass.js';
import { reportToHub } from './report.js';
import { StaleVerdicts } from './stale-verdicts.js';
import type { Turn } from './start-turns.js';
import { readerOf, TemplateStates, type TemplateState } from './template-states.js';

const CONCURRENCY = 4;
/** No replica has this name. Its first pass reads the inventory, and all others wait for that. */
const HUB = '';

/**
 * Keeps one member as its replicas say, and reports on them. It shares no queue, cache or connection to a member
 * with another, so one that is slow delays only itself. It runs in the operator, or on the member as the agent.
 */
export class Syncer {
  readonly #context: SyncerContext;
  readonly #informers: InformerGroup;
  readonly #keyWatch: KeyWatch;
  readonly #keyCopy: KeyCopy;
  readonly #pruner: Pruner;
  readonly #withdrawals: Withdrawals;
  readonly #plans: PlanPublisher;
  readonly #events: EventRecorder;
  readonly #controller: Controller;
  readonly #costlyEvaluations = new CostlyEvaluationQueue(CONCURRENCY);
  readonly #abort = new AbortController();
  readonly #staleVerdicts: StaleVerdicts;
  /** The replicas that were there at the start, until each has had a pass. */
  readonly #unvisited = new Set<string>();
  /** The replicas that were Compliant at the start, until the hub has a verdict of this syncer on each template. */
  readonly #unconfirmed = new Set<string>();
  #turn: Turn | undefined;
  #started = false;

  constructor(given: SyncerOptions) {
    const runtime = { ...given.runtime, log: given.runtime.log.child({ cluster: given.cluster }) };
    const options = { ...given, runtime };
    const { hub: client, cluster: namespace, member, onApis } = options;
    this.#events = new EventRecorder(runtime, client);
    this.#controller = new Controller(runtime, {
      name: 'syncer',
      concurrency: CONCURRENCY,
      maxBackoffMs: MAX_RETRY_GAP_MS,
      tenantOf: (name) => rootNameOf(name)?.namespace ?? '',
      reconcile: (name, context) => this.#reconcile(name, context),
    });
    this.#informers = new InformerGroup(runtime, () => false);
    this.#keyWatch = new KeyWatch(options);
    const metrics = new SyncerMetrics(options);
    this.#context = {
      options,
      replicas: this.#informers.add({
        client,
        namespace,
        resource: POLICIES,
        labelSelector: LABELS.rootPolicy,
        transform: parseReplica,
        indexes: REPLICA_INDEXES,
      }),
      keys: this.#keyWatch.informer,
      cache: new MemberCache({
        runtime,
        client: member,
        onApis: () => {
          if (this.#hasVisitedAll) onApis?.();
        },
        onChange: (reader) => this.#onRead(reader),
        onWrite: (verb, succeeded) => metrics.countWrite(verb, succeeded),
      }),
      inventory: new Inventory(options),
      checkpoint: new Checkpoint(options, this.#events, () => this.#onHubReset()),
      templateStates: new TemplateStates(),
      metrics,
    };
    this.#keyCopy = new KeyCopy(this.#context);
    this.#pruner = new Pruner(this.#context, (key, delayMs) => this.#queue(key, delayMs));
    this.#withdrawals = new Withdrawals(this.#context, this.#pruner);
    this.#plans = new PlanPublisher(this.#context, (key) => this.#queue(key));
    this.#staleVerdicts = new StaleVerdicts(this.#context);
    this.#subscribe();
    this.#queue(HUB);
  }

  /** `undefined` until each replica has had a pass, since a part of them would take the place of the stored ones. */
  get apis(): readonly NeededApi[] | undefined {
    return this.#hasVisitedAll ? this.#context.cache.apis : undefined;
  }

  get #hasVisitedAll(): boolean {
    return this.#started && this.#unvisited.size === 0;
  }

  get footprint(): number {
    const { cache, inventory, templateStates } = this.#context;
    return (
      cache.footprint +
      inventory.size +
      templateStates.size +
      this.#plans.size +
      this.#controller.queue.footprint
    );
  }

  /** Whether the hub may still show a Compliant from before this syncer started. */
  get hasUnconfirmed(): boolean {
    const { options, replicas } = this.#context;
    const isCompliant = (name: string): boolean =>
      replicas.store.get(keyOf({ namespace: options.cluster, name }))?.status.compliant === 'Compliant';
    return !this.#started || [...this.#unconfirmed].some(isCompliant);
  }

  /** Whether this syncer has judged the replica, and the caller has seen all that it wrote about it. */
  isConfirmed(seen: SeenReplica): boolean {
    if (!this.#started || this.#unconfirmed.has(seen.name)) return false;
    const latest = this.#context.replicas.store.get(keyOf(seen));
    return ordinalOf(seen.resourceVersion) >= ordinalOf(latest?.resourceVersion);
  }

  /** It leaves the member as it is. */
  async stop(): Promise<void> {
    this.#abort.abort();
    this.#context.metrics.stop();
    await Promise.all([this.#controller.stop(), this.#staleVerdicts.stop()]);
    await Promise.all([
      this.#informers.stop(),
      this.#keyWatch.stop(),
      this.#context.cache.stop(),
      this.#events.stop(),
    ]);
  }

  #subscribe(): void {
    const { options, replicas, keys, checkpoint } = this.#context;
    replicas.store.subscribe(({ latest, before, after }) => {
      this.#queue(latest.name);
      if (before?.templates === after?.templates) return;
      if (after) checkpoint.noteNewTemplates();
      if (after) this.#keyWatch.startIfUsedBy(after);
      this.#withdrawals.notePruneBehavior(latest);
      this.#queueDependants([before, after].flatMap((replica) => (replica ? namesOf(replica) : [])));
      this.#pruner.wake();
    });
    replicas.addRawEventHandler({
      onEvent: () => undefined,
      onList: () => {
        this.#pruner.postpone();
        if (this.#started) this.#queue(HUB);
      },
    });
    keys.store.subscribe(() => this.#evaluateAgain(() => true));
    const unsubscribe = options.claims?.subscribe(() =>
      this.#evaluateAgain(({ readsClaims }) => readsClaims),
    );
    this.#abort.signal.addEventListener('abort', () => unsubscribe?.());
  }

  #queue(key: string, delayMs?: number): void {
    this.#staleVerdicts.lookSoon();
    this.#controller.queue.add(key, Priority.change, delayMs);
  }

  #queueAll(): void {
    for (const name of this.#context.inventory.replicas()) this.#queue(name);
    for (const { name } of this.#context.replicas.store.values()) this.#queue(name);
  }

  #queueBy(index: ReplicaIndex, value: string): void {
    for (const { name } of this.#context.replicas.store.by(index, value)) this.#queue(name);
  }

  #queueDependants(names: readonly string[]): void {
    for (const name of new Set(names)) this.#queueBy('dependency', name);
  }

  #evaluateAgain(applies: (templateState: TemplateState) => boolean): void {
    this.#context.templateStates.makeDue(applies);
    this.#queueAll();
  }

  #onRead(reader: string): void {
    const { namespace: replica, name: template } = nameFromKey(reader);
    const templateState = this.#context.templateStates.peek(replica, template);
    if (templateState) templateState.dueAt = 0;
    this.#queue(replica);
  }

  /** Templates may prune again once they have been evaluated as the hub has them now. */
  #onHubReset(): void {
    const { replicas, keys } = this.#context;
    for (const informer of [replicas, keys]) informer.relist(() => this.#evaluateAgain(() => true));
  }

  async #reconcile(name: string, context: ReconcileContext): Promise<Outcome> {
    const { signal } = context;
    this.#staleVerdicts.lookSoon();
    if (name === HUB) return this.#checkHub(signal);
    const { options, replicas, cache, inventory, templateStates } = this.#context;
    const replica = replicas.store.get(keyOf({ namespace: options.cluster, name }));
    for (const template of templateStates.keepOnly(name, replica?.templates ?? []))
      cache.release(readerOf(name, template));
    if (!this.#started) return DONE;
    if (name === PLANS) return this.#plans.reconcile(signal);
    if (name === KEY_COPY)
      return (await this.#keyCopy.withdrawIfUnused(signal)) ? DONE : requeueAfter(RECHECK_MS);
    try {
      if (name === PRUNER) return await this.#pruner.reconcile(signal);
      const waitMs = await (replica ? this.#sync(replica, context) : this.#withdraw(name, signal));
      return waitMs === Infinity ? DONE : requeueAfter(Math.max(waitMs, 0));
    } finally {
      if (name !== PRUNER) this.#plans.note(name);
      if (inventory.get(KEY_COPY)) this.#queue(KEY_COPY);
      // A replica that has gone, or whose pass failed early, is not waited for.
      if (this.#unvisited.delete(name)) this.#advanceStart();
    }
  }

  #advanceStart(): void {
    if (!this.#hasVisitedAll) return;
    this.#turn?.end();
    this.#context.options.onApis?.();
  }

  /** Runs at the start, and after each later list of the replicas, which is how a restore first shows. */
  async #checkHub(signal: AbortSignal): Promise<Outcome> {
    const { options, replicas, inventory, checkpoint } = this.#context;
    if (this.#started) {
      await checkpoint.verify(signal);
      return DONE;
    }
    if (options.takeTurn)
      this.#turn ??= await this.#staleVerdicts.standDuring(options.takeTurn(this.#abort.signal));
    await inventory.load(signal);
    await checkpoint.load(inventory.stamps(), signal);
    await this.#informers.whenSynced(signal);
    await this.#keyWatch.whenSynced(signal);
    for (const replica of replicas.store.values()) {
      this.#withdrawals.notePruneBehavior(replica);
      this.#unvisited.add(replica.name);
      if (replica.status.compliant === 'Compliant') this.#unconfirmed.add(replica.name);
    }
    this.#started = true;
    this.#pruner.postpone();
    this.#pruner.wake();
    this.#queueAll();
    this.#advanceStart();
    return DONE;
  }

  /** For a replica that has gone. Resolves to the time until its next pass. */
  async #withdraw(name: string, signal: AbortSignal): Promise<number> {
    this.#context.cache.release(readerOf(name));
    this.#unconfirmed.delete(name);
    const waitMs = this.#keepOnly(name, new Set());
    await this.#context.inventory.save(name, signal);
    return waitMs;
  }

  #keepOnly(name: string, inForce: ReadonlySet<string>): number {
    // Another policy may have been waiting for a name that this frees.
    for (const { id, withdrawnAt } of this.#context.inventory.of(name))
      if (withdrawnAt === undefined && !inForce.has(id)) this.#queueBy('templateId', id);
    return this.#withdrawals.keepOnly(name, inForce);
  }

  /**
   * Neither one template's failure nor an inventory that cannot be written holds up the report. Resolves to the
   * time until the next pass.
   */
  async #sync(replica: Replica, { signal, freeWorker }: ReconcileContext): Promise<number> {
    const { options, cache, inventory, templateStates } = this.#context;
    const { name, templates } = replica;
    await catchUpOnKey(this.#context, replica, signal);
    const member = cache.track(readerOf(name), signal);
    const pass: SyncerPass = {
      ...this.#context,
      replica,
      keyCopy: this.#keyCopy,
      pruner: this.#pruner,
      member,
      costlyEvaluations: this.#costlyEvaluations,
      freeWorker,
      signal,
    };
    const { inForce, failures } = await passTemplates(pass, (template) => {
      this.#queueDependants([name, template]);
      this.#pruner.wake();
    });
    member.commit();
    if (this.#unvisited.delete(name)) this.#advanceStart();

    // A template that cannot be read may be one of those that seem to have gone.
    if (templates.some(({ errorMessage }) => errorMessage !== undefined))
      for (const { id } of inventory.of(name)) inForce.add(id);
    const untilForgottenMs = this.#keepOnly(name, inForce);
    const isSaved = await inventory.save(name, signal).then(
      () => true,
      (error: unknown) => void failures.push(error),
    );
    await reportToHub(pass, this.#events);
    if (templateStates.hasReportsOn(replica)) this.#unconfirmed.delete(name);
    if (isSaved) await inventory.save(name, signal);

    const dueAt = Math.min(...templates.map((template) => templateStates.of(name, template.name).nextAt));
    const waitMs = Math.min(dueAt - options.runtime.clock.monotonic(), untilForgottenMs);
    if (failures.length === 0) return waitMs;
    throw new AggregateError(failures);
  }
}
