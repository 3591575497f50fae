import { once } from 'node:events';
import { createServer } from 'node:net';
import { text } from 'node:stream/consumers';
import { beforeAll, expect, it, onTestFinished, vi } from 'vitest';
import { DatabaseUnavailableError } from '../../src/history/backend.js';
import { connect } from '../../src/history/database/connect.js';
import type { DatabaseSettings, SslMode } from '../../src/history/database/settings.js';
import { settingsFromUrl } from '../../src/history/database/url-settings.js';
import { createSandboxAuthority } from '../../src/sandbox/authority.js';
import { freePort } from '../../src/sandbox/loopback.js';
import { ScratchFolder } from '../../src/sandbox/scratch-folder.js';
import { usePostgres, withRealPostgres } from '../support/postgres.js';

async function transport(url: string, changes: Partial<DatabaseSettings>) {
  try {
    const { client } = await connect({ ...settingsFromUrl(url), ...changes });
    const { rows } = await client
      .query<{ ssl: boolean }>('SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()')
      .finally(() => client.end());
    return rows[0]?.ssl ? 'tls' : 'plain';
  } catch (error) {
    if (error instanceof DatabaseUnavailableError) return 'refused';
    throw error;
  }
}

withRealPostgres.describe('connecting', () => {
  const [database, plainServer] = [
    usePostgres({ tls: true, settings: { ssl_max_protocol_version: 'TLSv1.2' } }),
    usePostgres(),
  ];
  let stranger: string;
  beforeAll(async () => void ({ ca: stranger } = await createSandboxAuthority()));

  it.each<[SslMode, ...string[]]>([
    // The right authority; none; another; the right one under another host name; a server without TLS.
    ['disable', 'plain', 'plain', 'plain', 'plain', 'plain'],
    ['allow', 'plain', 'plain', 'plain', 'plain', 'plain'],
    ['prefer', 'tls', 'tls', 'tls', 'tls', 'plain'],
    ['require', 'tls', 'tls', 'refused', 'tls', 'refused'],
    ['verify-ca', 'tls', 'refused', 'refused', 'tls', 'refused'],
    ['verify-full', 'tls', 'refused', 'refused', 'refused', 'refused'],
  ])('%s', async (sslMode, ...expected) => {
    const { url, ca } = database.server;
    expect([
      await transport(url, { sslMode, ca }),
      await transport(url, { sslMode }),
      await transport(url, { sslMode, ca: stranger }),
      await transport(url, {
        sslMode,
        ca,
        servers: [{ host: 'localhost', port: Number(new URL(url).port) }],
      }),
      await transport(plainServer.url, { sslMode, ca }),
    ]).toEqual(expected);
  });

  it("reports the server's refusal, not the failed attempt at TLS", async () => {
    await expect(connect({ ...settingsFromUrl(plainServer.url), password: 'wrong' })).rejects.toThrow(
      'password authentication failed',
    );
  });

  it('trusts the system with sslrootcert=system, and SSL_CERT_FILE names what that is', async () => {
    const url = `${database.url}?sslrootcert=system`;
    expect(await transport(url, {})).toBe('refused');
    const folder = new ScratchFolder();
    onTestFinished(() => {
      vi.unstubAllEnvs();
      folder.remove();
    });
    vi.stubEnv('SSL_CERT_FILE', folder.write('bundle.pem', database.server.ca ?? ''));
    expect(await transport(url, {})).toBe('tls');
  });

  it('holds the server to ssl_min_protocol_version', async () => {
    const from = (version: string) =>
      transport(`${database.url}?sslmode=require&ssl_min_protocol_version=${version}`, {});
    expect([await from('TLSv1.2'), await from('TLSv1.3')]).toEqual(['tls', 'refused']);
  });

  it('binds the login to the channel, and with require takes no other', async () => {
    const binding = (url: string, choice: string) => transport(`${url}?channel_binding=${choice}`, {});
    expect([await binding(database.url, 'require'), await binding(plainServer.url, 'prefer')]).toEqual([
      'tls',
      'plain',
    ]);
    await expect(connect(settingsFromUrl(`${plainServer.url}?channel_binding=require`))).rejects.toThrow(
      'channel_binding is require',
    );
  });

  it.each([
    ['asks for the password in clear', [0x52, 0, 0, 0, 8, 0, 0, 0, 3]],
    ['asks for an MD5 password', [0x52, 0, 0, 0, 12, 0, 0, 0, 5, 1, 2, 3, 4]],
    ['asks for no password', [0x52, 0, 0, 0, 8, 0, 0, 0, 0, 0x5a, 0, 0, 0, 5, 0x49]],
  ])('with channel_binding=require, sends nothing to a server that %s', async (_, answer) => {
    let sentAfter: Promise<string> | undefined;
    const server = createServer((socket) =>
      socket.once('data', () => {
        sentAfter = text(socket);
        socket.write(Buffer.from(answer));
      }),
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    onTestFinished(() => void server.close());
    const url = `postgres://me:hunter2@127.0.0.1:${server.address().port}/d?sslmode=disable&channel_binding=require`;
    await expect(connect(settingsFromUrl(url))).rejects.toThrow('channel_binding is require');
    expect(await sentAfter).toBe('');
  });

  it.each([
    ['dead,readOnly,writable', 'any', 'writable'],
    ['dead,readOnly', 'any', 'readOnly'],
    ['readOnly,writable', 'read-write', 'writable'],
    ['writable,readOnly', 'read-only', 'readOnly'],
    ['readOnly,writable', 'primary', 'readOnly'],
    ['writable,readOnly', 'prefer-standby', 'writable'],
    ['writable', 'standby', 'the server does not meet target_session_attrs=standby'],
    [
      'dead,readOnly',
      'read-write',
      expect.stringMatching(/^host 1: .*ECONNREFUSED.*; host 2: the server does not meet/),
    ],
  ])('of the hosts %s, with target_session_attrs=%s, comes to %s', async (hosts, target, expected) => {
    const user = `user_${hosts}_${target}`.replace(/\W/g, '_').toLowerCase();
    for (const server of [database, plainServer]) await server.query(`CREATE USER ${user} PASSWORD 'p'`);
    await plainServer.query(`ALTER USER ${user} SET default_transaction_read_only = on`);
    const ports = {
      dead: await freePort(),
      readOnly: new URL(plainServer.url).port,
      writable: new URL(database.url).port,
    };
    const list = hosts.split(',').map((name) => `127.0.0.1:${ports[name]}`);
    const outcome = await connect(
      settingsFromUrl(`postgres://${user}:p@${list.join()}/postgres?target_session_attrs=${target}`),
    ).then(
      async ({ client, config }) => {
        await client.end();
        return Object.keys(ports).find((name) => Number(ports[name]) === config.port);
      },
      (error: Error) => error.message,
    );
    expect(outcome).toEqual(expected);
  });
});
