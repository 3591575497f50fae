import { expect, onTestFinished, test } from 'vitest';
import { KubeClient } from '../../../src/kube/client.js';
import { connectionFromToken } from '../../../src/kube/connection.js';
import { mockServer, until } from './mock-server.js';

test('requests in a row share a connection, and one that hangs holds up no other', async () => {
  const sockets = [];
  const { url } = await mockServer(({ path, response }) => {
    sockets.push(response.socket);
    // Without this the server would state an idle time of its own, which an API server does not.
    if (path !== '/hang') response.setHeader('connection', 'keep-alive').end();
  });
  const client = new KubeClient({ ...connectionFromToken({ server: url, token: 'token' }), isSparing: true });
  onTestFinished(() => client.close());
  for (let index = 0; index < 3; index++) await client.text('/');
  expect(new Set(sockets).size).toBe(1);

  const hung = client.text('/hang').catch(() => 'ended');
  await client.text('/');
  await until(() => expect(sockets).toHaveLength(5));
  const [kept, spare] = new Set(sockets);
  await until(() => expect([kept.destroyed, spare.destroyed]).toEqual([false, true]));
  await client.text('/');
  expect(new Set(sockets).size).toBe(3);
  await client.close();
  expect(await hung).toBe('ended');
});
