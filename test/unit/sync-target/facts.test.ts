import { expect, test } from 'vitest';
import { readFacts } from '../../../src/standalone/sync-target/facts.js';
import { mockServer } from '../kube/mock-server.js';

async function factsWhere(claimsAreServed: boolean) {
  const resources = claimsAreServed
    ? [{ name: 'clusterclaims', kind: 'ClusterClaim', namespaced: false }]
    : [];
  const { client } = await mockServer(({ path, reply }) => {
    if (path === '/version') reply({ gitVersion: 'v1.34.0' });
    else if (path.endsWith('/v1alpha1')) reply({ resources });
    else reply({ code: 403, message: 'forbidden' }, 403);
  });
  return readFacts(client, new AbortController().signal);
}

test('claims that may not be read are taken for none only where there can be none', async () => {
  await expect(factsWhere(true)).rejects.toThrow('forbidden');
  expect((await factsWhere(false)).version).toBe('v1.34.0');
});
