import { UnsecuredJWT } from 'jose';
import { expect, test } from 'vitest';
import { DEFAULT_TOKEN_REFRESH, renewalDelayMs } from '../../../src/token/renewal.js';
import { getToken } from '../../../src/token/token.js';
import { FakeClock } from '../../support/fake-clock.js';
import { mockServer, until } from '../kube/mock-server.js';

const account = { namespace: 'ns', name: 'reader' };
const jwt = (iat: number, name = 'reader') =>
  new UnsecuredJWT({ sub: `system:serviceaccount:ns:${name}`, iat, exp: iat + 3600 }).encode();

test.each([
  [7_200_000, 0, 6_900_000],
  [7_200_000, 1, 6_600_000],
  [600_000, 1, 300_000],
  [0, 0.5, 1000],
])('a token of %i ms with jitter %d is renewed after %i ms', (lifetimeMs, random, expected) => {
  expect(renewalDelayMs(lifetimeMs, DEFAULT_TOKEN_REFRESH, random)).toBe(expected);
});

test('renews by the lifetime that was granted, and keeps the old token while it retries', async () => {
  const { client, calls } = await mockServer((call, index) =>
    index === 1 || index === 2 ? call.fail(403) : call.reply({ status: { token: jwt(index) } }),
  );
  const [clock, abort] = [new FakeClock(), new AbortController()];
  const expired: boolean[] = [];
  const token = await getToken(
    client,
    account,
    { ...DEFAULT_TOKEN_REFRESH, onFailedRefresh: (_, state) => expired.push(state.expired) },
    { clock, signal: abort.signal },
  );
  expect(calls[0]?.path).toBe('/api/v1/namespaces/ns/serviceaccounts/reader/token');
  expect(JSON.parse(calls[0]!.body).spec).toEqual({ expirationSeconds: 7200 });
  expect(clock.pending[0]).toBeGreaterThanOrEqual(3_000_000);
  clock.advance(3_300_000);
  await until(() => expect(expired).toEqual([false]));
  expect(clock.pending[0]).toBeLessThan(1600);
  clock.advance(300_000);
  await until(() => expect(expired).toEqual([false, true]));
  expect(token.current()).toBe(jwt(0));
  clock.advance(3200);
  await until(() => expect(token.current()).toBe(jwt(3)));
  abort.abort();
  await token.stopped;
  expect(clock.pending).toEqual([]);
});

test.each([
  ['another account', { status: { token: jwt(0, 'other') } }, 200],
  ['Invalid JWT', { status: { token: 'opaque' } }, 200],
  ['malformed', {}, 200],
  ['not found', { message: 'not found' }, 404],
])('a first request that fails with "%s" leaves no timer', async (message, answer, status) => {
  const { client } = await mockServer((call) => call.reply(answer, status));
  const options = { clock: new FakeClock(), signal: new AbortController().signal };
  await expect(getToken(client, account, undefined, options)).rejects.toThrow(message);
  expect(options.clock.pending).toEqual([]);
});
