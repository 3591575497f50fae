import { randomUUID } from 'node:crypto';
import { Component } from '../../runtime/component.js';
import { Controller, requeueAfter, type Outcome } from '../../runtime/controller.js';
import type { Runtime } from '../../runtime/runtime.js';
import { DatabaseUnavailableError } from '../backend.js';
import type { Database } from '../database/database.js';
import { LONGEST_PAUSE_MS, RECORDING_MARK_MS } from '../database/period-schema.js';
import { extendPeriod } from './store.js';

const MARK = 'mark';

/**
 * Notes in the database for how long this process has been recording, so that a report can tell the time in which
 * nobody was. An outage of the database is no break, since what happens meanwhile is stored afterwards.
 */
export class RecordingMarks extends Component {
  readonly #runtime: Runtime;
  readonly #database: Database;
  #run: { readonly name: string; readonly epoch: number; readonly from: number; to: number } | undefined;

  constructor(runtime: Runtime, database: Database) {
    super();
    this.#runtime = runtime;
    this.#database = database;
    const { queue } = this.own(
      new Controller(runtime, { name: 'history-recording', concurrency: 1, reconcile: () => this.#mark() }),
    );
    this.listen(database, () => queue.add(MARK));
    if (database.configured) queue.add(MARK);
  }

  /** For when all that this process saw is stored, so that only the time until the next one starts is unknown. */
  async markEnd(): Promise<void> {
    if (this.#run) await this.#mark().catch(() => undefined);
  }

  async #mark(): Promise<Outcome> {
    const { epoch, writable } = this.#database;
    const now = this.#runtime.clock.now();
    // A restored database has lost events, and a frozen process has missed them.
    if (this.#run?.epoch !== epoch || now - this.#run.to > LONGEST_PAUSE_MS)
      this.#run = { name: randomUUID(), epoch, from: now, to: now };
    const run = this.#run;
    run.to = now;
    try {
      if (writable)
        await this.#database.write('recording', epoch, (client) => extendPeriod(client, 'Recording', run));
    } catch (error) {
      if (!(error instanceof DatabaseUnavailableError)) throw error;
    }
    return requeueAfter(RECORDING_MARK_MS);
  }
}
