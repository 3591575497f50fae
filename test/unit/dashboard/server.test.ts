import { randomBytes } from 'node:crypto';
import { Writable } from 'node:stream';
import { describe, expect, it } from 'vitest';
import type { JsonObject } from '../../../src/api/json.js';
import { parseWindow, type MaintenanceWindow } from '../../../src/api/maintenance-window.js';
import { MANAGED_CLUSTERS } from '../../../src/api/resources.js';
import { parseRollout, type Rollout } from '../../../src/api/rollout.js';
import { ANNOTATIONS, LABELS } from '../../../src/api/well-known.js';
import type { Access } from '../../../src/dashboard/access.js';
import { exportCsv, exportFilterOf } from '../../../src/dashboard/fleet/export.js';
import { LiveMatrix, REFRESH_MS } from '../../../src/dashboard/fleet/live-matrix.js';
import { streamLive } from '../../../src/dashboard/live/stream.js';
import { messageBetween, viewOf } from '../../../src/dashboard/fleet/matrix.js';
import { MOST_CHANGES } from '../../../src/dashboard/trend/change-log.js';
import { MOST_SAMPLES, RecentTrend } from '../../../src/dashboard/trend/recent-trend.js';
import { REFUSED } from '../../../src/dashboard/refusals.js';
import { cameOverHttps, isCrossOrigin, Sessions } from '../../../src/dashboard/session/sessions.js';
import { Slots } from '../../../src/dashboard/slots.js';
import type { LiveMessage } from '../../../src/dashboard/fleet/wire.js';
import { cacheObject, type CachedObject } from '../../../src/hub/cached-object.js';
import { cachePolicy, type CachedPolicy } from '../../../src/hub/cached-policy.js';
import { Store } from '../../../src/runtime/cache/store.js';
import { FakeClock } from '../../support/fake-clock.js';
import { placingEverywhere } from './placing.js';
import { HOUR_MS, period } from '../../support/windows.js';

const ADMIN: Access = { user: 'admin', clusters: 'all', policies: 'all' };
const ONLY_B: Access = { user: 'b', clusters: new Set(['b']), policies: new Map([['ns', new Set(['one'])]]) };

/** Clusters a and b, and the root ns/one on both. */
function setUp({ owned = true } = {}) {
  const clock = new FakeClock();
  const clusters = new Store<CachedObject>();
  const policies = new Store<CachedPolicy, 'namespace' | 'name' | 'dependencySet'>({
    namespace: () => [],
    name: ({ name }) => [name],
    dependencySet: () => [],
  });
  const rollouts = new Store<Rollout, 'namespace'>({ namespace: ({ namespace }) => [namespace] });
  const windows = new Store<MaintenanceWindow>();
  const version = { uid: 'u', resourceVersion: '1', generation: 1 };
  const cluster = (name: string, labels?: JsonObject, status?: JsonObject) =>
    clusters.set(cacheObject(MANAGED_CLUSTERS)({ metadata: { name, labels, ...version }, status }));
  const root = (name: string, status: JsonObject[]) =>
    policies.set(
      cachePolicy({ metadata: { namespace: 'ns', name, ...version }, spec: {}, status: { status } }),
    );
  const replica = (namespace: string, status: JsonObject, spec: JsonObject = {}) => {
    const labels = { [LABELS.rootPolicy]: 'ns.one' };
    policies.set(cachePolicy({ metadata: { namespace, name: 'ns.one', labels, ...version }, spec, status }));
  };
  const rollout = (status: JsonObject) => {
    const waves = [{ name: 'canary', clusterSelector: { matchLabels: { env: 'dev' } } }];
    const spec = { targetRef: { kind: 'Policy', name: 'one' }, waves };
    rollouts.set(parseRollout({ metadata: { namespace: 'ns', name: 'r', ...version }, spec, status }));
  };
  for (const name of ['b', 'a']) cluster(name);
  root('one', [{ clustername: 'a', compliant: 'Compliant' }, { clustername: 'b' }]);
  const fleet = new LiveMatrix(
    {
      policies: { store: policies },
      clusters: { store: clusters },
      rollouts: { store: rollouts },
      namespaces: { store: new Store() },
      windows: { store: windows },
      requirementOf: () => undefined,
      sets: { store: new Store({ member: () => [] }) },
      ...placingEverywhere('ns', ['one'], ['a', 'b']),
      overrides: { store: new Store({ root: () => [] }) },
      owns: () => owned,
      root: (key) => {
        const policy = policies.get(key);
        return policy?.kind === 'root' ? policy : undefined;
      },
    },
    clock,
  );
  const cells = () => {
    clock.advance(REFRESH_MS);
    return fleet.current().policies.map((row) => row.cells);
  };
  const watch = (access: Access, review = () => Promise.resolve(access)) => {
    const viewer = { messages: [] as LiveMessage[], beats: 0, reading: true, resume: () => {} };
    const output = new Writable({
      highWaterMark: 1,
      write(chunk, _, done) {
        if (String(chunk).startsWith(':')) viewer.beats++;
        else viewer.messages.push(JSON.parse(String(chunk).slice('data: '.length)));
        if (viewer.reading) done();
        else viewer.resume = done;
      },
    });
    void streamLive(output, {
      fleet,
      clock,
      access,
      namespaces: fleet.namespaces(),
      review,
      staleMs: () => undefined,
    });
    return Object.assign(viewer, { output });
  };
  return { clock, fleet, policies, cluster, root, replica, rollout, rollouts, windows, cells, watch };
}

describe('the matrix', () => {
  it('shows a missing replica as awaited for as long as a window is shut', () => {
    const { clock, cluster, windows, cells } = setUp();
    expect(cells()).toEqual(['ee']);
    const clusterSelector = { matchLabels: { site: 'shop' } };
    const spec = { clusterSelector, ...period(HOUR_MS, 2 * HOUR_MS, clock.now()) };
    windows.set(parseWindow({ metadata: { name: 'shops', uid: 'u' }, spec }));
    cluster('a', { site: 'shop' });
    expect(cells()).toEqual(['we']);
    clock.advance(HOUR_MS);
    expect(cells()).toEqual(['ee']);
    clock.advance(HOUR_MS);
    expect(cells()).toEqual(['we']);
  });

  it('follows replicas, clusters and roots', () => {
    const { fleet, policies, cluster, replica, cells } = setUp();
    expect(cells()).toEqual(['ee']);
    replica('a', { compliant: 'Pending' });
    replica('b', {});
    cluster('aa');
    expect(cells()).toEqual(['p.w']);
    const matrix = fleet.current();
    cluster('aa');
    cells();
    expect(fleet.current()).toBe(matrix);
    policies.delete('ns/one');
    expect(cells()).toEqual([]);
  });

  it.each([
    ['Compliant', 'c', 'e'],
    ['Pending', 'p', 'e'],
    [undefined, 'w', 'e'],
    ['NonCompliant', 'n', 'n'],
  ])('shows %s as %s, and as %s while the cluster is unavailable', (compliant, available, unavailable) => {
    for (const owned of [true, false]) {
      const { cluster, root, replica, cells } = setUp({ owned });
      const cellWhile = (status: string) => {
        cluster('a', undefined, { conditions: [{ type: 'ManagedClusterConditionAvailable', status }] });
        return cells()[0]![0];
      };
      root('one', [{ clustername: 'a', compliant }]);
      if (owned) replica('a', { compliant });
      expect(['True', 'Unknown', 'False', 'True'].map(cellWhile)).toEqual([
        available,
        unavailable,
        unavailable,
        available,
      ]);
    }
  });

  it('shows a replica that a rollout holds as awaited, and follows waves', () => {
    const { cluster, rollout, rollouts, cells } = setUp();
    const waves = [{ name: 'remaining', phase: 'Pending', waiting: 1 }];
    expect(cells()).toEqual(['ee']);
    rollout({ phase: 'Progressing', revision: 2, completedRevision: 1, waves });
    expect(cells()).toEqual(['ww']);
    cluster('a', { env: 'dev' });
    expect(cells()).toEqual(['ew']);
    rollouts.delete('ns/r');
    expect(cells()).toEqual(['ee']);
  });

  it("sends a rollout's badge when it changes, to those who see the policy", () => {
    const { fleet, rollout, cells } = setUp();
    const sentAfter = (status: JsonObject, access: Access) => {
      const before = viewOf(fleet.current(), access);
      rollout(status);
      cells();
      return messageBetween(before, viewOf(fleet.current(), access));
    };
    const halted = { phase: 'Halted', currentWave: 'canary', removals: { id: 1, held: true, clusters: 9 } };
    expect(sentAfter(halted, ONLY_B)).toMatchObject({
      policies: [{ rollout: { phase: 'Halted', wave: 'canary', removalsHeld: true } }],
    });
    expect(sentAfter({ ...halted, progress: '1/2' }, ONLY_B)).toBeUndefined();
    expect(sentAfter({ phase: 'Paused' }, { ...ONLY_B, policies: new Map() })).toBeUndefined();
  });

  it("takes another shard's cells from the root's status", () => {
    expect(setUp({ owned: false }).cells()).toEqual(['cw']);
  });

  it('tells template errors from violations', () => {
    const { replica, cells } = setUp();
    const failed = (name: string, message: string) => ({
      templateMeta: { name },
      compliant: 'NonCompliant',
      history: [{ message }],
    });
    const error = failed('x', 'NonCompliant; template-error; no such kind');
    const spec = {
      'policy-templates': ['x', 'y'].map((name) => ({ objectDefinition: { metadata: { name } } })),
    };
    const objectDefinition = { metadata: { annotations: { [ANNOTATIONS.templateError]: 'bad' } } };
    replica('a', {}, { 'policy-templates': [{ objectDefinition }] });
    replica('b', { compliant: 'NonCompliant', details: [error] }, spec);
    expect(cells()).toEqual(['ee']);
    replica('b', { compliant: 'NonCompliant', details: [error, failed('y', 'violation')] }, spec);
    expect(cells()).toEqual(['en']);
  });
});

describe('a live stream', () => {
  it('says nothing of hidden cells, clusters and policies, but keeps beating', async () => {
    const { clock, cluster, root, replica, watch } = setUp();
    const viewer = watch(ONLY_B);
    replica('a', { compliant: 'Compliant' });
    cluster('aa');
    root('two', [{ clustername: 'b' }]);
    await clock.advanceAsync(16_000);
    expect(viewer).toMatchObject({
      beats: 3,
      messages: [{ clusters: [{ name: 'b' }], policies: [{ key: 'ns/one', cells: 'e' }] }],
    });
    replica('b', { compliant: 'Compliant' });
    await clock.advanceAsync(1000);
    expect(viewer.messages.slice(1)).toEqual([{ kind: 'cells', cells: [[0, 0, 'c']] }]);
  });

  it('queues nothing for a viewer who does not read, catches them up, and drops them in the end', async () => {
    const { clock, replica, watch } = setUp();
    const [slow, quick] = [watch(ADMIN), watch(ADMIN)];
    slow.reading = false;
    const buffered = new Set<number>();
    for (const compliant of ['Pending', 'Compliant', 'Pending', 'NonCompliant']) {
      replica('a', { compliant });
      await clock.advanceAsync(1000);
      buffered.add(slow.output.writableLength);
    }
    expect([slow.messages.length, quick.messages.length, buffered.size]).toEqual([2, 5, 1]);
    slow.resume();
    await clock.advanceAsync(1000);
    expect(slow.messages.slice(2)).toEqual([{ kind: 'cells', cells: [[0, 0, 'n']] }]);
    await clock.advanceAsync(61_000);
    expect([slow.output.destroyed, quick.output.destroyed]).toEqual([true, false]);
  });

  it('narrows with the rights, and ends with the token or when the hub is silent', async () => {
    const { clock, watch } = setUp();
    const narrowed = watch(ADMIN, () => Promise.resolve(ONLY_B));
    const expired = watch(ADMIN, () => Promise.reject(REFUSED.badToken));
    const unanswered = watch(ADMIN, () => new Promise(() => {}));
    await clock.advanceAsync(30_000);
    expect(narrowed.messages[1]).toMatchObject({ kind: 'snapshot', clusters: [{ name: 'b' }] });
    expect([narrowed, expired, unanswered].map(({ output }) => output.writableEnded)).toEqual([
      false,
      true,
      true,
    ]);
    narrowed.output.destroy();
    await clock.advanceAsync(0);
    expect(clock.pending).toEqual([]);
  });
});

it("keeps a bounded trend back to start-up, and counts only the viewer's cells", async () => {
  const { clock, fleet, replica } = setUp();
  const start = clock.now();
  const trend = new RecentTrend(fleet, clock);
  replica('a', { compliant: 'NonCompliant' });
  replica('b', { compliant: 'Compliant' });
  clock.advance(24 * 3_600_000);
  const points = await trend.points(ONLY_B, 0);
  expect(points).toHaveLength(MOST_SAMPLES + 1);
  expect(points[0]).toEqual({ time: start, compliant: 0, nonCompliant: 0, other: 1 });
  expect(points.at(-1)).toEqual({ time: clock.now(), compliant: 1, nonCompliant: 0, other: 0 });
  expect((await trend.points(ADMIN, clock.now() - 3_600_000)).length).toBeGreaterThan(30);
});

describe('a dip between two samples', () => {
  const dipsOf = async (trend: RecentTrend, access: Access) =>
    (await trend.points(access, 0)).flatMap(({ dip }) => dip ?? []);

  it("shows for each viewer, though the fleet's worst moment was another, and outlasts thinning", async () => {
    const { clock, fleet, replica } = setUp();
    const report = (a: string, b: string): number => {
      replica('a', { compliant: a });
      replica('b', { compliant: b });
      clock.advance(1000);
      return clock.now();
    };
    report('Compliant', 'Compliant');
    const trend = new RecentTrend(fleet, clock);
    clock.advance(100_000);
    const [first, second] = [report('NonCompliant', 'Compliant'), report('Compliant', 'NonCompliant')];
    report('Compliant', 'Compliant');
    for (const wait of [0, 24 * HOUR_MS]) {
      clock.advance(wait);
      expect(await dipsOf(trend, ADMIN)).toEqual([{ time: first, compliant: 1, nonCompliant: 1, other: 0 }]);
      expect(await dipsOf(trend, ONLY_B)).toEqual([
        { time: second, compliant: 0, nonCompliant: 1, other: 0 },
      ]);
    }
  });

  it('shows for the fleet when it has more changes than are kept', async () => {
    const clock = new FakeClock();
    const clusters = Array.from({ length: MOST_CHANGES }, (_, index) => ({ name: `c${index}`, labels: {} }));
    const all = (state: string) => ({
      clusters,
      policies: [
        { key: 'ns/one', remediationAction: '', disabled: false, cells: state.repeat(MOST_CHANGES) },
      ],
    });
    let matrix = all('c');
    const trend = new RecentTrend({ current: () => matrix }, clock);
    for (const state of 'nc') {
      matrix = all(state);
      clock.advance(1000);
    }
    clock.advance(24 * HOUR_MS);
    expect(await dipsOf(trend, ADMIN)).toMatchObject([{ compliant: 0, nonCompliant: MOST_CHANGES }]);
  });
});

it('exports the cells that pass the filters, with no formulas', async () => {
  const clusters = ['=a', 'b', 'c'].map((name) => ({ name, labels: {} }));
  const policies = [{ key: 'ns/one', remediationAction: '', disabled: false, cells: 'nc.' }];
  let text = '';
  for await (const piece of exportCsv({ clusters, policies }, exportFilterOf(new URLSearchParams('state=n'))))
    text += piece;
  expect(text).toBe(
    "policy_namespace,policy,cluster,state,held,rolled_back,exempt,unreachable\nns,one,'=a,NonCompliant,false,false,false,false\n",
  );
});

describe('a session', () => {
  it('opens only with its key, unchanged and in time', async () => {
    const clock = new FakeClock();
    const sessions = new Sessions(randomBytes(32), clock);
    const header = await sessions.seal('my-token', true);
    expect(header).toMatch(/; HttpOnly; SameSite=Strict; Secure$/);
    const cookie = header.split(';')[0]!;
    expect(await sessions.open(`other=1; ${cookie}`)).toMatchObject({ token: 'my-token' });
    await expect(new Sessions(randomBytes(32), clock).open(cookie)).rejects.toBe(REFUSED.signedOut);
    await expect(sessions.open(cookie.slice(0, -4))).rejects.toBe(REFUSED.signedOut);
    clock.advance(8 * 3_600_000);
    await expect(sessions.open(cookie)).rejects.toBe(REFUSED.signedOut);
    await sessions.seal('x'.repeat(2900), true);
    await expect(sessions.seal('x'.repeat(3000), true)).rejects.toBe(REFUSED.longToken);
  });

  it('knows where a request came from', () => {
    expect(isCrossOrigin({ host: 'a:1', origin: 'http://a:1' })).toBe(false);
    expect(isCrossOrigin({ host: 'inner', origin: 'https://outer', 'sec-fetch-site': 'same-origin' })).toBe(
      false,
    );
    for (const headers of [{ origin: 'http://a:2' }, { origin: 'null' }, { 'sec-fetch-site': 'same-site' }])
      expect(isCrossOrigin({ host: 'a:1', ...headers })).toBe(true);
    expect([{ 'x-forwarded-proto': 'https' }, { origin: 'https://a' }, {}].map(cameOverHttps)).toEqual([
      true,
      true,
      false,
    ]);
  });
});

it('refuses work beyond the limits, and frees a slot after a failure', async () => {
  const slots = new Slots({ all: 2, each: 1 });
  const never = () => new Promise(() => {});
  await expect(slots.hold('a', () => Promise.reject(new Error('no')))).rejects.toThrow('no');
  void slots.hold('a', never);
  await expect(slots.hold('a', never)).rejects.toBe(REFUSED.busy);
  void slots.hold('b', never);
  await expect(slots.hold('c', never)).rejects.toBe(REFUSED.busy);
});
