import { describe, expect, it, vi } from 'vitest';
import type { JsonObject } from '../../../src/api/json.js';
import { parseOverride, type PolicyOverride } from '../../../src/api/override.js';
import { MANAGED_CLUSTERS } from '../../../src/api/resources.js';
import { parseRollout, type Rollout } from '../../../src/api/rollout.js';
import { formatTime } from '../../../src/api/time.js';
import { ANNOTATIONS, LABELS } from '../../../src/api/well-known.js';
import type { Access } from '../../../src/dashboard/access.js';
import { exportFilterOf } from '../../../src/dashboard/fleet/export.js';
import { standingsOf, type HeldCell } from '../../../src/dashboard/fleet/holds.js';
import { LiveMatrix, REFRESH_MS } from '../../../src/dashboard/fleet/live-matrix.js';
import { messageBetween, viewOf } from '../../../src/dashboard/fleet/matrix.js';
import { cacheObject, type CachedObject } from '../../../src/hub/cached-object.js';
import { cachePolicy, type CachedPolicy } from '../../../src/hub/cached-policy.js';
import { Store } from '../../../src/runtime/cache/store.js';
import { FakeClock } from '../../support/fake-clock.js';
import { definition, templates } from '../../support/objects.js';
import { holding, named } from '../../support/rollout.js';
import { HOUR_MS } from '../../support/windows.js';
import { placingEverywhere } from './placing.js';

const cacheWithParts = (object) => cachePolicy(object, undefined, { withParts: true });
const VERSION = { uid: 'u', resourceVersion: '1', generation: 1 };
const ADMIN: Access = { user: 'admin', clusters: 'all', policies: 'all' };

function rolloutOf(name: string, status: JsonObject, spec: JsonObject = {}): Rollout {
  const waves = [{ name: 'all', clusterSelector: {} }];
  return parseRollout({
    metadata: { namespace: 'ns', name, ...VERSION },
    spec: { targetRef: { kind: 'Policy', name }, waves, ...spec },
    status: { phase: 'Progressing', revision: 2, completedRevision: 1, ...status },
  });
}
const waiting = (count: number): JsonObject => ({
  waves: [{ name: 'all', phase: 'Pending', waiting: count }],
});

/** Each root wants `v2` on every cluster, and each replica has `delivered`. */
function setUp(
  clusterNames: readonly string[],
  roots: readonly string[],
  delivered = holding('v1'),
  owned = true,
) {
  const clock = new FakeClock();
  const clusters = new Store<CachedObject>();
  const policies = new Store<CachedPolicy, 'namespace' | 'name' | 'dependencySet'>({
    namespace: () => [],
    name: ({ name }) => [name],
    dependencySet: () => [],
  });
  const rollouts = new Store<Rollout, 'namespace'>({ namespace: () => [] });
  const overrides = new Store<PolicyOverride, 'root'>({ root: ({ rootKey }) => [rootKey] });
  const addCluster = (name: string) =>
    clusters.set(cacheObject(MANAGED_CLUSTERS)({ metadata: { name, labels: { name }, ...VERSION } }));
  for (const name of clusterNames) addCluster(name);
  for (const root of roots) {
    const status = { status: clusterNames.map((clustername) => ({ clustername, compliant: 'Compliant' })) };
    policies.set(
      cachePolicy({ metadata: { namespace: 'ns', name: root, ...VERSION }, spec: holding('v2'), status }),
    );
    const metadata = { name: `ns.${root}`, labels: { [LABELS.rootPolicy]: `ns.${root}` }, ...VERSION };
    const replica = cacheWithParts({
      metadata,
      spec: { disabled: false, ...delivered },
      status: { compliant: 'Compliant' },
    });
    for (const namespace of owned ? clusterNames : []) policies.set({ ...replica, namespace });
  }
  const fleet = new LiveMatrix(
    {
      ...placingEverywhere('ns', roots, clusterNames),
      policies: { store: policies },
      clusters: { store: clusters },
      rollouts: { store: rollouts },
      overrides: { store: overrides },
      namespaces: { store: new Store() },
      windows: { store: new Store() },
      sets: { store: new Store({ member: () => [] }) },
      requirementOf: () => undefined,
      owns: () => owned,
      root: (key) => [policies.get(key)].find((policy) => policy?.kind === 'root'),
    },
    clock,
  );
  const view = (access = ADMIN) => {
    clock.advance(REFRESH_MS);
    return viewOf(fleet.current(), access);
  };
  const exempt = (cluster: string, expiresAt?: string) => {
    const spec = { policyName: 'p', reason: 'r', clusterSelector: named(cluster), exempt: true, expiresAt };
    overrides.set(parseOverride({ metadata: { namespace: 'ns', name: cluster, ...VERSION }, spec }));
  };
  return { clock, addCluster, rollouts, view, exempt };
}

describe('a cell', () => {
  const receipt = { rollout: 'u', revision: 2, at: '', after: {} };
  const failures = [{ cluster: 'a', policy: 'p', reason: 'TemplateError', message: '' }];
  const rollback = { cause: 'Requested', toRevision: 1, startedAt: '', staged: false, halted: false };
  const removals = { id: 1, held: true, clusters: 1 };
  const unknown = { content: 'unknown' } as const;
  it.each<[string, JsonObject, Omit<HeldCell, 'cluster'>[], string]>([
    [
      'waits only if it lacks the change',
      waiting(2),
      [{ content: 'behind' }, { content: 'current' }, { content: 'absent' }],
      'held free held',
    ],
    ['is repaired at once if it has had the revision', waiting(1), [{ content: 'behind', receipt }], 'free'],
    [
      'waits if the count takes in all that could',
      waiting(2),
      [unknown, unknown, { ...unknown, receipt }],
      'held held free',
    ],
    ['is not marked if the count leaves a doubt', waiting(1), [unknown, unknown], 'free free'],
    [
      'is not marked if the count may be for another policy',
      { ...waiting(1), policies: ['p', 'q'] },
      [unknown],
      'free',
    ],
    ['keeps its last good replica', { failures }, [unknown], 'held'],
    ['waits for its removal', { removals }, [{ content: 'unwanted' }, { content: 'current' }], 'held free'],
    ['waits while enforcement resumes', {}, [{ content: 'behind', isResuming: true }], 'held'],
    [
      'is rolled back once it is restored',
      { rollback },
      [
        { content: 'behind', receipt: { ...receipt, restored: true } },
        { content: 'current', receipt },
        { content: 'behind' },
      ],
      'rolled-back free held',
    ],
  ])('%s', (_, status, cells, expected) => {
    const placed = cells.map((cell) => ({ cluster: 'a', wave: 'all', ...cell }));
    expect(standingsOf({ name: 'p', rollout: rolloutOf('p', status) }, placed).join(' ')).toBe(expected);
  });
});

it('takes a replica that differs only in its history ids for current', () => {
  const metadata = { name: 'settings', annotations: { [ANNOTATIONS.policyHistoryId]: '7' } };
  const { rollouts, view } = setUp(['a'], ['p'], templates({ ...definition({ value: 'v2' }), metadata }));
  rollouts.set(rolloutOf('p', waiting(1)));
  expect(view().policies[0]?.marks).toBeUndefined();
});

it("ends an exemption at the override's expiry, with no event", () => {
  const { clock, exempt, view } = setUp(['a', 'b'], ['p']);
  exempt('b', formatTime(clock.now() + HOUR_MS));
  expect(view().policies[0]?.marks).toBe('04');
  clock.advance(HOUR_MS);
  expect(view().policies[0]?.marks).toBeUndefined();
});

it("marks another shard's cells where the rollout's status leaves no doubt", () => {
  const { rollouts, view } = setUp(['a', 'b'], ['p'], undefined, false);
  rollouts.set(rolloutOf('p', waiting(2)));
  expect(view().policies[0]).toMatchObject({ cells: 'cc', marks: '11' });
  rollouts.set(rolloutOf('p', waiting(1)));
  expect(view().policies[0]?.marks).toBeUndefined();
});

it("sends a changed mark beside the cells, and nothing of a hidden cluster's", () => {
  const { exempt, view } = setUp(['a', 'b'], ['p']);
  const onlyA: Access = { ...ADMIN, clusters: new Set(['a']) };
  const before = { all: view(), limited: view(onlyA) };
  exempt('b');
  expect(messageBetween(before.all, view())).toEqual({ kind: 'cells', cells: [], marks: [[0, 1, 4]] });
  expect(view(onlyA)).toStrictEqual(before.limited);
});

it('refuses to export by a mark that does not exist', () => {
  expect(() => exportFilterOf(new URLSearchParams('mark=held,stuck'))).toThrow('There is no mark "stuck"');
});

it('spreads a slow refresh over several, in which every row gets its turn', () => {
  const roots = ['p', 'q', 'r'];
  const { clock, addCluster, rollouts, view } = setUp(['b'], roots);
  view();
  let spent = 0;
  const monotonic = clock.monotonic.bind(clock);
  // Each look at the clock costs so much that only one row fits into a refresh.
  vi.spyOn(clock, 'monotonic').mockImplementation(() => monotonic() + (spent += 50));
  addCluster('a');
  const refreshes = [3, 2, 1].map((count) => {
    for (const name of roots) rollouts.set(rolloutOf(name, waiting(count)));
    clock.advance(HOUR_MS);
    return view()
      .policies.map(({ cells, marks = '00' }) => cells + marks)
      .join(' ');
  });
  expect(refreshes).toEqual(['.c01 .c00 .c00', '.c01 .c01 .c00', '.c01 .c01 .c01']);
});

it('keeps each refresh and each message small, with 3,000 clusters by 30 policies that are all held', () => {
  const names = (count: number, start: string) => Array.from({ length: count }, (_, index) => start + index);
  const roots = ['p', ...names(29, 'p')];
  const { clock, addCluster, exempt, rollouts, view } = setUp(names(3000, 'c'), roots);
  const cpuMs = (): number => process.cpuUsage().user / 1000;
  view();
  const monotonic = clock.monotonic.bind(clock);
  // Time that other processes take does not count.
  vi.spyOn(clock, 'monotonic').mockImplementation(() => monotonic() + cpuMs());
  for (const name of roots) rollouts.set(rolloutOf(name, waiting(3000)));
  addCluster('d');
  const costs: number[] = [];
  for (let isDone = false; !isDone;) {
    clock.advance(HOUR_MS);
    const started = cpuMs();
    isDone = view().policies.every(({ marks }) => marks === `${'1'.repeat(3000)}0`);
    expect(costs.push(cpuMs() - started)).toBeLessThanOrEqual(30);
  }
  expect(Math.max(...costs)).toBeLessThan(250);
  const before = view();
  exempt('c0');
  clock.advance(HOUR_MS);
  expect(messageBetween(before, view())).toEqual({ kind: 'cells', cells: [], marks: [[0, 0, 4]] });
});
