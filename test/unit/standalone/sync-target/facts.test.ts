import { expect, test } from 'vitest';
import { readFacts } from '../../../../src/standalone/sync-target/facts.js';
import { mockServer, type Call } from '../../kube/mock-server.js';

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

async function factsFrom(secondPage: (call: Call) => void) {
  const { client } = await mockServer((call) => {
    if (call.path === '/version') call.reply({ gitVersion: 'v1.34.0' });
    else if (!call.path.endsWith('/nodes')) call.fail(404);
    else if (call.query.continue) secondPage(call);
    else call.reply({ metadata: { continue: 'more' }, items: [{ status: { capacity: { cpu: '2' } } }] });
  });
  return readFacts(client, new AbortController().signal);
}

test('nodes are summed over all pages, and never over some', async () => {
  const withCapacity = (capacity: object) =>
    factsFrom(({ reply }) => reply({ items: [{ status: { capacity } }] }));
  expect((await withCapacity({ cpu: '500m' })).capacity).toEqual({ cpu: '2500m' });
  await expect(factsFrom(({ fail }) => fail(403))).rejects.toThrow('status 403');
  const many = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`r${index}`, '1']));
  await expect(withCapacity(many)).rejects.toThrow('limit of 100 kinds of resource');
});
