import { asError } from '../../api/errors.js';
import type { Database } from '../database/database.js';
import { lock } from '../database/locks.js';
import type { NewEvent, RecordOutcome } from '../event.js';
import { redactPosted, type CitedSecrets } from '../secrets/posted-text.js';
import {
  clusterEntry,
  parentEntry,
  policyEntry,
  type Catalog,
  type CatalogEntry,
  type NamedRow,
  type Resolution,
} from './catalog.js';
import { insertEvents, type EventRow } from './events.js';
import { isolateRefusals } from './isolate.js';

const MAX_BATCH = 200;

interface Posted {
  readonly event: NewEvent;
  readonly resolve: (outcome: RecordOutcome) => void;
  readonly reject: (error: Error) => void;
}

interface Described {
  readonly posted: Posted;
  readonly names: Pick<EventRow, 'cluster' | 'policyNamespace' | 'policy' | 'template'>;
  /** Each is a row to find or make, or the id of one that exists. */
  readonly cluster: CatalogEntry;
  readonly parent: CatalogEntry | number | null;
  readonly policy: CatalogEntry | number;
}

function describe(
  posted: Posted,
  parents: ReadonlyMap<number, NamedRow>,
  policies: ReadonlyMap<number, NamedRow>,
): Described[] {
  const { cluster, parent, policy } = posted.event;
  const namedParent = parent && 'id' in parent ? parents.get(parent.id) : parent;
  const namedPolicy = 'id' in policy ? policies.get(policy.id) : policy;
  if (namedParent === undefined || !namedPolicy) {
    posted.resolve({ kind: 'unknown-ids', parent: namedParent === undefined, policy: !namedPolicy });
    return [];
  }
  return [
    {
      posted,
      names: {
        cluster: cluster.name,
        policyNamespace: namedParent?.namespace ?? '',
        policy: namedParent?.name ?? '',
        template: namedPolicy.name,
      },
      cluster: clusterEntry(cluster),
      parent: parent && ('id' in parent ? parent.id : parentEntry(parent)),
      policy: 'id' in policy ? policy.id : policyEntry(policy),
    },
  ];
}

/** Stores the events that agents post. Those that arrive while one batch is being written make the next. */
export class PostedEvents {
  readonly #database: Database;
  readonly #catalog: Catalog;
  readonly #citedSecrets: CitedSecrets;
  readonly #onStored: (count: number) => void;
  readonly #waiting: Posted[] = [];
  #draining = false;

  constructor(
    database: Database,
    catalog: Catalog,
    citedSecrets: CitedSecrets,
    onStored: (count: number) => void,
  ) {
    this.#database = database;
    this.#catalog = catalog;
    this.#citedSecrets = citedSecrets;
    this.#onStored = onStored;
  }

  record(event: NewEvent): Promise<RecordOutcome> {
    return new Promise((resolve, reject) => {
      this.#waiting.push({ event, resolve, reject });
      // It never rejects: each failure goes to the callers in its batch.
      if (!this.#draining) void this.#drain();
    });
  }

  async #drain(): Promise<void> {
    this.#draining = true;
    while (this.#waiting.length > 0) {
      const batch = this.#waiting.splice(0, MAX_BATCH);
      await this.#store(batch).catch((error: unknown) => {
        for (const { reject } of batch) reject(asError(error));
      });
    }
    this.#draining = false;
  }

  async #store(batch: readonly Posted[]): Promise<void> {
    const { epoch } = this.#database;
    const cited = (part: 'parent' | 'policy'): number[] =>
      batch.flatMap(({ event: { [part]: row } }) => (row && 'id' in row ? [row.id] : []));
    const parents = await this.#catalog.describe('parent_policies', cited('parent'));
    const policies = await this.#catalog.describe('policies', cited('policy'));
    const facts = await this.#catalog.secretsOf([...policies.keys()]);
    const redacted = await Promise.all(
      batch.map(async (posted) => ({
        ...posted,
        event: await redactPosted(posted.event, facts, this.#citedSecrets),
      })),
    );
    const described = redacted.flatMap((posted) => describe(posted, parents, policies));
    const entries = described
      .flatMap(({ cluster, parent, policy }) => [cluster, parent, policy])
      .filter((row) => typeof row === 'object' && row !== null);
    const ids = await this.#catalog.resolve(entries, epoch);
    const idOf = (row: CatalogEntry | number): Resolution =>
      typeof row === 'number' ? row : (ids.get(row.key) ?? 'the row was not stored');

    const rows = described.flatMap(({ posted, names, cluster, parent, policy }) => {
      const [clusterId, policyId, parentId] = [
        idOf(cluster),
        idOf(policy),
        parent === null ? null : idOf(parent),
      ];
      if (typeof clusterId === 'string' || typeof policyId === 'string' || typeof parentId === 'string') {
        posted.resolve({
          kind: 'unstorable',
          reason: [clusterId, policyId, parentId].filter((id) => typeof id === 'string').join('; '),
        });
        return [];
      }
      const { compliance, message, time, metadata, reportedBy } = posted.event;
      return [
        {
          posted,
          row: { ...names, clusterId, policyId, parentId, compliance, message, time, metadata, reportedBy },
        },
      ];
    });
    await isolateRefusals(
      rows,
      (some) => this.#insert(some, epoch),
      ({ posted }, reason) => posted.resolve({ kind: 'unstorable', reason }),
    );
  }

  async #insert(
    batch: readonly { readonly posted: Posted; readonly row: EventRow }[],
    epoch: number,
  ): Promise<void> {
    const ids = await this.#database.write('api', epoch, async (client) => {
      await lock(client, 'events');
      return insertEvents(
        client,
        batch.map(({ row }) => row),
      );
    });
    this.#onStored(ids.filter((id) => id !== undefined).length);
    batch.forEach(({ posted, row: { policyId, parentId, message, metadata } }, index) => {
      const id = ids[index];
      posted.resolve(
        id === undefined
          ? { kind: 'duplicate' }
          : { kind: 'stored', id, policyId, parentId, message, metadata },
      );
    });
  }
}
