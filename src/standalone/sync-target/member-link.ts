import { messageOf } from '../../api/errors.js';
import { sleep } from '../../runtime/clock.js';
import type { Logger } from '../../runtime/logger.js';
import { isAborted, sharedAbortController, withChildAbort } from '../../runtime/signals.js';
import { Tasks } from '../../runtime/tasks.js';
import type { SyncerOptions } from '../syncer/options.js';
import { Syncer } from '../syncer/syncer.js';
import { readFacts } from './facts.js';
import { MemberClaims } from './member-claims.js';
import { MAX_APIS, type Claim, type Facts, type Observation, type ProbeReport } from './observation.js';
import { probe, withTimeout } from './probe.js';

const SECOND_CHANCE_MS = 500;
const RETRY_MS = 5000;
const FACTS_TIMEOUT_MS = 15_000;
/** Listing the nodes costs far more than a probe. */
const PROBES_PER_FACTS = 3;

interface MemberLinkOptions extends Omit<SyncerOptions, 'onApis' | 'claims'> {
  readonly periodMs: () => number;
  /** Told when `observation` may have changed. */
  readonly onChange: () => void;
  /** Awaited after each probe. Unless the member is ready, no syncer runs meanwhile. A failure is logged. */
  readonly afterProbe?: (report: ProbeReport, signal: AbortSignal) => Promise<void>;
}

/** Probes one member in a loop of its own, and runs a syncer for as long as the member is ready. */
export class MemberLink {
  readonly #options: MemberLinkOptions;
  readonly #abort = sharedAbortController();
  readonly #log: Logger;
  readonly #tasks: Tasks;
  readonly #claims = new MemberClaims();
  #syncer: Syncer | undefined;
  #report: ProbeReport | undefined;
  #facts: Facts | undefined;
  #heardAt: number | undefined;
  #readyProbes = 0;
  #pause: AbortController | undefined;

  constructor(options: MemberLinkOptions) {
    this.#options = options;
    this.#log = options.runtime.log.child({ cluster: options.cluster });
    this.#tasks = new Tasks(this.#log);
    this.#tasks.add(this.#run(this.#abort.signal));
  }

  /** `undefined` until the first probe has ended. */
  get observation(): Observation | undefined {
    const apis = this.#syncer?.apis
      .filter(({ apiVersion, kind }) => apiVersion.length + kind.length <= 317)
      .slice(0, MAX_APIS);
    return this.#report && { ...this.#report, facts: this.#facts, apis, heardAt: this.#heardAt };
  }

  get footprint(): number {
    return 1 + (this.#syncer?.footprint ?? 0);
  }

  /** Takes the claims that the hub adds to the member's, or `undefined` if they are not known. */
  setKeptClaims(claims: readonly Claim[] | undefined): void {
    this.#claims.setKept(claims);
  }

  /** Probes now, as after a change of the period. */
  wake(): void {
    this.#pause?.abort();
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    await Promise.all([this.#stopSyncer(), this.#tasks.settled()]);
  }

  async #run(signal: AbortSignal): Promise<void> {
    const { runtime, periodMs } = this.#options;
    while (!signal.aborted) {
      await this.#beat(signal).catch((error: unknown) => {
        if (!isAborted(signal))
          this.#log.warn({ error: messageOf(error) }, 'A heartbeat failed, and will be retried');
      });
      await withChildAbort(signal, (pause) => {
        this.#pause = pause;
        return sleep(runtime.clock, this.#syncer ? periodMs() : Math.min(periodMs(), RETRY_MS), pause.signal);
      });
    }
  }

  async #beat(signal: AbortSignal): Promise<void> {
    const { runtime, member, onChange, afterProbe } = this.#options;
    const { clock } = runtime;
    let report = await probe(member, clock, signal);
    // One lost request is no reason to drop every cache.
    if (report.state !== 'Ready' && this.#syncer) {
      await sleep(clock, SECOND_CHANCE_MS, signal);
      report = await probe(member, clock, signal);
    }
    signal.throwIfAborted();
    if (report.state !== 'Unreachable') this.#heardAt = clock.now();
    if (report.state === 'Ready') {
      this.#syncer ??= new Syncer({ ...this.#options, claims: this.#claims, onApis: onChange });
      // Templates that read claims wait for the first facts.
      if (this.#readyProbes++ % PROBES_PER_FACTS === 0 || !this.#facts) await this.#refreshFacts(signal);
    } else {
      this.#readyProbes = 0;
      await this.#stopSyncer();
    }
    signal.throwIfAborted();
    if (report.state !== this.#report?.state)
      this.#log[report.state === 'Ready' ? 'info' : 'warn']({ state: report.state }, report.message);
    this.#report = report;
    onChange();
    await afterProbe?.(report, signal);
  }

  async #refreshFacts(signal: AbortSignal): Promise<void> {
    const { runtime, member } = this.#options;
    try {
      this.#facts = await withTimeout(runtime.clock, FACTS_TIMEOUT_MS, signal, (limited) =>
        readFacts(member, limited),
      );
      this.#claims.setReported(this.#facts);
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
