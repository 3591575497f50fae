import { expect, test } from 'vitest';
import type { JsonObject } from '../../../src/api/json.js';
import { keyOf, versionOf } from '../../../src/api/object.js';
import type { WatchEvent } from '../../../src/kube/watch-stream.js';
import {
  EVERYTHING,
  objectOf,
  scopesAround,
  sized,
  type Scope,
} from '../../../src/runtime/cache/scope-contents.js';
import { ScopedCache } from '../../../src/runtime/cache/scoped-cache.js';
import { bothQuotas, quotaOf, withReserve } from '../../../src/runtime/quota.js';

const A = { namespace: 'n', name: 'a' };
const N = { namespace: 'n', name: '' };
const map = (name: Scope, version: number, data = '', uid = 'u'): JsonObject => ({
  metadata: { ...name, uid, resourceVersion: `${version}` },
  data,
});
const page = (version: number, ...items: JsonObject[]) => [{ resourceVersion: `${version}`, items }];

function setUp(limit = 10_000) {
  const told: string[] = [];
  const cache = new ScopedCache({
    project: (object) => object,
    onObject: (name) => told.push(keyOf(name)),
    onScope: (scope) => told.push(keyOf(scope)),
  });
  const versions = (scope: Scope) => cache.read(scope)?.map(({ resourceVersion }) => Number(resourceVersion));
  const begin = (scope: Scope) => {
    const pendingList = cache.beginList(scope);
    return (version: number, ...objects: JsonObject[]) => {
      for (const object of objects) pendingList?.add(sized(versionOf(object), object));
      pendingList?.finish(`${version}`);
      pendingList?.cancel();
    };
  };
  return { cache, told, versions, begin, quota: quotaOf(limit) };
}

test('it keeps only what is wanted, and a scope that is wanted later is unknown until it is listed', async () => {
  const { cache, told, versions, begin, quota } = setUp();
  const B = { namespace: 'n', name: 'b' };
  cache.want(A, quota);
  await cache.replace(page(2, map(A, 1), map(B, 2, 'x'.repeat(5000))));
  expect(quota.free).toBeGreaterThan(9000);
  cache.want(B, quota);
  expect([versions(A), versions(B)]).toEqual([[1], undefined]);

  told.length = 0;
  const finish = begin(B);
  cache.apply({ type: 'MODIFIED', object: map(B, 3) });
  finish(2, map(B, 2));
  expect([versions(B), told]).toEqual([[3], ['n/b']]);
});

test('a scope that outgrows the quota is let go alone, is still followed, and comes back', async () => {
  const { cache, told, versions, begin, quota } = setUp();
  const other = { namespace: 'other', name: 'a' };
  for (const scope of [N, other]) cache.want(scope, quota);
  await cache.replace(page(2, map(A, 1), map(other, 2)));
  const large = map({ namespace: 'n', name: 'large' }, 3, 'x'.repeat(10_000));
  cache.apply({ type: 'ADDED', object: large });
  expect([versions(N), versions(other), cache.mayFit(N)]).toEqual([undefined, [2], false]);

  told.length = 0;
  cache.apply({ type: 'MODIFIED', object: map(A, 4) });
  const finishStale = begin(N);
  cache.apply({ type: 'DELETED', object: map({ namespace: 'n', name: 'large' }, 5) });
  finishStale(4, map(A, 4), large);
  expect([versions(N), told, cache.mayFit(N)]).toEqual([undefined, ['n/a', 'n/large'], true]);
  begin(N)(5, map(A, 4));
  expect(versions(N)).toEqual([4]);
});

test('it does not go back behind our own write or deletion', async () => {
  const { cache, versions, quota } = setUp();
  cache.want(A, quota);
  await cache.replace(page(1, map(A, 1)));
  cache.record(map(A, 3));
  cache.apply({ type: 'MODIFIED', object: map(A, 2) });
  expect(versions(A)).toEqual([3]);
  cache.recordDeletion(A, 'u');
  cache.apply({ type: 'MODIFIED', object: map(A, 3) });
  expect(versions(A)).toEqual([]);
  cache.apply({ type: 'DELETED', object: map(A, 4) });
  cache.apply({ type: 'ADDED', object: map(A, 5, '', 'next') });
  expect(versions(A)).toEqual([5]);
});

test('an object that is too deep is refused, and is not absent', () => {
  const deep = { ...map(A, 1), data: JSON.parse(`${'['.repeat(6000)}${']'.repeat(6000)}`) };
  expect(() => objectOf('Widget', sized(versionOf(deep), deep))).toThrow(
    'Widget n/a is nested more than 500',
  );
});

test('a reserve is free whatever others have taken', () => {
  const shared = quotaOf(100);
  const member = () => bothQuotas(quotaOf(500), withReserve(10, shared));
  const [one, other] = [member(), member()];
  one.take(110);
  expect([one.free, other.free]).toEqual([0, 10]);
  one.take(-105);
  expect([one.free, other.free]).toEqual([105, 110]);
});

test.each(Array.from({ length: 6 }, (_, seed) => seed + 1))(
  'under any order of changes, lists and lagging events, a reader is right or has been told (seed %i)',
  async (seed) => {
    let state = seed;
    const below = (count: number) => (state = (state * 48271) % 2147483647) % count;
    const pick = <T>(items: readonly T[]): T => items[below(items.length)]!;
    const names = ['n', 'm'].flatMap((namespace) => ['a', 'b', 'c'].map((name) => ({ namespace, name })));
    const scopes = [EVERYTHING, N, { namespace: 'm', name: '' }, ...names];
    const isIn = (scope: Scope, name: Scope) => scopesAround(name).some((one) => keyOf(one) === keyOf(scope));

    const server = new Map<string, JsonObject>();
    let [revision, events]: [number, WatchEvent[]] = [1, []];
    const listOf = (scope: Scope) =>
      [...server]
        .sort(([left], [right]) => (left < right ? -1 : 1))
        .map(([, object]) => object)
        .filter((object) => isIn(scope, versionOf(object)));
    /** By scope, what its reader has read and has not been told to read again. */
    const believed = new Map<Scope, unknown>();
    const wanted = new Set<Scope>();
    const quota = quotaOf(8000);
    const cache = new ScopedCache({
      project: (object) => object,
      onObject: (name) =>
        scopes.filter((scope) => isIn(scope, name)).forEach((scope) => believed.delete(scope)),
      onScope: (scope) => believed.delete(scope),
    });
    const underWay: (() => Promise<void> | void)[] = [];
    let isListing = false;
    const finishOne = () => underWay.splice(below(underWay.length), 1)[0]!();
    const relist = () => {
      isListing = true;
      let arrive!: () => void;
      const arrived = new Promise<void>((resolve) => (arrive = resolve));
      const pages = page(revision, ...listOf(EVERYTHING));
      events = [];
      const done = cache.replace(
        (async function* () {
          await arrived;
          yield* pages;
        })(),
      );
      underWay.push(async () => {
        arrive();
        await done;
        isListing = false;
      });
    };
    const change = () => {
      const name = pick(names);
      const [old, isOwn] = [server.get(keyOf(name)), below(3) === 0];
      const uid = old ? versionOf(old).uid : `u${revision}`;
      const object = map(name, ++revision, 'x'.repeat(below(3) * 500), uid);
      const type = !old ? 'ADDED' : below(3) === 0 ? 'DELETED' : 'MODIFIED';
      events.push({ type, object });
      if (type === 'DELETED') server.delete(keyOf(name));
      else server.set(keyOf(name), object);
      if (isOwn && type === 'DELETED') cache.recordDeletion(name, uid);
      else if (isOwn) cache.record(object);
    };
    const read = (scope: Scope) => {
      wanted.add(scope);
      cache.want(scope, quota);
      const held = cache.read(scope)?.map(({ object }) => object);
      const [pendingList, version, objects] = [cache.beginList(scope), revision, listOf(scope)];
      believed.set(scope, held ?? objects);
      underWay.push(() => {
        for (const object of objects) pendingList?.add(sized(versionOf(object), object));
        pendingList?.finish(`${version}`);
        pendingList?.cancel();
      });
    };

    let checkedHeld = 0;
    for (let round = 0; round < 400; round++) {
      for (let step = 0; step < 12; step++) {
        const [choice, scope] = [below(20), pick(scopes)];
        if (choice < 5) change();
        else if (choice < 10) read(scope);
        else if (choice < 13 && underWay.length > 0) await finishOne();
        else if (choice < 17 && !isListing && events.length > 0) cache.apply(events.shift()!);
        else if (choice === 17 && !isListing) relist();
        else if (choice > 17 && wanted.delete(scope)) {
          cache.release(scope);
          believed.delete(scope);
        }
        expect(quota.free).toBeGreaterThanOrEqual(0);
      }
      while (underWay.length > 0) await finishOne();
      for (const event of events.splice(0)) cache.apply(event);
      for (const [scope, objects] of believed) expect(objects).toEqual(listOf(scope));
      for (const scope of [...wanted].filter((one) => cache.holds(one))) {
        expect(cache.read(scope)?.map(({ object }) => object)).toEqual(listOf(scope));
        checkedHeld++;
      }
    }
    expect(checkedHeld).toBeGreaterThan(400);
    cache.releaseAll();
    expect(quota.free).toBe(8000);
  },
);
