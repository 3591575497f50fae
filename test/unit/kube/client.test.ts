import { getEventListeners, once } from 'node:events';
import { Readable } from 'node:stream';
import fc from 'fast-check';
import { describe, expect, onTestFinished, test } from 'vitest';
import { CONFIG_MAPS } from '../../../src/api/resources.js';
import { KubeClient } from '../../../src/kube/client.js';
import { connectionFromToken } from '../../../src/kube/connection.js';
import { Discovery } from '../../../src/kube/discovery.js';
import { ConnectionError } from '../../../src/kube/errors.js';
import { readEvents, type WatchEvent } from '../../../src/kube/watch-stream.js';
import { mockServer, until } from './mock-server.js';

const target = { namespace: 'ns', name: 'a' };

describe('resending', () => {
  test.each([
    [429, '0', 11],
    [503, '0', 11],
    [429, undefined, 1],
    [500, 'soon', 1],
    [403, '0', 1],
  ])('a write answered %i with Retry-After %s is sent %i times', async (status, after, times) => {
    const { client, calls } = await mockServer((call) =>
      call.fail(status, after ? { 'retry-after': after } : {}),
    );
    await expect(client.patch(CONFIG_MAPS, target, { a: null })).rejects.toMatchObject({ status });
    expect(calls.map(({ body }) => body)).toEqual(Array(times).fill('{"a":null}'));
  });

  test.each(['abort', 'close'])('%s ends the wait for Retry-After', async (how) => {
    const { url } = await mockServer((call) => call.fail(429, { 'retry-after': '60' }));
    const statuses: number[] = [];
    const client = new KubeClient(connectionFromToken({ server: url, token: 't' }), {
      onResponse: (_, status) => statuses.push(status),
    });
    onTestFinished(() => client.close());
    const abort = new AbortController();
    const outcome = client.get(CONFIG_MAPS, target, abort).catch((error: unknown) => error);
    await until(() => expect(statuses).toEqual([429]));
    if (how === 'abort') abort.abort();
    else await client.close();
    expect(await outcome).toBeInstanceOf(Error);
  });

  test.each([
    ['GET', 3],
    ['POST', 1],
    ['PUT', 1],
    ['PATCH', 1],
    ['DELETE', 1],
  ] as const)('a %s whose connection is reset is sent %i times', async (method, times) => {
    const { client, calls } = await mockServer(({ response }) => response.socket?.resetAndDestroy());
    await expect(client.request({ method, path: '/x' })).rejects.toBeInstanceOf(ConnectionError);
    expect(calls).toHaveLength(times);
  });

  test.each([
    ['Bearer 2', 'ok'],
    ['nothing', 'status 401'],
  ])('a 401 refreshes the credentials once, where the server accepts %s', async (accepted, expected) => {
    const { client, calls } = await mockServer((call) =>
      call.headers.authorization === accepted ? call.response.end('ok') : call.fail(401),
    );
    let generation = 1;
    const renewing = client.withCredentials({
      current: () => ({ headers: { authorization: `Bearer ${generation}` } }),
      reject: () => ++generation > 0,
    });
    onTestFinished(() => renewing.close());
    expect(await renewing.text('/x').catch((error: Error) => error.message)).toBe(expected);
    expect(calls.map(({ headers }) => headers.authorization)).toEqual(['Bearer 1', 'Bearer 2']);
  });
});

describe('a request with a signal', () => {
  const reason = new Error('no longer wanted');

  test('is not sent if that has aborted', async () => {
    const { client, calls } = await mockServer((call) => call.reply({}));
    await expect(client.delete(CONFIG_MAPS, target, { signal: AbortSignal.abort(reason) })).rejects.toBe(
      reason,
    );
    await client.get(CONFIG_MAPS, target);
    expect(calls.map(({ method }) => method)).toEqual(['GET']);
  });

  test.each(['before', 'within'])('is broken off %s its answer', async (when) => {
    const { client, next } = await mockServer();
    const abort = new AbortController();
    const outcome = client.text('/x', abort).catch((error: unknown) => error);
    const { response } = await next();
    if (when === 'within') await new Promise((resolve) => response.write('a part', resolve));
    const closed = once(response, 'close');
    abort.abort(reason);
    expect(await outcome).toBe(reason);
    await closed;
    await until(() => expect(getEventListeners(abort.signal, 'abort')).toEqual([]));
  });

  test('gets an answer that is split within a character, and leaves no listener', async () => {
    const bytes = Buffer.from('aé');
    const { client } = await mockServer(({ response }) =>
      response.write(bytes.subarray(0, 2), () => response.end(bytes.subarray(2))),
    );
    const { signal } = new AbortController();
    expect(await client.text('/x', { signal })).toBe('aé');
    await until(() => expect(getEventListeners(signal, 'abort')).toEqual([]));
  });
});

test('an answer that breaks off is not taken for a whole one', async () => {
  const { client } = await mockServer(({ response }) => response.write('a part', () => response.destroy()));
  await expect(client.text('/x')).rejects.toBeInstanceOf(ConnectionError);
});

test('requests share a bounded set of connections', async () => {
  const sockets = new Set<unknown>();
  const { client } = await mockServer((call) => {
    sockets.add(call.response.socket);
    call.reply({});
  });
  await Promise.all(Array.from({ length: 200 }, () => client.get(CONFIG_MAPS, target)));
  expect(sockets.size).toBeLessThanOrEqual(64);
});

test('a delete carries its uid, and 404 is success', async () => {
  const { client, calls } = await mockServer((call) => call.fail(404));
  expect(await client.delete(CONFIG_MAPS, { ...target, uid: 'u' })).toBeUndefined();
  expect(calls[0]?.body).toBe('{"preconditions":{"uid":"u"}}');
});

test.each(['', '..', 'a/b', 'a%2Fb'])('the name %j is never sent', async (name) => {
  const { client, calls } = await mockServer();
  await expect(client.get(CONFIG_MAPS, { namespace: 'ns', name })).rejects.toThrow('not a valid name');
  expect(calls).toEqual([]);
});

test('an answer without items is not an empty list', async () => {
  const { client } = await mockServer((call) => call.reply({ kind: 'Status' }));
  await expect(client.list(CONFIG_MAPS)).rejects.toThrow('not a list');
});

test('discovery shares one request, and believes an absence only briefly', async () => {
  const resources = [{ name: 'things', kind: 'Thing', namespaced: true }];
  const { client, calls } = await mockServer((call, index) =>
    index ? call.reply({ resources }) : call.fail(404),
  );
  let now = 0;
  const discovery = new Discovery(client, () => now);
  const find = () => discovery.find('example.com/v1', 'Thing');
  expect([...(await Promise.all([find(), find()])), await find()]).toEqual([undefined, undefined, undefined]);
  now = 2000;
  expect(await find()).toMatchObject({ plural: 'things' });
  expect(calls).toHaveLength(2);
});

test('discovery refuses a document past its limit', async () => {
  const resources = Array.from({ length: 30_000 }, () => ({
    name: 'things',
    kind: 'Thing',
    namespaced: true,
  }));
  const { client } = await mockServer((call) => call.reply({ resources }));
  await expect(new Discovery(client).find('example.com/v1', 'Thing')).rejects.toThrow('limit of 4 MiB');
});

test('watch events do not depend on where chunks split', async () => {
  const texts = fc.array(fc.string({ unit: 'grapheme' }));
  await fc.assert(
    fc.asyncProperty(
      texts,
      fc.array(fc.integer({ min: 1, max: 9 }), { minLength: 1 }),
      async (notes, sizes) => {
        const sent = notes.map((note) => ({ type: 'ADDED', object: { note: `${note}\n€` } }));
        const bytes = Buffer.from(`${sent.map((event) => `${JSON.stringify(event)}\n`).join('')}{"type":"AD`);
        const chunks: Buffer[] = [];
        for (let at = 0; at < bytes.length;)
          chunks.push(bytes.subarray(at, (at += sizes[chunks.length % sizes.length]!)));
        const received: WatchEvent[] = [];
        await readEvents(Readable.from(chunks), (event) => received.push(event));
        expect(received).toEqual(sent);
      },
    ),
    { seed: 3 },
  );
});
