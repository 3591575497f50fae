import { expect, test } from 'vitest';
import { checkHub } from '../../../src/operator/preflight.js';
import { mockServer, until } from '../kube/mock-server.js';

test('an interrupt does not wait for discovery', async () => {
  const { client, calls } = await mockServer();
  client.create = () => Promise.resolve({ status: { allowed: true } });
  const abort = new AbortController();
  const checked = checkHub(client, abort.signal);
  await until(() => expect(calls).not.toEqual([]));
  abort.abort(new Error('interrupted'));
  await expect(checked).rejects.toThrow('interrupted');
});
