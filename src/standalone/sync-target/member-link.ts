import { messageOf } from '../../api/errors.js';
import type { SeenReplica } from '../../hub/confirmation.js';
import { sleep } from '../../runtime/clock.js';
import type { Logger } from '../../runtime/logger.js';
import { isAborted, sharedAbortController } from '../../runtime/signals.js';
import { Tasks } from '../../runtime/tasks.js';
import { TimeLimiter } from '../../runtime/timeouts.js';
import type { SyncerOptions } from '../syncer/options.js';
import type { TakeTurn } from '../syncer/start-turns.js';
import { Syncer } from '../syncer/syncer.js';
import { askForAdmittedId } from './agent-admission.js';
import { isAdmitted, isTakenByOther } from './duplicates.js';
import { formatIdentity, readIdentity, UNREAD, type Identity } from './identity.js';
import { MemberClaims } from './member-claims.js';
import { MAX_APIS, type Claim, type Observation, type ProbeReport } from './observation.js';
import { probe, PROBE_TIMEOUT_MS } from './probe.js';
import { readFacts, type Reading } from './read-facts.js';

const SECOND_CHANCE_MS = 500;
const RETRY_MS = 5000;
const FACTS_TIMEOUT_MS = 15_000;
/** While all is well, only one probe in this many checks the rights, reads the facts and is reported. */
const PROBES_PER_FACTS = 3;
/** Probes begin on this many ticks in a period. Many in a row take far less CPU than each on waking alone. */
const TICKS_PER_PERIOD = 10;

interface MemberLinkOptions extends Omit<SyncerOptions, 'onApis' | 'claims'> {
  readonly periodMs: () => number;
  /** As for `readFacts`. It does not apply to the first reading after an outage. */
  readonly maxReuses?: () => number;
  /** Awaited before the first probe. */
  readonly takeProbeTurn?: TakeTurn;
  /** Told when `observation` may have changed, but not of each new `heardAt`. */
  readonly onChange: () => void;
  /** The id of the member that may get the cluster's policies. Without it, as in an agent, the hub is asked. */
  readonly admittedId?: () => string;
  /** Awaited after each probe. Unless the member is ready, no syncer runs meanwhile. A failure is logged. */
  readonly afterProbe?: (report: ProbeReport, signal: AbortSignal) => Promise<void>;
}

/** Probes one member in a loop of its own, and runs a syncer for as long as the member is ready and admitted. */
export class MemberLink {
  readonly #options: MemberLinkOptions;
  readonly #abort = sharedAbortController();
  readonly #log: Logger;
  readonly #tasks: Tasks;
  readonly #limiter: TimeLimiter;
  readonly #claims = new MemberClaims();
  #syncer: Syncer | undefined;
  #report: ProbeReport | undefined;
  #reading: Reading | undefined;
  /** The member may have been upgraded while it was not ready. */
  #wasDownSinceReading = false;
  #identity = UNREAD;
  #heardAt: number | undefined;
  #readyProbes = 0;
  /** Ends the pause after the current probe. It is replaced only once it has been used. */
  #wake = new AbortController();
  #isNameTaken = false;

  constructor(options: MemberLinkOptions) {
    this.#options = options;
    this.#log = options.runtime.log.child({ cluster: options.cluster });
    this.#tasks = new Tasks(this.#log);
    this.#limiter = new TimeLimiter(options.runtime.clock, this.#abort.signal);
    this.#tasks.add(this.#run(this.#abort.signal));
  }

  /** `undefined` until the first probe has ended. */
  get observation(): Observation | undefined {
    const apis = this.#syncer?.apis
      ?.filter(({ apiVersion, kind }) => apiVersion.length + kind.length <= 317)
      .slice(0, MAX_APIS);
    return this.#report && { ...this.#report, facts: this.#reading?.facts, apis, heardAt: this.#heardAt };
  }

  get identity(): Identity {
    return this.#identity;
  }

  /** Whether the hub has another cluster under this name. */
  get isNameTaken(): boolean {
    return this.#isNameTaken;
  }

  /** Whether the member is ready, and only its admission keeps the syncer from running. */
  get awaitsAdmission(): boolean {
    return this.#report?.state === 'Ready' && !this.#syncer;
  }

  get footprint(): number {
    return 1 + (this.#syncer?.footprint ?? 0);
  }

  get hasUnconfirmed(): boolean {
    return this.#syncer?.hasUnconfirmed ?? false;
  }

  isConfirmed(replica: SeenReplica): boolean {
    return this.#syncer?.isConfirmed(replica) ?? false;
  }

  /** Takes the claims that the hub adds to the member's, or `undefined` if they are not known. */
  setKeptClaims(claims: readonly Claim[] | undefined): void {
    this.#claims.setKept(claims);
  }

  /** Probes now, or once the probe that is under way has ended. */
  wake(): void {
    this.#wake.abort();
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    this.wake();
    await Promise.all([this.#stopSyncer(), this.#tasks.settled()]);
  }

  async #run(signal: AbortSignal): Promise<void> {
    const { runtime, takeProbeTurn } = this.#options;
    // It rejects only when the link is stopped.
    const turn = await takeProbeTurn?.(signal).catch(() => undefined);
    while (!signal.aborted) {
      if (this.#wake.signal.aborted) this.#wake = new AbortController();
      await this.#beat(signal).catch((error: unknown) => {
        if (!isAborted(signal))
          this.#log.warn({ error: messageOf(error) }, 'A heartbeat failed, and will be retried');
      });
      turn?.end();
      await sleep(runtime.clock, this.#pauseMs(), this.#wake.signal);
    }
  }

  /** It ends on the last tick within the period, so no probe is late. */
  #pauseMs(): number {
    const { runtime, periodMs } = this.#options;
    if (!this.#syncer) return Math.min(periodMs(), RETRY_MS);
    const period = periodMs();
    return period - (runtime.clock.monotonic() % (period / TICKS_PER_PERIOD));
  }

  async #beat(signal: AbortSignal): Promise<void> {
    const { runtime, member, onChange, afterProbe } = this.#options;
    const { clock } = runtime;
    const isDue = this.#readyProbes % PROBES_PER_FACTS === 0;
    const isRoutine = !isDue && this.#syncer !== undefined && this.#reading !== undefined;
    let report = await probe(member, this.#limiter, { checksRights: !isRoutine });
    // One lost request is no reason to drop every cache.
    if (report.state !== 'Ready' && this.#syncer) {
      await sleep(clock, SECOND_CHANCE_MS, signal);
      report = await probe(member, this.#limiter);
    }
    signal.throwIfAborted();
    if (report.state !== 'Unreachable') this.#heardAt = clock.now();
    if (report.state === 'Ready') {
      this.#readyProbes++;
      const id = isDue || !this.#syncer ? await this.#syncIfAdmitted(signal) : undefined;
      // Templates that read claims wait for the first facts.
      if (isDue || !this.#reading) await this.#refreshFacts(id, signal);
    } else {
      this.#readyProbes = 0;
      this.#wasDownSinceReading = true;
      // The syncer's requests may hang too, and its verdicts cannot be withdrawn until they have ended.
      if (this.#syncer) await Promise.all([this.#stopSyncer(), member.disconnect()]);
    }
    signal.throwIfAborted();
    if (report.state !== this.#report?.state)
      this.#log[report.state === 'Ready' ? 'info' : 'warn']({ state: report.state }, report.message);
    this.#report = report;
    if (!isRoutine || report.state !== 'Ready') onChange();
    await afterProbe?.(report, signal);
  }

  /** Resolves to the member's id, if it has just given one. */
  async #syncIfAdmitted(signal: AbortSignal): Promise<string | undefined> {
    const read = await this.#readIdentity(signal);
    // An id that is known stands until the member gives another.
    const isNews = read !== undefined && (read.kind === 'known' || this.#identity.kind !== 'known');
    await this.#syncAs(isNews ? read : this.#identity, signal);
    return read?.kind === 'known' ? read.id : undefined;
  }

  async #syncAs(identity: Identity, signal: AbortSignal): Promise<void> {
    const { hub, cluster, onChange } = this.#options;
    const isSame = formatIdentity(identity) === formatIdentity(this.#identity);
    if (isSame && this.#syncer) return;
    // Another cluster answers at this address, so all that was read from the earlier one is void.
    if (!isSame && this.#identity.kind === 'known') {
      this.#reading = undefined;
      await this.#stopSyncer();
    }
    const admittedId =
      this.#options.admittedId?.() ??
      (await this.#limiter.run(PROBE_TIMEOUT_MS, (limited) =>
        askForAdmittedId(hub, cluster, identity, limited),
      ));
    signal.throwIfAborted();
    this.#identity = identity;
    this.#isNameTaken = isTakenByOther(admittedId, identity);
    if (isAdmitted(admittedId, identity))
      this.#syncer ??= new Syncer({ ...this.#options, claims: this.#claims, onApis: onChange });
    else await this.#stopSyncer();
  }

  async #readIdentity(signal: AbortSignal): Promise<Identity | undefined> {
    const { member } = this.#options;
    try {
      return await this.#limiter.run(PROBE_TIMEOUT_MS, (limited) =>
        readIdentity(member, { signal: limited }),
      );
    } catch (error) {
      signal.throwIfAborted();
      this.#log.warn({ error: messageOf(error) }, "Cannot read the member's id");
      return undefined;
    }
  }

  async #refreshFacts(id: string | undefined, signal: AbortSignal): Promise<void> {
    const { member } = this.#options;
    const maxReuses = this.#wasDownSinceReading ? 0 : this.#options.maxReuses?.();
    try {
      this.#reading = await this.#limiter.run(FACTS_TIMEOUT_MS, (limited) =>
        readFacts(member, limited, { id, earlier: this.#reading, maxReuses }),
      );
      this.#wasDownSinceReading = false;
      this.#claims.setReported(this.#reading.facts);
    } catch (error) {
      if (!signal.aborted)
        this.#log.warn({ error: messageOf(error) }, "Cannot read the member's nodes and claims");
    }
  }

  async #stopSyncer(): Promise<void> {
    const syncer = this.#syncer;
    this.#syncer = undefined;
    await syncer?.stop();
  }
}
