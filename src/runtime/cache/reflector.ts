import { asError, messageOf } from '../../api/errors.js';
import { stringAt } from '../../api/json.js';
import { ordinalOf } from '../../api/object.js';
import { qualifiedName, type Resource } from '../../api/resources.js';
import type { KubeClient, ListOptions, Page } from '../../kube/client.js';
import { ApiError, ConnectionError, hasStatus, isNotFound } from '../../kube/errors.js';
import { selectionPath, type ObjectSelection } from '../../kube/paths.js';
import { readEvents, type WatchEvent } from '../../kube/watch-stream.js';
import { sleep } from '../clock.js';
import { ReconnectBackoff } from '../reconnect-backoff.js';
import type { Runtime } from '../runtime.js';
import { withChildAbort } from '../signals.js';

const WATCH_SECONDS = { least: 300, most: 600 };
/**
 * For a server that sends no bookmarks. It then ends a quiet watch before that counts as silent, which shows that
 * the connection works and keeps it for the next.
 */
const QUIET_WATCH_SECONDS = { least: 70, most: 85 };
/** How long after the server should have ended a watch we end it ourselves. */
const WATCH_GRACE_MS = 30_000;
/** Servers usually send a bookmark each minute. A watch that is silent for longer is reopened. */
const SILENCE_MS = 90_000;
const HEALTHY_WATCH_MS = 1000;
const POLL_MS = 30_000;
/** Restoring etcd takes longer than this, since every API server must stop and start again. */
export const MIN_RESTORE_MS = 2000;

export interface ReflectorOptions extends ObjectSelection {
  readonly client: KubeClient;
  readonly resource: Resource;
  readonly metadataOnly?: boolean;
  readonly pageSize?: number;
  /** A resource that is not served counts as empty, and is looked for again from time to time. */
  readonly optional?: boolean;
  /** Lists from time to time and on `wake`, and never watches. */
  readonly poll?: boolean;
  readonly maxBackoffMs?: number;
  /** Called with each failure, and with `undefined` whenever the cache is following the server again. */
  readonly onHealth?: (failure: Error | undefined) => void;
  /** Called when a watch has ended in any way but by its timeout. */
  readonly onInterrupted?: () => void;
}

/** A time during which the server's changes do not arrive. Both are monotonic times. */
export interface Gap {
  /** When they were last known to. For a watch that fell silent, that is well before it was noticed. */
  readonly since: number;
  readonly noticedAt: number;
}

interface ReflectorSink {
  /** Takes a whole snapshot and resolves to its version. If the pages break off, it must keep what it had. */
  replace(pages: AsyncIterable<Page> | Iterable<Page>): Promise<string>;
  apply(event: WatchEvent): void;
}

/** Lists and watches for as long as it runs, and assumes that any watch can fail without a sound. */
export class Reflector {
  readonly #runtime: Runtime;
  readonly #options: ReflectorOptions;
  readonly #sink: ReflectorSink;
  readonly #backoff: ReconnectBackoff;
  /** Where to resume. Without it, the next round lists. */
  #resourceVersion: string | undefined;
  /** When the last watch broke or fell silent, until the next is open. */
  #interruptedAt: number | undefined;
  #wasUnreachable = false;
  /** A watch has fallen silent, and no bookmark has come since. */
  #lacksBookmarks = false;
  #pause: AbortController | undefined;
  #woken = false;
  #round: AbortController | undefined;
  #lastFailure: string | undefined;
  #gap: Gap | undefined;

  constructor(runtime: Runtime, options: ReflectorOptions, sink: ReflectorSink) {
    this.#runtime = runtime;
    this.#options = options;
    this.#sink = sink;
    this.#backoff = new ReconnectBackoff(options.maxBackoffMs);
  }

  /** There is one from a failure or the end of a watch until the server is followed again. */
  get gap(): Gap | undefined {
    return this.#gap;
  }

  /** Resolves once the signal has aborted and nothing is left open. */
  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      const resuming = this.#resourceVersion !== undefined;
      this.#woken = false;
      await withChildAbort(signal, async (round) => {
        this.#round = round;
        try {
          await this.#follow(round.signal);
        } catch (error) {
          if (!round.signal.aborted) await this.#recover(error, resuming, round.signal);
        }
        if (round.signal.aborted) this.#resourceVersion = undefined;
        this.#round = undefined;
      });
    }
  }

  /** Breaks off whatever is under way, and begins again with a list. */
  relist(): void {
    if (this.#round) this.#round.abort();
    else this.#resourceVersion = undefined;
  }

  /** Cuts short the wait for the next attempt. */
  wake(): void {
    this.#woken = true;
    this.#pause?.abort();
  }

  async #recover(error: unknown, wasResuming: boolean, signal: AbortSignal): Promise<void> {
    if (error instanceof ConnectionError) this.#wasUnreachable = true;
    // A resumed watch would only meet the same refusal, or the same unusable event, again.
    if (!(error instanceof ConnectionError || hasStatus(error, 429))) this.#resourceVersion = undefined;
    // Expiry is routine, unless the version came from a list a moment ago.
    if (!wasResuming || !hasStatus(error, 410)) await this.#backOff(asError(error), signal);
  }

  async #follow(signal: AbortSignal): Promise<void> {
    if (this.#resourceVersion !== undefined && !(await this.#mayResume(this.#resourceVersion, signal)))
      this.#resourceVersion = undefined;
    this.#resourceVersion ??= await this.#list(signal);
    if (this.#resourceVersion !== undefined && !this.#options.poll)
      return this.#watch(this.#resourceVersion, signal);
    this.#resourceVersion = undefined;
    this.#reportHealthy();
    await this.#wait(POLL_MS, signal);
  }

  /**
   * A server whose etcd was restored accepts a watch from a version that it has yet to reach, and reports nothing
   * until then. Its revision may also have caught up, so after an outage only a list is safe.
   */
  async #mayResume(resourceVersion: string, signal: AbortSignal): Promise<boolean> {
    if (this.#interruptedAt === undefined) return true;
    const { clock, log } = this.#runtime;
    if (this.#wasUnreachable && clock.monotonic() - this.#interruptedAt >= MIN_RESTORE_MS) return false;
    const revision = await this.#readRevision(signal);
    if (ordinalOf(revision) >= ordinalOf(resourceVersion)) return true;
    log.warn(
      { resource: qualifiedName(this.#options.resource), resourceVersion, revision },
      "The server's revision went back, as after a restore; listing again",
    );
    return false;
  }

  /** A label selector would make the server search for a match. A field selector may be what RBAC allows. */
  async #readRevision(signal: AbortSignal): Promise<string | undefined> {
    const { client, resource, namespace, fieldSelector } = this.#options;
    const path = selectionPath(resource, { namespace, fieldSelector }, { limit: '1' });
    return stringAt(await client.request({ method: 'GET', path, signal }), 'metadata', 'resourceVersion');
  }

  /** Resolves to `undefined` for an optional resource that is not served. */
  async #list(signal: AbortSignal): Promise<string | undefined> {
    const { client, resource, optional } = this.#options;
    try {
      return await this.#sink.replace(client.pages(resource, this.#selection(signal)));
    } catch (error) {
      if (!optional || !isNotFound(error)) throw error;
      await this.#sink.replace([]);
      return undefined;
    }
  }

  /** Resolves when the watch has ended in a way that allows the next to start at once. */
  async #watch(resourceVersion: string, parent: AbortSignal): Promise<void> {
    const { clock } = this.#runtime;
    const { client, resource } = this.#options;
    const { least, most } = this.#lacksBookmarks ? QUIET_WATCH_SECONDS : WATCH_SECONDS;
    const timeoutSeconds = Math.floor(least + Math.random() * (most - least));
    const startedAt = clock.monotonic();
    const gapBefore = this.#gap;
    let heardAt: number | undefined;
    const wasHealthy = (): boolean =>
      heardAt !== undefined || clock.monotonic() - startedAt >= HEALTHY_WATCH_MS;

    await withChildAbort(parent, async (watch) => {
      const check = (): void => {
        const deadline = Math.min(
          (heardAt ?? startedAt) + SILENCE_MS,
          startedAt + timeoutSeconds * 1000 + WATCH_GRACE_MS,
        );
        if (clock.monotonic() < deadline) {
          watchdog = clock.after(deadline - clock.monotonic(), check);
        } else {
          this.#lacksBookmarks = true;
          watch.abort();
        }
      };
      let watchdog = clock.after(SILENCE_MS, check);
      let opened = false;
      let timedOut = false;
      try {
        const stream = await client.watch(resource, {
          ...this.#selection(watch.signal),
          resourceVersion,
          timeoutSeconds,
        });
        opened = true;
        this.#interruptedAt = undefined;
        this.#wasUnreachable = false;
        this.#reportHealthy();
        await readEvents(stream, (event) => {
          heardAt = clock.monotonic();
          if (event.type === 'BOOKMARK') this.#lacksBookmarks = false;
          this.#sink.apply(event);
          this.#resourceVersion =
            stringAt(event.object, 'metadata', 'resourceVersion') ?? this.#resourceVersion;
        });
        timedOut = Math.abs(clock.monotonic() - startedAt - timeoutSeconds * 1000) < MIN_RESTORE_MS;
      } catch (error) {
        if (hasStatus(error, 410) && wasHealthy()) this.#resourceVersion = undefined;
        else if (!opened && watch.signal.aborted) throw new ConnectionError('the watch did not open');
        else if (!opened || !(error instanceof ConnectionError) || !wasHealthy()) throw error;
      } finally {
        watchdog.cancel();
        // A watch that closed at once has not ended the gap before it.
        if (!wasHealthy()) this.#gap = gapBefore;
        this.#noteGap(watch.signal.aborted && !parent.aborted ? (heardAt ?? startedAt) : undefined);
        if (!timedOut && !parent.aborted) {
          this.#interruptedAt ??= opened ? clock.monotonic() : startedAt;
          this.#options.onInterrupted?.();
        }
      }
    });
    if (!wasHealthy()) throw new ConnectionError('the watch closed at once');
  }

  #selection(signal: AbortSignal): ListOptions {
    const { namespace, labelSelector, fieldSelector, metadataOnly, pageSize } = this.#options;
    return { namespace, labelSelector, fieldSelector, metadataOnly, pageSize, signal };
  }

  #noteGap(since?: number): void {
    const noticedAt = this.#runtime.clock.monotonic();
    this.#gap ??= { since: since ?? noticedAt, noticedAt };
  }

  #reportHealthy(): void {
    this.#gap = undefined;
    this.#lastFailure = undefined;
    this.#options.onHealth?.(undefined);
  }

  async #backOff(failure: Error, signal: AbortSignal): Promise<void> {
    const { clock, log, metrics, outages } = this.#runtime;
    const resource = qualifiedName(this.#options.resource);
    metrics.watchFailures.inc({ resource });
    this.#noteGap();
    this.#options.onHealth?.(failure);
    if (signal.aborted) return;
    const error = messageOf(failure);
    log[error === this.#lastFailure ? 'debug' : 'warn'](
      { resource, error },
      'Cannot follow a resource; trying again',
    );
    this.#lastFailure = error;

    const serverMayBeDown = !(failure instanceof ApiError) || failure.status >= 500;
    const stopListening = serverMayBeDown
      ? outages?.onRecovery(() => {
          this.#backoff.reset();
          this.wake();
        })
      : undefined;
    await this.#wait(this.#backoff.next(clock.monotonic()), signal);
    stopListening?.();
  }

  async #wait(delayMs: number, signal: AbortSignal): Promise<void> {
    if (this.#woken) return;
    await withChildAbort(signal, (pause) =>
      sleep(this.#runtime.clock, delayMs, (this.#pause = pause).signal),
    );
    this.#pause = undefined;
  }
}
