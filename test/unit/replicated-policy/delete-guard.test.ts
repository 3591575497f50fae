import { expect, test } from 'vitest';
import {
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENT_RULES,
  PLACEMENTS,
  POLICIES,
  POLICY_SETS,
} from '../../../src/api/resources.js';
import { LABELS } from '../../../src/api/well-known.js';
import { ApiError } from '../../../src/kube/errors.js';
import { PAGE_HOLD_MS } from '../../../src/placement/page-hold.js';
import { DeleteGuard } from '../../../src/replicated-policy/delete/delete-guard.js';
import { FakeClock } from '../../support/fake-clock.js';
import { binding, decisionStatus, policy, selecting } from '../../support/objects.js';

const PLACED = [policy('p'), binding('b', 'all', ['p']), ...selecting('all', ['east'])];
const without = (resource) => PLACED.filter((manifest) => manifest.resource !== resource);

/** The guard's cache knows nothing, as if every watch lagged. Its server holds `server.manifests`. */
function setUp(manifests, failing?) {
  const [clock, server] = [new FakeClock(), { manifests, reads: 0 }];
  const list = async (wanted) => {
    server.reads++;
    if (wanted === failing) throw new ApiError(500, 'InternalError', 'down');
    return server.manifests
      .filter(({ resource }) => resource === wanted)
      .map(({ metadata, body, status }) => ({ ...body, metadata: { namespace: 'ns', ...metadata }, status }));
  };
  const guard = new DeleteGuard({
    runtime: { clock },
    client: { list, get: async (resource) => (await list(resource))[0] },
    cache: {
      root: () => undefined,
      isClusterNamespace: () => false,
      overrides: { store: { keysBy: () => new Set() } },
    },
  });
  const confirms = (cluster = 'east') =>
    guard.confirmsUnwanted(
      { namespace: 'ns', name: 'p' },
      cluster,
      clock.monotonic(),
      new AbortController().signal,
    );
  return { clock, server, guard, confirms };
}

test.each([
  ['still places the policy', PLACED, false],
  ['has no such policy', without(POLICIES), true],
  ['has it disabled', [policy('p', { disabled: true }), ...without(POLICIES)], true],
  ['has no binding', without(PLACEMENT_BINDINGS), true],
  ['has no decision', without(PLACEMENT_DECISIONS), true],
])('a server that %s decides the delete', async (_, manifests, isConfirmed) => {
  expect(await setUp(manifests).confirms()).toBe(isConfirmed);
});

test.each([POLICIES, PLACEMENT_BINDINGS, POLICY_SETS, PLACEMENTS, PLACEMENT_DECISIONS, PLACEMENT_RULES])(
  'nothing is confirmed if $plural cannot be read',
  async (failing) => {
    await expect(setUp(PLACED, failing).confirms('west')).rejects.toThrow('down');
  },
);

test('deletes that were proposed together share their reads, and a later one reads again', async () => {
  const { clock, server, guard, confirms } = setUp(without(PLACEMENT_BINDINGS));
  expect(await confirms('west')).toBe(true);
  const { reads } = server;
  expect([await confirms('east'), server.reads]).toEqual([true, reads]);
  server.manifests = PLACED;
  clock.advance(1);
  expect(await confirms('east')).toBe(false);
  clock.advance(60_000);
  expect(guard.footprint).toBe(0);
});

test('just after a start, a cluster may be between two pages, and is kept', async () => {
  const metadata = { name: 'all-2', labels: { [LABELS.placement]: 'all' } };
  const { clock, confirms } = setUp([
    ...PLACED,
    { resource: PLACEMENT_DECISIONS, metadata, status: decisionStatus([]) },
  ]);
  expect(await confirms('west')).toBe(false);
  clock.advance(PAGE_HOLD_MS);
  expect(await confirms('west')).toBe(true);
});
