import pg from 'pg';
import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import { type EmbeddedPostgres, startEmbeddedPostgres } from '../../src/sandbox/embedded-postgres.js';
import { queryAt, usePostgres, withRealPostgres } from '../support/postgres.js';

async function open(connectionString: string, options: pg.ClientConfig = {}) {
  const client = new pg.Client({ connectionString, ...options }).on('error', () => undefined);
  await client.connect();
  return client;
}

withRealPostgres.describe("the sandbox's PostgreSQL server", () => {
  const database = usePostgres();

  it('keeps what was committed through a crash, and restores a dump', async () => {
    const { server, url } = database;
    await database.query('CREATE TABLE t (n integer); INSERT INTO t VALUES (1)');
    const dump = await server.dump(url);
    await database.query('INSERT INTO t VALUES (2)');
    const client = await open(url);
    await client.query('BEGIN; INSERT INTO t VALUES (3)');

    await server.kill();
    await expect(client.query('COMMIT')).rejects.toThrow();
    await server.start();
    expect(await server.psql(url, 'TABLE t')).toBe('1\n2');
    await server.restore(url, dump);
    expect(await server.psql(url, 'TABLE t')).toBe('1');
  });

  it('answers neither old nor new connections while frozen', async () => {
    const client = await open(database.url, { query_timeout: 200 });
    await database.server.freeze();
    await expect(client.query('SELECT 1')).rejects.toThrow('timeout');
    await expect(open(database.url, { connectionTimeoutMillis: 200 })).rejects.toThrow('timeout');
    await database.server.thaw();
    expect(await database.query('SELECT 1 AS n')).toEqual([{ n: 1 }]);
    await client.end();
  });
});

describe('the embedded database', () => {
  let server: EmbeddedPostgres;
  beforeAll(async () => {
    server = await startEmbeddedPostgres();
    await queryAt(server.url, 'CREATE TABLE kept (n integer); CREATE TABLE abandoned (n integer)');
  });
  afterAll(() => server.stop());

  it('keeps apart the statements, errors and transactions of many connections', async () => {
    const work = async (_: unknown, n: number) => {
      const client = await open(server.url);
      for (let round = 0; round < 10; round++) {
        const { rows } = await client.query(`SELECT ${n} AS statement, $1::integer AS value`, [n]);
        expect(rows).toEqual([{ statement: n, value: n }]);
        await expect(client.query('SELECT $1::integer', [`bad ${n}`])).rejects.toThrow(`"bad ${n}"`);
        await client.query('BEGIN');
        await client.query('INSERT INTO kept VALUES ($1)', [n]);
        await client.query(n % 2 ? 'ROLLBACK' : 'COMMIT');
      }
      await client.end();
    };
    await Promise.all(Array.from({ length: 12 }, work));
    expect(await queryAt(server.url, 'SELECT n, count(*) FROM kept GROUP BY n ORDER BY n')).toEqual(
      [0, 2, 4, 6, 8, 10].map((n) => ({ n, count: '10' })),
    );
  });

  it('rolls back for a client that goes away', async () => {
    await queryAt(server.url, 'BEGIN; INSERT INTO abandoned VALUES (1)');
    expect(await queryAt(server.url, 'TABLE abandoned')).toEqual([]);
  });

  it('declines TLS', async () => {
    await expect(open(server.url.replace('disable', 'verify-full'))).rejects.toThrow('does not support SSL');
  });
});
