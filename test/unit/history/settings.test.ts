import { describe, expect, it, onTestFinished } from 'vitest';
import { clientConfigsOf } from '../../../src/history/database/client.js';
import { settingsFromSecret } from '../../../src/history/database/secret-settings.js';
import { SettingsError } from '../../../src/history/database/settings.js';
import { settingsFromUrl as withEnvironment } from '../../../src/history/database/url-settings.js';
import { ScratchFolder } from '../../../src/sandbox/scratch-folder.js';

const settingsFromUrl = (url: string) => withEnvironment(url, {});

describe('a URL', () => {
  it('is trimmed and unescaped, and has defaults', () => {
    expect(settingsFromUrl(' postgresql://me:p%40ss%3F@db:6432/history\n')).toMatchObject({
      user: 'me',
      password: 'p@ss?',
      servers: [{ host: 'db', port: 6432 }],
      database: 'history',
      sslMode: 'prefer',
      connectTimeoutMs: 5000,
    });
  });

  it.each([
    ['postgres://[::1]:5433/d', { servers: [{ host: '::1', port: 5433 }] }],
    ['postgres:///d?host=/run/db&user=me', { servers: [{ host: '/run/db' }], user: 'me', database: 'd' }],
    ['postgres://db/d?dbname=other&port=1', { database: 'other', servers: [{ port: 1 }] }],
    [
      'postgres://me:a,b%40@one:1,[::1],three:3/d',
      {
        password: 'a,b@',
        servers: [
          { host: 'one', port: 1 },
          { host: '::1', port: undefined },
          { host: 'three', port: 3 },
        ],
      },
    ],
    [
      'postgres:///d?host=one,two&port=7',
      {
        servers: [
          { host: 'one', port: 7 },
          { host: 'two', port: 7 },
        ],
      },
    ],
    ['postgres://db/d?target_session_attrs=read-write', { target: 'read-write' }],
    ['postgres://db/d?sslrootcert=system', { sslMode: 'verify-full', ca: undefined }],
    ['postgres://db/d?ssl=true', { sslMode: 'require' }],
    ['postgres://db/d?channel_binding=require', { channelBinding: 'require' }],
    ['postgres://db/d?gssencmode=disable&sslsni=1&application_name=a', { ignored: [] }],
    ['postgres://db/d?pgbouncer=true&keepalives=1', { ignored: ['pgbouncer', 'keepalives'] }],
    [
      'postgres://db/d?connect_timeout=30&sslmode=verify-ca',
      { connectTimeoutMs: 30_000, sslMode: 'verify-ca' },
    ],
    ['postgres://db/d?search_path=a,%20b', { options: '-c search_path=a,\\ b' }],
  ])('%s is understood', (url, expected) => {
    expect(settingsFromUrl(url)).toMatchObject(expected);
  });

  it("takes what it leaves out from libpq's variables", () => {
    const env = { PGSSLMODE: 'verify-full', PGCHANNELBINDING: 'require' };
    expect(withEnvironment('postgres://db/d', env)).toMatchObject({
      sslMode: 'verify-full',
      channelBinding: 'require',
    });
    expect(withEnvironment('postgres://db/d?sslmode=require', env).sslMode).toBe('require');
    expect(() => withEnvironment('postgres://db/d', { PGREQUIREAUTH: 'gss' })).toThrow('require_auth');
  });

  it('can name certificate files', () => {
    const folder = new ScratchFolder();
    onTestFinished(() => folder.remove());
    const query = new URLSearchParams(
      ['sslrootcert', 'sslcert', 'sslkey'].map((name): [string, string] => [name, folder.write(name, name)]),
    );
    expect(settingsFromUrl(`postgres://db/d?${query.toString()}`)).toMatchObject({
      ca: 'sslrootcert',
      cert: 'sslcert',
      key: 'sslkey',
    });
  });

  it.each([
    ['mysql://me:hunter2@db/d', 'does not start with'],
    ['postgres://me:hunter2/@db/d', 'cannot be parsed'],
    ['postgres://me:hunter2?@db/d', 'cannot be parsed'],
    ['postgres://db/d?sslmode=hunter2', 'sslmode must be'],
    ['postgres://db/d?port=65536', 'not a port number'],
    ['postgres://db/d?connect_timeout=hunter2', 'number of seconds'],
    ['postgres://db/d?sslrootcert=no-such-hunter2', 'ENOENT'],
    ['postgres://me:1?hunter2@db/d', 'cannot be parsed'],
    ['postgres:///d?host=a,b,c&port=1,2', 'one for each host'],
    ['postgres://db/d?sslrootcert=system&sslmode=require', 'needs sslmode=verify-full'],
    ['postgres://db/d?channel_binding=hunter2', 'channel_binding must be'],
    ['postgres://db/d?target_session_attrs=hunter2', 'target_session_attrs must be'],
    ['postgres://db/d?require_auth=hunter2', 'require_auth is not supported'],
    ['postgres://db/d?gssencmode=require', 'gssencmode is not supported'],
    ['postgres://db/d?hostaddr=hunter2', 'hostaddr is not supported'],
    ['postgres://db/d?sslMode=hunter2', 'sslMode is not supported'],
  ])('%s is refused without being quoted', (url, errorMessage) => {
    const parse = () => settingsFromUrl(url);
    expect(parse).toThrow(SettingsError);
    expect(parse).toThrow(errorMessage);
    expect(parse).not.toThrow('hunter2');
  });
});

describe('a Secret', () => {
  const keys = { user: 'me', password: ' p@ss%2F ', host: 'db', dbname: 'history' };

  it('has its keys taken literally, and verifies the server by default', () => {
    expect(settingsFromSecret(keys)).toMatchObject({
      password: ' p@ss%2F ',
      servers: [{ host: 'db', port: 5432 }],
      database: 'history',
      sslMode: 'verify-full',
    });
  });

  it('has all but ca ignored beside a connectionURL, which requires TLS by default', () => {
    const data = { ...keys, sslmode: 'disable', ca: 'PEM', connectionURL: 'postgres://other/d\n' };
    expect(settingsFromSecret(data)).toMatchObject({
      servers: [{ host: 'other' }],
      password: undefined,
      sslMode: 'require',
      ca: 'PEM',
    });
  });

  it('is refused with the names of the missing keys', () => {
    expect(() => settingsFromSecret({ user: 'me', host: '' })).toThrow('lacks password, host, dbname');
  });
});

it.each([
  ['disable', [false]],
  ['allow', [false, true]],
  ['prefer', [true, false]],
  ['require', [true]],
])('sslmode=%s tries TLS in the order %j', (mode, order) => {
  const configs = clientConfigsOf(settingsFromUrl(`postgres://db/d?sslmode=${mode}`), {});
  expect(configs.map(({ ssl }) => Boolean(ssl))).toEqual(order);
});
