import { hash } from 'node:crypto';
import { LRUCache } from 'lru-cache';
import { z } from 'zod';
import { canonicalJson } from '../../api/json.js';
import type { Database } from '../database/database.js';
import { lock } from '../database/locks.js';
import { selectRows, storableJsonText } from '../database/rows.js';
import type { ClusterIdentity, ParentPolicy, PolicyVersion } from '../event.js';
import { readSpecFactsOf, type FactsByPolicy } from '../secrets/spec-facts.js';
import { findOrInsert, type CatalogTable } from './catalog-sql.js';
import { isolateRefusals } from './isolate.js';

const MAX_REMEMBERED = 200_000;
const TABLES: readonly CatalogTable[] = ['clusters', 'parent_policies', 'policies'];
const MAX_ID = 2 ** 31 - 1;

/** A row that is wanted. Equal rows have equal keys. */
export interface CatalogEntry {
  readonly table: CatalogTable;
  readonly key: string;
  readonly json: string;
}

/** The id of a row, or the reason why the server will not store it. */
export type Resolution = number | string;

function entryOf(table: CatalogTable, row: ClusterIdentity | ParentPolicy | PolicyVersion): CatalogEntry {
  const json = storableJsonText(canonicalJson(row));
  return { table, key: hash('sha256', json, 'base64url'), json };
}

export const clusterEntry = (cluster: ClusterIdentity): CatalogEntry => entryOf('clusters', cluster);
export const parentEntry = (parent: ParentPolicy): CatalogEntry => entryOf('parent_policies', parent);
export const policyEntry = (policy: PolicyVersion): CatalogEntry => entryOf('policies', policy);

const namedRow = z.object({ id: z.number(), name: z.string(), namespace: z.string().nullable() });
export type NamedRow = z.infer<typeof namedRow>;

/** Finds or makes the rows for clusters, parents and policy versions, and remembers their ids for one epoch. */
export class Catalog {
  readonly #database: Database;
  readonly #remembered = new LRUCache<string, Resolution>({
    maxSize: MAX_REMEMBERED,
    sizeCalculation: () => 1,
  });
  #epoch = 0;

  constructor(database: Database) {
    this.#database = database;
  }

  peek({ key }: CatalogEntry): Resolution | undefined {
    return this.#memoryOf(this.#database.epoch)?.get(key);
  }

  forget({ key }: CatalogEntry): void {
    this.#remembered.delete(key);
  }

  /** By key. It rejects with `DatabaseUnavailableError`, also once the epoch is over. */
  async resolve(entries: Iterable<CatalogEntry>, epoch: number): Promise<Map<string, Resolution>> {
    const resolved = new Map<string, Resolution>();
    const unknown = new Map<string, CatalogEntry>();
    for (const entry of entries) {
      const known = this.#memoryOf(epoch)?.get(entry.key);
      if (known === undefined) unknown.set(entry.key, entry);
      else resolved.set(entry.key, known);
    }
    const learn = ({ key }: CatalogEntry, resolution: Resolution): void => {
      resolved.set(key, resolution);
      this.#memoryOf(epoch)?.set(key, resolution);
    };
    await isolateRefusals(
      [...unknown.values()],
      async (batch) => {
        for (const [entry, id] of await this.#store(batch, epoch)) learn(entry, id);
      },
      learn,
    );
    return resolved;
  }

  /** Those of the ids that exist, with their names. */
  async describe(
    table: 'parent_policies' | 'policies',
    ids: readonly number[],
  ): Promise<Map<number, NamedRow>> {
    const possible = ids.filter((id) => Number.isInteger(id) && Math.abs(id) <= MAX_ID);
    if (possible.length === 0) return new Map();
    const rows = await this.#database.write('catalog', this.#database.epoch, (client) =>
      selectRows(client, namedRow, `SELECT id, name, namespace FROM ${table} WHERE id = ANY ($1)`, [
        possible,
      ]),
    );
    return new Map(rows.map((row) => [row.id, row]));
  }

  /** What the stored specs of these policies tell of their secrets. */
  async secretsOf(policyIds: readonly number[]): Promise<FactsByPolicy> {
    if (policyIds.length === 0) return new Map();
    return this.#database.write('catalog', this.#database.epoch, (client) =>
      readSpecFactsOf(client, policyIds),
    );
  }

  #store(entries: readonly CatalogEntry[], epoch: number): Promise<[CatalogEntry, Resolution][]> {
    return this.#database.write('catalog', epoch, async (client) => {
      await lock(client, 'catalog');
      const stored: [CatalogEntry, Resolution][] = [];
      for (const table of TABLES) {
        const rows = entries.filter((entry) => entry.table === table);
        const ids =
          rows.length > 0
            ? await findOrInsert(client, table, `[${rows.map(({ json }) => json).join()}]`)
            : [];
        rows.forEach((entry, index) => stored.push([entry, ids[index] ?? 'the row was not stored']));
      }
      return stored;
    });
  }

  /** Nothing for an epoch that is over. */
  #memoryOf(epoch: number): LRUCache<string, Resolution> | undefined {
    if (this.#epoch !== this.#database.epoch) this.#remembered.clear();
    this.#epoch = this.#database.epoch;
    return epoch === this.#epoch ? this.#remembered : undefined;
  }
}
