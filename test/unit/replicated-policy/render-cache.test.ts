import { expect, test } from 'vitest';
import type { WantedReplica } from '../../../src/replicated-policy/gate-contract.js';
import type { Origin } from '../../../src/replicated-policy/render/origin.js';
import { RenderCache } from '../../../src/replicated-policy/render/render-cache.js';
import type { Previous, RenderRequest } from '../../../src/replicated-policy/render/renderer.js';

const ORIGIN: Origin = { inputs: 'i', trigger: 't' };
const specWith = (text: string) => ({
  disabled: false,
  'policy-templates': [{ objectDefinition: { text } }],
});
const LARGE = specWith('x'.repeat(10 * 2 ** 20));

/** Ten renders of 10 MiB, of which six fit. */
function setUp(origin?: Origin) {
  const calls: { key: string; previous: Previous | undefined }[] = [];
  const cache = new RenderCache(
    {
      render: ({ wanted: { key } }, previous) => {
        calls.push({ key, previous });
        return Promise.resolve({
          replica: { namespace: key, name: 'p', spec: LARGE },
          exposedSecrets: [],
          origin,
        });
      },
      forget: () => undefined,
    },
    { of: () => undefined },
  );
  const fleetOf = (namespace: string): WantedReplica[] => {
    const content = { root: { uid: '', namespace, name: 'p', spec: specWith('') }, setMembers: {} };
    return Array.from({ length: 10 }, (_, index) => ({
      key: namespace + index,
      cluster: '',
      content,
      target: {},
    }));
  };
  const pass = async (fleet: readonly WantedReplica[]): Promise<string[]> => {
    calls.length = 0;
    for (const wanted of fleet) {
      await cache.get({ wanted } as RenderRequest);
      cache.keepIfItFits(wanted);
    }
    return calls.map(({ key }) => key);
  };
  return { cache, calls, fleetOf, pass };
}

test('renders that do not fit stay current, and are made again until there is room', async () => {
  const { cache, fleetOf, pass } = setUp();
  const fleet = fleetOf('a');
  await pass(fleet);
  expect(fleet.every((wanted) => cache.isCurrent(wanted))).toBe(true);
  cache.forget('a0');
  expect(await pass(fleet.slice(1))).toEqual(['a6', 'a7', 'a8', 'a9']);
  expect(await pass(fleet.slice(1))).toEqual(['a7', 'a8', 'a9']);
});

test("random values take no other namespace's room, and those that are dropped keep their origin", async () => {
  const { calls, fleetOf, pass } = setUp(ORIGIN);
  const fleet = [...fleetOf('a').slice(0, 7), ...fleetOf('b').slice(0, 6)];
  await pass(fleet);
  await pass(fleet);
  expect(calls).toEqual([{ key: 'a6', previous: { origin: ORIGIN } }]);
});
