import { Component } from '../../runtime/component.js';
import { Controller, DONE, requeueAfter, type Outcome } from '../../runtime/controller.js';
import type { Runtime } from '../../runtime/runtime.js';
import { Priority } from '../../runtime/work-queue.js';
import type { Database } from '../database/database.js';
import { isDataError } from '../database/refusals.js';
import { isolateRefusals } from '../store/isolate.js';
import { subjectKey, type ObservedFact } from './facts.js';
import { storeFacts } from './store.js';

const PASS = 'all';
/** Observations that come within this time share a transaction. */
const GATHER_MS = 200;
const BATCH_WEIGHT = 2000;
const MOST_WAITING_WEIGHT = 200_000;

/** About the number of rows that it touches. An override may also end periods on clusters that it no longer names. */
function weightOf({ subject, fact }: ObservedFact): number {
  return (fact?.clusters.length ?? 1) + (subject.kind === 'Override' ? 100 : 0);
}

/** Writes observations in order, and holds them with their times while the database is away. */
export class PeriodWriter extends Component {
  readonly #runtime: Runtime;
  readonly #database: Database;
  readonly #controller: Controller;
  #waiting: ObservedFact[] = [];
  #weight = 0;
  #mostWeight = MOST_WAITING_WEIGHT;
  /** The batch in hand, and its last attempt, which may have committed although no answer came. */
  #batch:
    | { readonly observations: ObservedFact[]; attempt?: { readonly epoch: number; readonly serial: number } }
    | undefined;

  constructor(runtime: Runtime, database: Database) {
    super();
    this.#runtime = runtime;
    this.#database = database;
    this.#controller = this.own(
      new Controller(runtime, {
        name: 'history-periods',
        concurrency: 1,
        reconcile: () => this.#reconcile(),
      }),
    );
    this.listen(database, () => {
      if (database.configured) this.#controller.queue.add(PASS);
      else [this.#waiting, this.#weight, this.#batch] = [[], 0, undefined];
    });
  }

  override get footprint(): number {
    return super.footprint + this.#waiting.length;
  }

  get isEmpty(): boolean {
    return !this.#batch && this.#waiting.length === 0;
  }

  push(observation: ObservedFact): void {
    this.#waiting.push(observation);
    this.#weight += weightOf(observation);
    if (this.#weight > this.#mostWeight) this.#dropSuperseded();
    this.#controller.queue.add(PASS, Priority.change, GATHER_MS);
  }

  /** It makes one last write. What still holds of the rest is observed again at the next start. */
  override async stop(): Promise<void> {
    await super.stop();
    await this.#reconcile().catch(() => undefined);
    if (!this.isEmpty)
      this.#runtime.log.warn(
        'Stopping with changes to exemptions or outages unwritten; reports will show that time as unknown',
      );
  }

  /** What holds now is always kept, so the bound gives way to a fleet that needs more. */
  #dropSuperseded(): void {
    const latest = new Set(new Map(this.#waiting.map((one) => [subjectKey(one.subject), one])).values());
    const count = this.#waiting.length - latest.size;
    this.#waiting = this.#waiting.filter((one) => latest.has(one));
    this.#weight = this.#waiting.reduce((sum, one) => sum + weightOf(one), 0);
    this.#mostWeight = Math.max(MOST_WAITING_WEIGHT, 2 * this.#weight);
    if (count > 0)
      this.#runtime.log.warn(
        { count },
        'Too many changes to periods wait for the database; only the latest of each is kept',
      );
  }

  #takeBatch(): ObservedFact[] {
    let weight = 0;
    const count = this.#waiting.findIndex((one) => {
      if (weight >= BATCH_WEIGHT) return true;
      weight += weightOf(one);
      return false;
    });
    this.#weight -= weight;
    return this.#waiting.splice(0, count < 0 ? this.#waiting.length : count);
  }

  async #reconcile(): Promise<Outcome> {
    if (!this.#database.writable || this.isEmpty) return DONE;
    const batch = (this.#batch ??= { observations: this.#takeBatch() });
    const { epoch } = this.#database;
    try {
      await this.#database.write('periods', epoch, async (client, serial) => {
        // Deciding again on top of its own result would repeat the periods that began and ended within it.
        if (batch.attempt?.epoch === epoch && serial > batch.attempt.serial) return;
        batch.attempt = { epoch, serial };
        await storeFacts(client, batch.observations);
      });
    } catch (error) {
      // The database announces its return, which queues another pass.
      if (!isDataError(error)) return DONE;
      this.#batch = undefined;
      await isolateRefusals(
        batch.observations,
        (some) => this.#database.write('periods', epoch, (client) => storeFacts(client, some)),
        ({ subject }, reason) =>
          this.#runtime.log.warn({ subject: subjectKey(subject), error: reason }, 'Cannot store a period'),
      );
    }
    this.#batch = undefined;
    return this.#waiting.length > 0 ? requeueAfter(0) : DONE;
  }
}
