import { randomUUID } from 'node:crypto';
import type { ClientBase } from 'pg';
import { z } from 'zod';
import { LATEST_TRIGGER } from './additions.js';
import { selectRows } from './rows.js';

const PURPOSES = ['catalog', 'recorder', 'api', 'retention', 'periods', 'recording'] as const;
export type Purpose = (typeof PURPOSES)[number];

const serialRow = z.object({ purpose: z.string(), serial: z.coerce.number() });

/**
 * Tells whether this is still the database that we wrote to. Every write counts up a row of our own, so a
 * restore or a failover that has lost any of them shows as a count that has gone back.
 */
export class Marker {
  readonly #writer = randomUUID();
  readonly #committed = new Map<string, number>(PURPOSES.map((purpose) => [purpose, 0]));

  async register(client: ClientBase): Promise<void> {
    // A process that finds its rows gone only looks everything up again.
    await client.query(`DELETE FROM policy_propagator_writers WHERE written_at < now() - interval '30 days'`);
    await client.query(
      'INSERT INTO policy_propagator_writers (writer, purpose) SELECT $1, unnest($2::text[])',
      [this.#writer, PURPOSES],
    );
  }

  /** A write that changes no count. It fails where the server takes no writes. */
  async touch(client: ClientBase): Promise<void> {
    await client.query('UPDATE policy_propagator_writers SET written_at = now() WHERE writer = $1', [
      this.#writer,
    ]);
  }

  /** Without the trigger, the tables are in the middle of a restore. */
  async isIntact(client: ClientBase): Promise<boolean> {
    const expected = [...this.#committed];
    const rows = await selectRows(
      client,
      serialRow,
      `SELECT purpose, serial FROM policy_propagator_writers WHERE writer = $1
       AND EXISTS (SELECT FROM pg_trigger WHERE tgrelid = 'compliance_events'::regclass AND tgname = $2)`,
      [this.#writer, LATEST_TRIGGER],
    );
    return expected.every(([purpose, serial]) =>
      rows.some((row) => row.purpose === purpose && row.serial >= serial),
    );
  }

  /** Inside a write. Resolves to its serial number, which the next write gets again only if this one is lost. */
  async advance(client: ClientBase, purpose: Purpose): Promise<number> {
    const [row] = (await this.isIntact(client))
      ? await selectRows(
          client,
          serialRow,
          'UPDATE policy_propagator_writers SET serial = serial + 1, written_at = now() WHERE writer = $1 AND purpose = $2 RETURNING purpose, serial',
          [this.#writer, purpose],
        )
      : [];
    if (!row) throw new Error('the database has been restored or replaced');
    return row.serial;
  }

  confirm(purpose: Purpose, serial: number): void {
    this.#committed.set(purpose, Math.max(serial, this.#committed.get(purpose) ?? 0));
  }
}
