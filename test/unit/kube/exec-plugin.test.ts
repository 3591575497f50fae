import { readFileSync } from 'node:fs';
import { afterAll, expect, test } from 'vitest';
import { connectionFromContext } from '../../../src/kube/connection-from-context.js';
import { ScratchFolder } from '../../../src/sandbox/scratch-folder.js';

const folder = new ScratchFolder();
afterAll(() => folder.remove());

const apiVersion = 'client.authentication.k8s.io/v1';
const cluster = { server: 'https://127.0.0.1' };
const plugin = (script: string, more = {}) => ({
  exec: { apiVersion, command: 'sh', args: ['-c', script], ...more },
});
const answer = (status: object) => `echo '${JSON.stringify({ status })}'`;

test("a plug-in is told of the cluster in the protocol's form", async () => {
  const seen = folder.write('info', '');
  const extensions = [{ name: 'client.authentication.k8s.io/exec', extension: { audience: 'hub' } }];
  await connectionFromContext({
    cluster: {
      ...cluster,
      'certificate-authority': folder.write('ca', 'PEM'),
      'tls-server-name': 'hub',
      extensions,
    },
    user: plugin(`printf %s "$KUBERNETES_EXEC_INFO" > '${seen}'; ${answer({ token: 't' })}`, {
      provideClusterInfo: true,
    }),
  });
  expect(JSON.parse(readFileSync(seen, 'utf8'))).toEqual({
    apiVersion,
    kind: 'ExecCredential',
    spec: {
      interactive: false,
      cluster: {
        ...cluster,
        'tls-server-name': 'hub',
        'certificate-authority-data': btoa('PEM'),
        config: { audience: 'hub' },
      },
    },
  });
});

test.each([
  ['no expiry', undefined, 1],
  ['an expiry to come', '2999-01-01T00:00:00Z', 1],
  ['an expiry that has passed', '2001-01-01T00:00:00Z', 2],
])(
  'after an answer with %s, the next minute has run it $2 times',
  async (name, expirationTimestamp, runs) => {
    let now = 0;
    const log = folder.write(name, '');
    const user = plugin(`printf x >> '${log}'; ${answer({ token: 't', expirationTimestamp })}`);
    const { credentials } = await connectionFromContext({ cluster, user }, () => now);
    now += 60_000;
    expect((await credentials.current()).headers).toEqual({ authorization: 'Bearer t' });
    expect(readFileSync(log, 'utf8')).toHaveLength(runs);
  },
);

test('a plug-in can give a client certificate', async () => {
  const user = plugin(answer({ clientCertificateData: 'CERT', clientKeyData: 'KEY' }));
  const { credentials } = await connectionFromContext({ cluster, user });
  expect(await credentials.current()).toMatchObject({ cert: 'CERT', key: 'KEY', headers: {} });
});

test.each([
  ['ended with status 3: log in again', plugin('echo hunter2; echo "log in again" >&2; exit 3')],
  ['did not print an ExecCredential', plugin(answer({ tokn: 'hunter2' }))],
  [
    'is not installed. Ask the platform team',
    { exec: { command: `${folder.path}/absent`, installHint: 'Ask the platform team\n' } },
  ],
  ['needs a terminal', plugin(answer({ token: 'hunter2' }), { interactiveMode: 'Always' })],
])('the operator says that a plug-in %s, and quotes none of its output', async (message, user) => {
  const error = String(await connectionFromContext({ cluster, user }).catch((caught: unknown) => caught));
  expect(error).toContain(message);
  expect(error).not.toContain('hunter2');
});

test('the operator ends a plug-in that hangs', async () => {
  const connecting = connectionFromContext(
    { cluster, user: plugin('trap "" TERM; exec sleep 1000') },
    undefined,
    { timeoutMs: 50 },
  );
  await expect(connecting).rejects.toThrow('gave no answer in 0.05 seconds');
});
