import { describe, expect, it, onTestFinished } from 'vitest';
import {
  clientConfigsOf,
  SettingsError,
  settingsFromSecret,
  settingsFromUrl,
} from '../../../src/history/database/settings.js';
import { ScratchFolder } from '../../../src/sandbox/scratch-folder.js';

describe('a URL', () => {
  it('is trimmed and unescaped, and has defaults', () => {
    expect(settingsFromUrl(' postgresql://me:p%40ss%3F@db:6432/history\n')).toMatchObject({
      user: 'me',
      password: 'p@ss?',
      host: 'db',
      port: 6432,
      database: 'history',
      sslMode: 'prefer',
      connectTimeoutMs: 5000,
    });
  });

  it.each([
    ['postgres://[::1]:5433/d', { host: '::1', port: 5433 }],
    ['postgres:///d?host=/run/db&user=me', { host: '/run/db', user: 'me', database: 'd' }],
    ['postgres://db/d?dbname=other&port=1', { database: 'other', port: 1 }],
    [
      'postgres://db/d?connect_timeout=30&sslmode=verify-ca',
      { connectTimeoutMs: 30_000, sslMode: 'verify-ca' },
    ],
    ['postgres://db/d?search_path=a,%20b', { options: '-c search_path=a,\\ b' }],
  ])('%s is understood', (url, expected) => {
    expect(settingsFromUrl(url)).toMatchObject(expected);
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
      port: 5432,
      database: 'history',
      sslMode: 'verify-full',
    });
  });

  it('has all but ca ignored beside a connectionURL, which requires TLS by default', () => {
    const data = { ...keys, sslmode: 'disable', ca: 'PEM', connectionURL: 'postgres://other/d\n' };
    expect(settingsFromSecret(data)).toMatchObject({
      host: 'other',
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
  const configs = clientConfigsOf(settingsFromUrl(`postgres://db/d?sslmode=${mode}`));
  expect(configs.map(({ ssl }) => Boolean(ssl))).toEqual(order);
});
