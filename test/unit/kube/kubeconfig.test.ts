import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { delimiter, dirname, join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { UserError } from '../../../src/api/errors.js';
import { connectionFromContext } from '../../../src/kube/connection-from-context.js';
import { findContext, type KubeconfigOptions } from '../../../src/kube/kubeconfig.js';

const folder = mkdtempSync(join(tmpdir(), 'kubeconfig-'));
afterAll(() => rmSync(folder, { recursive: true }));

function write(name: string, content: string | object): string {
  const path = join(folder, name);
  mkdirSync(dirname(path), { recursive: true });
  writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content));
  return path;
}
const config = (server: string) => ({
  'current-context': 'x',
  contexts: [{ name: 'x', context: { cluster: 'c' } }],
  clusters: [{ name: 'c', cluster: { server } }],
});
const find = (options: KubeconfigOptions) =>
  findContext({
    serviceAccountFolder: join(folder, 'pod'),
    ...options,
    env: { HOME: join(folder, 'empty'), ...options.env },
  });

const [flag, listed] = [write('flag', config('flag')), write('listed', config('listed'))];
write('home/.kube/config', config('home'));
write('pod/token', 'token');
const home = { HOME: join(folder, 'home') };
const pod = { ...home, KUBERNETES_SERVICE_HOST: '::1', KUBERNETES_SERVICE_PORT: '443' };

test.each<[string, KubeconfigOptions]>([
  ['flag', { kubeconfig: flag, env: { ...pod, KUBECONFIG: listed } }],
  ['listed', { env: { ...pod, KUBECONFIG: listed } }],
  ['https://[::1]:443', { env: pod }],
  ['home', { env: pod, serviceAccountFolder: join(folder, 'empty') }],
  ['home', { env: { ...home, KUBECONFIG: '' } }],
])('the lookup order gives %s', (server, options) => expect(find(options).cluster.server).toBe(server));

test('files merge: the first definition wins, and paths are relative to their own file', () => {
  const first = write('one/config', { 'current-context': 'y', clusters: config('first').clusters });
  const second = write('two/config', {
    ...config('second'),
    contexts: [{ name: 'y', context: { cluster: 'c', user: 'u', namespace: 'ns' } }],
    users: [{ name: 'u', user: { tokenFile: 'token', exec: { command: './login' } } }],
  });
  expect(
    find({ env: { KUBECONFIG: [join(folder, 'absent'), first, second].join(delimiter) } }),
  ).toMatchObject({
    cluster: { server: 'first' },
    user: { tokenFile: join(folder, 'two/token'), exec: { command: join(folder, 'two/login') } },
    namespace: 'ns',
  });
});

test.each<[string, KubeconfigOptions]>([
  ['No kubeconfig was found', {}],
  ['no such file', { env: { ...home, KUBECONFIG: join(folder, 'absent') } }],
  ['no current context', { kubeconfig: write('blank', '') }],
  ['no context named "z"', { kubeconfig: flag, context: 'z' }],
  ['Cannot read', { kubeconfig: write('broken', 'token: hunter2: [') }],
  ['malformed', { kubeconfig: write('misshapen', { users: 'hunter2' }) }],
])('says "%s" and quotes no content', (message, options) => {
  expect(() => find(options)).toThrow(UserError);
  expect(() => find(options)).toThrow(message);
  expect(() => find(options)).not.toThrow('hunter2');
});

const cluster = { server: 'https://127.0.0.1' };

test('a token file is read again each minute, and its last token outlives a failed read', async () => {
  let now = 0;
  const tokenFile = write('rotating', 'one\n');
  const { credentials } = await connectionFromContext({ cluster, user: { tokenFile } }, () => now);
  const at = async (time: number) => {
    now = time;
    return (await credentials.current()).headers.authorization;
  };
  write('rotating', 'two');
  expect([await at(59_999), await at(60_000)]).toEqual(['Bearer one', 'Bearer two']);
  expect(credentials.reject(await credentials.current())).toBe(false);
  rmSync(tokenFile);
  expect(await at(120_000)).toBe('Bearer two');
  write('rotating', 'three');
  expect(await at(180_000)).toBe('Bearer three');
});

test.each([
  ['a missing token file', { tokenFile: join(folder, 'absent') }],
  ['a missing plug-in', { exec: { command: join(folder, 'absent') } }],
  ['a plug-in that prints no credential', { exec: { command: process.execPath, args: ['-p', '"hunter2"'] } }],
])('%s is a plain error', async (_, user) => {
  const error = await connectionFromContext({ cluster, user }).catch((caught: unknown) => caught);
  expect(error).toBeInstanceOf(UserError);
  expect(String(error)).not.toContain('hunter2');
});
