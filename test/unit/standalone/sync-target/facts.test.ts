import { expect, test } from 'vitest';
import { maxReusesAmong, readFacts } from '../../../../src/standalone/sync-target/read-facts.js';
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
  expect((await factsWhere(false)).facts.version).toBe('v1.34.0');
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
  expect((await withCapacity({ cpu: '500m' })).facts.capacity).toEqual({ cpu: '2500m' });
  await expect(factsFrom(({ fail }) => fail(403))).rejects.toThrow('status 403');
  const many = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`r${index}`, '1']));
  await expect(withCapacity(many)).rejects.toThrow('limit of 100 kinds of resource');
});

test('a large fleet takes over the version and the lack of claims, and nothing else, for a few readings', async () => {
  let [gitVersion, cpu, claims] = ['v1.33.0', '1', undefined];
  const { client } = await mockServer(({ path, reply, fail }) => {
    if (path === '/version') reply({ gitVersion });
    else if (path.endsWith('/nodes')) reply({ items: [{ status: { capacity: { cpu } } }] });
    else if (path.endsWith('/clusterclaims') && claims) reply({ items: claims });
    else fail(404);
  });
  let earlier;
  const read = async () => {
    earlier = await readFacts(client, new AbortController().signal, { earlier, maxReuses: 2 });
    const { version, capacity, claims } = earlier.facts;
    return [version, capacity.cpu, claims.some(({ name }) => name === 'region')];
  };
  expect(await read()).toEqual(['v1.33.0', '1', false]);
  [gitVersion, cpu, claims] = ['v1.34.0', '2', []];
  expect([await read(), await read(), await read()]).toEqual([
    ['v1.33.0', '2', false],
    ['v1.33.0', '2', false],
    ['v1.34.0', '2', false],
  ]);
  claims = [{ metadata: { name: 'region' }, spec: { value: 'north' } }];
  expect(await read()).toEqual(['v1.34.0', '2', true]);
});

test('only a fleet of over 200 takes anything over', () => {
  expect([0, 1, 200, 201, 400, 401, 801, 5000].map(maxReusesAmong)).toEqual([0, 0, 0, 1, 1, 2, 4, 4]);
});
