import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { z } from 'zod';
import { messageOf } from '../api/errors.js';
import { canonicalJson, objectAt, stringAt, type JsonObject } from '../api/json.js';
import { ordinalOf, parseWith, type ObjectName } from '../api/object.js';
import { LEASES } from '../api/resources.js';
import { formatMicroTime } from '../api/time.js';
import type { KubeClient } from '../kube/client.js';
import { hasStatus, isConflict } from '../kube/errors.js';
import { sleep } from './clock.js';
import type { Runtime } from './runtime.js';
import { isAborted, withChildAbort } from './signals.js';

export interface LeaseTimings {
  readonly durationMs: number;
  /** A leader that has not renewed for this long stops, well before anyone may take its place. */
  readonly renewDeadlineMs: number;
  readonly retryMs: number;
}

export const DEFAULT_LEASE_TIMINGS: LeaseTimings = {
  durationMs: 15_000,
  renewDeadlineMs: 10_000,
  retryMs: 2000,
};

/** Adds to the Lease that is about to be written over the one that was found. */
type Amend = (claim: JsonObject, found: JsonObject | undefined) => JsonObject;

const recordSchema = z.object({
  holderIdentity: z.string().default(''),
  leaseDurationSeconds: z.number().default(0),
  acquireTime: z.string().optional(),
  leaseTransitions: z.number().default(0),
});

function recordOf(lease: JsonObject | undefined): z.infer<typeof recordSchema> {
  return parseWith(recordSchema, objectAt(lease, 'spec') ?? {}, 'the Lease');
}

function ordinalOfLease(lease: JsonObject | undefined): bigint {
  return ordinalOf(stringAt(lease, 'metadata', 'resourceVersion'));
}

/**
 * Takes part in the election on one Lease, alongside Go programs. It never compares the Lease's times with its
 * own clock: a holder is taken for gone once its record has stood still for the record's own duration.
 */
export class LeaderElector {
  readonly identity = `${hostname()}_${randomUUID()}`;
  readonly #runtime: Runtime;
  readonly #client: KubeClient;
  readonly #name: ObjectName;
  readonly #timings: LeaseTimings;
  readonly #amend: Amend;
  #lease: JsonObject | undefined;
  #observed = { record: '', expiresAt: -Infinity };
  #leadsUntil = -Infinity;
  #lastFailure: string | undefined;

  constructor(
    runtime: Runtime,
    client: KubeClient,
    name: ObjectName,
    timings = DEFAULT_LEASE_TIMINGS,
    amend: Amend = (claim) => claim,
  ) {
    const { durationMs, renewDeadlineMs, retryMs } = timings;
    if (!(durationMs > renewDeadlineMs && renewDeadlineMs > 1.2 * retryMs)) {
      throw new RangeError('a lease must outlast its renew deadline, and that more than 1.2 retries');
    }
    this.#runtime = runtime;
    this.#client = client;
    this.#name = name;
    this.#timings = timings;
    this.#amend = amend;
  }

  /** As it was last read or written. */
  get lease(): JsonObject | undefined {
    return this.#lease;
  }

  /** Read from the clock, so it is false at once in a process that wakes from a long freeze. */
  get isLeader(): boolean {
    return this.#runtime.clock.monotonic() < this.#leadsUntil;
  }

  /** Resolves to true on becoming the leader, and to false if the signal aborts first. */
  async acquire(signal: AbortSignal): Promise<boolean> {
    const { clock } = this.#runtime;
    while (!signal.aborted) {
      if (await this.tryAcquire(signal)) return !isAborted(signal);
      // More often than a leader renews, so that a handover after a clean stop is quick.
      const untilExpiry = this.#observed.expiresAt - clock.monotonic();
      await sleep(
        clock,
        Math.min(this.#timings.retryMs / 4, untilExpiry > 0 ? untilExpiry : Infinity),
        signal,
      );
    }
    return false;
  }

  async tryAcquire(signal: AbortSignal): Promise<boolean> {
    await this.#attempt(signal, async (request) => {
      await this.#observe(request);
      if (this.#isVacant()) await this.#claim(request);
    });
    return this.isLeader;
  }

  /** Reads the Lease without trying to acquire it. Resolves to false if it could not be read. */
  look(signal: AbortSignal): Promise<boolean> {
    return this.#attempt(signal, (request) => this.#observe(request));
  }

  /** Resolves when the Lease could be taken, or the signal aborts. It writes nothing. */
  async awaitVacancy(signal: AbortSignal): Promise<void> {
    while (!signal.aborted && !((await this.look(signal)) && this.#isVacant()))
      await sleep(this.#runtime.clock, this.#timings.retryMs / 4, signal);
  }

  /** Renews the Lease. Resolves when leadership is lost, or the signal aborts. */
  async hold(parent: AbortSignal): Promise<void> {
    const { clock } = this.#runtime;
    while (this.isLeader && !parent.aborted) {
      await withChildAbort(parent, async (term) => {
        const deadline = clock.after(this.#leadsUntil - clock.monotonic(), () => term.abort());
        await sleep(clock, this.#timings.retryMs, term.signal);
        await this.#attempt(term.signal, (request) => this.#renew(request));
        deadline.cancel();
      });
    }
  }

  /** For when nothing writes any more. It lets a standby take over without waiting. */
  async release(): Promise<void> {
    this.#leadsUntil = -Infinity;
    if (recordOf(this.#lease).holderIdentity !== this.identity) return;
    await this.#attempt(new AbortController().signal, async (signal) => {
      const lease = await this.#client.get(LEASES, this.#name, { signal });
      if (recordOf(lease).holderIdentity !== this.identity) return;
      const spec = {
        ...objectAt(lease, 'spec'),
        holderIdentity: '',
        leaseDurationSeconds: 1,
        renewTime: formatMicroTime(this.#runtime.clock.now()),
      };
      this.#lease = await this.#client.update(LEASES, { ...lease, spec }, { signal });
    });
  }

  async #observe(signal: AbortSignal): Promise<void> {
    const { clock } = this.#runtime;
    const lease = await this.#client.get(LEASES, this.#name, { signal });
    const { holderIdentity, leaseDurationSeconds } = recordOf(lease);
    const record = canonicalJson(lease?.spec ?? null);
    // Deleting the Lease does not stop its holder, whose time therefore still has to run out.
    if (lease && record !== this.#observed.record) {
      const isHeld = holderIdentity !== '' && holderIdentity !== this.identity;
      const expiresAt = isHeld ? clock.monotonic() + leaseDurationSeconds * 1000 : -Infinity;
      // Nor does a restore of etcd, which may bring back a record from when the Lease was vacant.
      const wentBack = ordinalOfLease(lease) < ordinalOfLease(this.#lease);
      this.#observed = {
        record,
        expiresAt: wentBack ? Math.max(expiresAt, this.#observed.expiresAt) : expiresAt,
      };
    }
    this.#lease = lease;
  }

  #isVacant(): boolean {
    return this.#runtime.clock.monotonic() >= this.#observed.expiresAt;
  }

  async #renew(signal: AbortSignal): Promise<void> {
    try {
      if (this.isLeader) await this.#claim(signal);
    } catch (error) {
      if (!hasStatus(error, 404, 409)) throw error;
      this.#lease = await this.#client.get(LEASES, this.#name, { signal });
      if (this.#lease && recordOf(this.#lease).holderIdentity !== this.identity) this.#leadsUntil = -Infinity;
      else if (this.isLeader) await this.#claim(signal);
    }
  }

  /** Conditional on the version that was read. Its term counts from before the request. */
  async #claim(signal: AbortSignal): Promise<void> {
    const { clock } = this.#runtime;
    const [lease, askedAt, now] = [this.#lease, clock.monotonic(), formatMicroTime(clock.now())];
    const { holderIdentity, acquireTime, leaseTransitions } = recordOf(lease);
    const isRenewal = holderIdentity === this.identity;
    const spec = {
      holderIdentity: this.identity,
      leaseDurationSeconds: Math.ceil(this.#timings.durationMs / 1000),
      acquireTime: isRenewal ? acquireTime : now,
      renewTime: now,
      leaseTransitions: leaseTransitions + (lease && !isRenewal ? 1 : 0),
    };
    const claim = this.#amend({ ...(lease ?? { metadata: { ...this.#name } }), spec }, lease);
    this.#lease = await (lease
      ? this.#client.update(LEASES, claim, { signal })
      : this.#client.create(LEASES, claim, { signal }));
    this.#leadsUntil = askedAt + this.#timings.renewDeadlineMs;
  }

  /** Gives a step half the deadline, so that one hung request leaves time for another. True if it succeeded. */
  async #attempt(parent: AbortSignal, step: (signal: AbortSignal) => Promise<void>): Promise<boolean> {
    const { clock, log } = this.#runtime;
    if (parent.aborted) return false;
    return withChildAbort(parent, async (request) => {
      const timeout = clock.after(this.#timings.renewDeadlineMs / 2, () => request.abort());
      try {
        await step(request.signal);
        this.#lastFailure = undefined;
        return true;
      } catch (error) {
        const cause = messageOf(error);
        if (!parent.aborted && !isConflict(error) && cause !== this.#lastFailure)
          log.warn({ error: cause }, 'Cannot read or write the Lease');
        this.#lastFailure = cause;
        return false;
      } finally {
        timeout.cancel();
      }
    });
  }
}
