import { expect, test } from 'vitest';
import { WatchRegistry } from '../../../src/runtime/cache/watch-registry.js';
import { fakeRuntime } from '../kube/mock-server.js';

test('a watch starts with its first reader, keeps each scope that has one, and stops with its last', async () => {
  const calls: string[] = [];
  const registry = new WatchRegistry(fakeRuntime().log);
  let readers;
  const open = (given) => {
    readers = given;
    calls.push('open');
    return {
      want: () => undefined,
      release: ({ name }) => calls.push(`release ${name}`),
      stop: async () => void calls.push('stop'),
    };
  };
  const hold = (reader: string, name: string) => ({ key: 'maps', scope: { namespace: 'ns', name }, reader });
  const holds = [hold('one', 'a'), hold('two', 'a'), hold('three', '')];
  for (const each of holds) registry.acquire(each, 'kind', open);
  expect(readers.around({ namespace: 'ns', name: 'a' }).sort()).toEqual(['one', 'three', 'two']);
  expect(readers.around({ namespace: 'ns', name: 'b' })).toEqual(['three']);

  registry.release(holds[0]);
  registry.release(holds[0]);
  expect([calls, registry.inGroup('kind').size]).toEqual([['open'], 1]);
  for (const each of holds) registry.release(each);
  expect(calls).toEqual(['open', 'release a', 'release ', 'stop']);
  await registry.stop();
  expect(registry.footprint).toBe(0);
});
