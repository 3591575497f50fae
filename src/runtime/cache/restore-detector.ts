import type { ObjectVersion } from '../../api/object.js';
import type { KubeClient } from '../../kube/client.js';
import { ApiError } from '../../kube/errors.js';
import type { Clock } from '../clock.js';
import { deferred } from '../deferred.js';
import { unlessAborted } from '../signals.js';
import { MIN_RESTORE_MS } from './reflector.js';
import { findRestoreEvidence, isNewer, type CachedVersion, type VersionSource } from './restore-evidence.js';

/** A few are kept, as the very last may be of an object that was also created after the backup. */
const KEPT_DELETIONS = 3;

interface Check {
  readonly startedAt: number;
  readonly done: Promise<void>;
}

/**
 * Finds out whether the server's etcd was restored to a time before something that the caches hold. Neither
 * watches nor revisions show that for certain: a watch can die silently, and a revision can be bumped or catch up.
 * So it asks for the newest object in any cache, which every such restore takes back.
 */
export class RestoreDetector {
  readonly #client: KubeClient;
  readonly #clock: Clock;
  readonly #sources: VersionSource[] = [];
  readonly #restored = deferred<string>();
  /** `undefined` once it has left its cache, until the next check looks for another. */
  #newest: CachedVersion | undefined;
  #highestVersion = '';
  #deletions: { readonly deleted: CachedVersion; readonly after: string }[] = [];
  #running: Check | undefined;
  #confirmedAt = -Infinity;
  #interruptions = 0;
  #isRestored = false;

  /** The client's requests must not wait for `confirm`. */
  constructor(client: KubeClient, clock: Clock) {
    this.#client = client;
    this.#clock = clock;
  }

  /** Resolves to the evidence. From then on `confirm` always rejects, and the caches must be replaced. */
  get restored(): Promise<string> {
    return this.#restored.promise;
  }

  get isRestored(): boolean {
    return this.#isRestored;
  }

  /** All sources must be stored in one etcd, so that their versions can be compared. */
  follow(source: VersionSource): void {
    this.#sources.push(source);
    source.store.subscribe(({ before, after }) => {
      if (after && !isNewer(this.#highestVersion, after.resourceVersion)) {
        this.#highestVersion = after.resourceVersion;
        this.#newest = { source, object: after };
      } else if (before === this.#newest?.object || (after && this.#overtakesNewest(after))) {
        this.#newest = undefined;
      }
    });
  }

  noteDeletion(deleted: CachedVersion): void {
    this.#deletions = [{ deleted, after: this.#highestVersion }, ...this.#deletions].slice(0, KEPT_DELETIONS);
  }

  /** For when a connection has broken. No earlier check serves after this. */
  expire(): void {
    this.#interruptions++;
    this.#confirmedAt = -Infinity;
    this.#running = undefined;
  }

  /**
   * To be awaited before each request whose answer may enter a cache, or that was decided on from one. It resolves
   * if the server had the caches' history so recently that no restore fits in between, and otherwise rejects.
   */
  async confirm(signal: AbortSignal | undefined): Promise<void> {
    const now = this.#clock.monotonic();
    const age = now - this.#confirmedAt;
    // The next check starts early, so that a steady flow of requests never waits.
    if (age >= MIN_RESTORE_MS / 2 && !this.#isRestored) {
      if (!this.#running || now - this.#running.startedAt >= MIN_RESTORE_MS) this.#running = this.#start(now);
      const { done } = this.#running;
      if (age >= MIN_RESTORE_MS) await (signal ? unlessAborted(done, signal) : done);
    }
    if (this.#isRestored) throw new Error('the hub was restored, and this request comes from before that');
  }

  #overtakesNewest({ resourceVersion }: ObjectVersion): boolean {
    return this.#newest !== undefined && isNewer(resourceVersion, this.#newest.object.resourceVersion);
  }

  #start(startedAt: number): Check {
    const done = this.#check(startedAt).finally(() => {
      if (this.#running?.done === done) this.#running = undefined;
    });
    // Those who wait are told of a failure. If nobody does, the next request starts another check.
    done.catch(() => undefined);
    return { startedAt, done };
  }

  async #check(startedAt: number): Promise<void> {
    const interruptions = this.#interruptions;
    const newest = (this.#newest ??= this.#newestCached(1)[0]);
    const finding = await findRestoreEvidence(this.#client, {
      newest,
      listNewest: (count) => this.#newestCached(count),
      deletions: this.#deletions
        .filter(({ after }) => !isNewer(newest?.object.resourceVersion ?? '', after))
        .map(({ deleted }) => deleted),
    });
    if (finding.kind === 'restored') {
      this.#isRestored = true;
      this.#restored.resolve(finding.evidence);
      return;
    }
    if (finding.kind === 'outdated') {
      for (const { source, current } of finding.objects) source.record(current);
      throw new ApiError(409, 'Conflict', 'the cache was out of date when this request was decided on');
    }
    if (interruptions === this.#interruptions) this.#confirmedAt = Math.max(this.#confirmedAt, startedAt);
  }

  /** Newest first. */
  #newestCached(count: number): CachedVersion[] {
    const found: CachedVersion[] = [];
    for (const source of this.#sources) {
      for (const object of source.store.values()) {
        if (!isNewer(object.resourceVersion, found[count - 1]?.object.resourceVersion ?? '')) continue;
        const place = found.findIndex((other) =>
          isNewer(object.resourceVersion, other.object.resourceVersion),
        );
        found.splice(place < 0 ? found.length : place, 0, { source, object });
        found.splice(count);
      }
    }
    return found;
  }
}
