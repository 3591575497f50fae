import { stringAt } from '../api/json.js';
import { keyOf } from '../api/object.js';
import { rootNameOf, type Policy } from '../api/policy.js';
import type { HistoryIds } from '../hub/history-ids.js';
import { sleep, type Clock } from '../runtime/clock.js';
import { deferred, type Deferred } from '../runtime/deferred.js';
import type { Database } from './database/database.js';
import { isComplete, parentOf, policyVersionOf } from './policy-version.js';
import { parentEntry, policyEntry, type Catalog, type CatalogEntry } from './store/catalog.js';

const MAX_WAIT_MS = 250;
const MAX_WANTED_BYTES = 8 * 1024 * 1024;

/** Which replicas to build again: some that went out without their ids, or all, whose ids may now be wrong. */
export type Rebuild = (replicaKeys: readonly string[] | 'all') => void;

/**
 * Gets the ids that replicas carry, in batches. Propagation never depends on it: a replica waits only briefly,
 * and after one timeout none waits until a batch has been quick again.
 */
export class ReplicaIds {
  readonly #database: Database;
  readonly #catalog: Catalog;
  readonly #clock: Clock;
  readonly #rebuild: Rebuild;
  readonly #owed = new Set<string>();
  readonly #unsubscribe: () => void;
  #wanted = new Map<string, CatalogEntry>();
  #wantedBytes = 0;
  #nextBatch: Deferred<void> = deferred();
  #fetching: Promise<void> | undefined;
  #slow = false;
  #epoch: number;

  constructor(database: Database, catalog: Catalog, clock: Clock, rebuild: Rebuild) {
    this.#database = database;
    this.#catalog = catalog;
    this.#clock = clock;
    this.#rebuild = rebuild;
    this.#epoch = database.epoch;
    this.#unsubscribe = database.subscribe(() => {
      if (!database.writable) return;
      if (this.#epoch !== database.epoch) rebuild('all');
      this.#epoch = database.epoch;
      this.#slow = false;
      this.#payOwed();
    });
  }

  get footprint(): number {
    return this.#owed.size + this.#wanted.size;
  }

  /** `undefined` if they cannot be had now. The replica is then built again when they can. */
  async idsFor(replica: Policy, secrets: readonly string[]): Promise<HistoryIds | undefined> {
    const root = rootNameOf(replica.name);
    if (!this.#database.configured || !root) return undefined;
    const entries = [
      parentEntry(parentOf(root, replica.annotations)),
      ...replica.spec['policy-templates'].map(({ objectDefinition: definition }) =>
        isComplete(definition)
          ? policyEntry(policyVersionOf(definition, stringAt(definition, 'metadata', 'name') ?? '', secrets))
          : undefined,
      ),
    ];
    const unknown = (): CatalogEntry[] =>
      entries
        .filter((entry) => entry !== undefined)
        .filter((entry) => this.#catalog.peek(entry) === undefined);
    if (this.#database.writable && unknown().length > 0) await this.#fetch(unknown());
    if (!this.#database.writable || unknown().length > 0) {
      this.#owed.add(keyOf(replica));
      if (!this.#fetching) this.#payOwed();
      return undefined;
    }
    this.forget(keyOf(replica));
    const [parent, ...templates] = entries.map((entry) => {
      const id = entry && this.#catalog.peek(entry);
      return typeof id === 'number' ? String(id) : undefined;
    });
    return { parent, templates };
  }

  forget(replicaKey: string): void {
    this.#owed.delete(replicaKey);
  }

  stop(): void {
    this.#unsubscribe();
  }

  async #fetch(entries: readonly CatalogEntry[]): Promise<void> {
    for (const entry of this.#wantedBytes < MAX_WANTED_BYTES ? entries : []) {
      if (!this.#wanted.has(entry.key)) this.#wantedBytes += entry.json.length;
      this.#wanted.set(entry.key, entry);
    }
    const batch = this.#nextBatch.promise.then(() => 'done');
    this.#fetching ??= this.#drain();
    if (this.#slow) return;
    const waiting = new AbortController();
    if ((await Promise.race([batch, sleep(this.#clock, MAX_WAIT_MS, waiting.signal)])) !== 'done')
      this.#slow = true;
    waiting.abort();
  }

  async #drain(): Promise<void> {
    while (this.#wanted.size > 0) {
      const [entries, batch, startedAt] = [
        [...this.#wanted.values()],
        this.#nextBatch,
        this.#clock.monotonic(),
      ];
      const asksServer = entries.some((entry) => this.#catalog.peek(entry) === undefined);
      [this.#wanted, this.#wantedBytes, this.#nextBatch] = [new Map<string, CatalogEntry>(), 0, deferred()];
      // The database reports its own failures, and tells us when it is back.
      await this.#catalog.resolve(entries, this.#database.epoch).catch(() => undefined);
      if (asksServer && this.#clock.monotonic() - startedAt < MAX_WAIT_MS / 2) this.#slow = false;
      batch.resolve();
    }
    this.#fetching = undefined;
    this.#payOwed();
  }

  #payOwed(): void {
    if (!this.#database.writable || this.#owed.size === 0) return;
    const owed = [...this.#owed];
    this.#owed.clear();
    this.#rebuild(owed);
  }
}
