import { randomBytes } from 'node:crypto';
import { hostname } from 'node:os';
import { LRUCache } from 'lru-cache';
import { messageOf } from '../api/errors.js';
import type { JsonObject } from '../api/json.js';
import type { ObjectName } from '../api/object.js';
import { EVENTS, type Resource } from '../api/resources.js';
import { formatMicroTime } from '../api/time.js';
import type { KubeClient } from '../kube/client.js';
import { isRefused, unlessNotFound } from '../kube/errors.js';
import { sleep } from './clock.js';
import type { Runtime } from './runtime.js';
import { TokenBucket } from './token-bucket.js';

const BURST = 25;
const REFILL_MS = 60_000;
/** By size, since with `max` a cache allocates all its room at once, and each member has a recorder. */
const REMEMBERED = { maxSize: 4096, sizeCalculation: () => 1 };
/** As in client-go, an Event that has not recurred for this long ends its series. */
const SERIES_MS = 360_000;
const SWEEP_MS = 60_000;
const MAX_QUEUED = 1000;
const MAX_NOTE_BYTES = 1024;
const FLUSH_MS = 1000;
/** The gap between Normal Events under backpressure. */
const GIVE_WAY_MS = 200;

export interface RecordedEvent {
  readonly resource: Resource;
  readonly regarding: ObjectName & { readonly uid: string };
  readonly controller: string;
  readonly type: 'Normal' | 'Warning';
  readonly reason: string;
  readonly note: string;
}

interface Series {
  readonly event: RecordedEvent;
  readonly name: string;
  readonly firstAt: number;
  lastAt: number;
  count: number;
  stored: boolean;
}

/** Cuts at a character boundary, and marks the cut. */
export function truncateBytes(text: string, maxBytes: number): string {
  if (Buffer.byteLength(text) <= maxBytes) return text;
  return `${text.slice(0, new TextEncoder().encodeInto(text, new Uint8Array(maxBytes - 3)).read)}...`;
}

/**
 * Writes Events in the background, one at a time. Recording never blocks or fails, so Events are no audit
 * trail: identical ones fold into a series, each object has a budget per type, and overflow is dropped.
 */
export class EventRecorder {
  /** While this holds, Normal Events only trickle, and leave the API server to the work that they tell of. */
  isBackpressured: () => boolean = () => false;
  readonly #runtime: Runtime;
  readonly #client: KubeClient;
  readonly #budgets = new LRUCache<string, TokenBucket>(REMEMBERED);
  readonly #series = new LRUCache<string, Series>(REMEMBERED);
  readonly #queues = { Normal: new Set<Series>(), Warning: new Set<Series>() };
  readonly #abort = new AbortController();
  #sending: Promise<void> | undefined;
  #refusalLogged = false;
  #sweptAt = -Infinity;

  constructor(runtime: Runtime, client: KubeClient) {
    this.#runtime = runtime;
    this.#client = client;
  }

  get footprint(): number {
    return this.#budgets.size + this.#series.size;
  }

  record(given: RecordedEvent): void {
    this.#sweep();
    const { clock } = this.#runtime;
    const { regarding, type, reason } = given;
    if (
      this.#queues[type].size >= MAX_QUEUED ||
      !this.#budget(`${regarding.uid}/${type}`).tryTake(clock.monotonic())
    )
      return;

    const note = truncateBytes(given.note, MAX_NOTE_BYTES);
    const identity = [regarding.uid, type, reason, note].join('/');
    let series = this.#series.get(identity);
    if (!series) {
      const { namespace, name, uid } = regarding;
      const event = { ...given, regarding: { namespace, name, uid }, note };
      const eventName = `${name.slice(0, 230).replace(/[.-]+$/, '')}.${randomBytes(8).toString('hex')}`;
      series = { event, name: eventName, firstAt: clock.now(), lastAt: 0, count: 0, stored: false };
      this.#series.set(identity, series);
    }
    series.count++;
    series.lastAt = clock.now();
    this.#queues[type].add(series);
    this.#sending ??= this.#drain();
  }

  /** Gives what is queued a moment to be written. */
  async stop(): Promise<void> {
    this.isBackpressured = () => false;
    const timer = this.#runtime.clock.after(FLUSH_MS, () => this.#abort.abort());
    await this.#sending;
    timer.cancel();
    this.#abort.abort();
  }

  /** Most objects never get another Event, and would otherwise be remembered until the caches are full. */
  #sweep(): void {
    const { clock } = this.#runtime;
    const now = clock.monotonic();
    if (now - this.#sweptAt < SWEEP_MS) return;
    this.#sweptAt = now;
    for (const [key, budget] of [...this.#budgets]) if (budget.isFull(now)) this.#budgets.delete(key);
    for (const [key, { lastAt }] of [...this.#series])
      if (clock.now() - lastAt >= SERIES_MS) this.#series.delete(key);
  }

  #budget(key: string): TokenBucket {
    let budget = this.#budgets.get(key);
    if (!budget) this.#budgets.set(key, (budget = new TokenBucket(BURST, REFILL_MS)));
    return budget;
  }

  async #drain(): Promise<void> {
    const { Normal: normal, Warning: warnings } = this.#queues;
    for (;;) {
      const [series] = warnings.size > 0 ? warnings : normal;
      if (!series) break;
      this.#queues[series.event.type].delete(series);
      await this.#write(series).catch((error: unknown) => this.#report(error));
      if (warnings.size === 0 && this.isBackpressured())
        await sleep(this.#runtime.clock, GIVE_WAY_MS, this.#abort.signal);
    }
    this.#sending = undefined;
  }

  async #write(series: Series): Promise<void> {
    const { signal } = this.#abort;
    signal.throwIfAborted();
    const { resource, regarding, controller, type, reason, note } = series.event;
    const metadata = { namespace: regarding.namespace || 'default', name: series.name };
    const repeats: JsonObject | undefined =
      series.count > 1
        ? { count: series.count, lastObservedTime: formatMicroTime(series.lastAt) }
        : undefined;
    if (
      series.stored &&
      (await unlessNotFound(this.#client.patch(EVENTS, metadata, { series: repeats }, { signal })))
    )
      return;
    const event = {
      metadata,
      regarding: { apiVersion: resource.apiVersion, kind: resource.kind, ...regarding },
      eventTime: formatMicroTime(series.firstAt),
      reportingController: controller,
      reportingInstance: `${controller}-${hostname()}`.slice(0, 128),
      action: reason,
      series: repeats,
      type,
      reason,
      note,
    };
    series.stored = true;
    await this.#client.create(EVENTS, event, { signal });
  }

  #report(error: unknown): void {
    const notable = isRefused(error) && !this.#refusalLogged;
    this.#refusalLogged ||= notable;
    this.#runtime.log[notable ? 'warn' : 'debug']({ error: messageOf(error) }, 'Cannot write an Event');
  }
}
