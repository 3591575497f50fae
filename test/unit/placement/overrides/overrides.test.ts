import { describe, expect, it } from 'vitest';
import { stringAt, valueAt, type JsonObject } from '../../../../src/api/json.js';
import type { StringMap } from '../../../../src/api/object.js';
import type { PatchOperation } from '../../../../src/api/override-spec.js';
import { parseOverride, type PolicyOverride } from '../../../../src/api/override.js';
import { ANNOTATIONS } from '../../../../src/api/well-known.js';
import { clustersPickedBy, withOverrides } from '../../../../src/placement/overrides/apply-to-targets.js';
import { Patcher } from '../../../../src/placement/overrides/json-patch.js';
import { overrideStatus } from '../../../../src/placement/overrides/status.js';
import { sameTarget, type ResolvedTargets } from '../../../../src/placement/targets.js';
import { renderReplica } from '../../../../src/replicated-policy/render/render-replica.js';
import { definition } from '../../../support/objects.js';

const NOW = Date.parse('2030-01-01T00:00:00Z');
const LABELS: Record<string, StringMap> = { dev: { env: 'dev' }, prod: { env: 'prod' } };
const DEV = { matchLabels: { env: 'dev' } };

const override = (name: string, spec: JsonObject): PolicyOverride =>
  parseOverride({
    metadata: { namespace: 'ns', name, generation: 3 },
    spec: { policyName: 'p', clusterSelector: DEV, reason: 'why', ...spec },
  });
const patching = (...patch: PatchOperation[]): JsonObject => ({ patches: [{ template: 'settings', patch }] });
const setting = (value: string): JsonObject => patching({ op: 'add', path: '/spec/level', value });

function place(overrides: PolicyOverride[], clusters = ['dev', 'prod']): ResolvedTargets {
  const targets = new Map(clusters.map((cluster) => [cluster, {}]));
  const inputs = { overrides, labelsOf: (cluster: string) => LABELS[cluster], now: NOW };
  return withOverrides({ targets, entries: [], remainingBindings: new Map() }, 'p', inputs);
}

async function build(overrides: PolicyOverride[], spec: JsonObject = { level: 'low' }, cluster = 'dev') {
  const templates = [definition(spec), definition({}, 'other')].map((objectDefinition) => ({
    objectDefinition,
  }));
  const root = { namespace: 'ns', name: 'p', spec: { disabled: false, 'policy-templates': templates } };
  const built = await renderReplica(root, { ...place(overrides, [cluster]).targets.get(cluster), cluster });
  if (built.kind !== 'built') throw new Error(built.reason);
  const definitions = built.replica.spec['policy-templates'].map((item) => item.objectDefinition);
  const marks = definitions.map((item) =>
    stringAt(item, 'metadata', 'annotations', ANNOTATIONS.templateError),
  );
  return { spec: valueAt(definitions[0], 'spec'), marks, failures: built.failures };
}

describe('a JSON Patch', () => {
  const BIG = 9007199254740993n;

  it('performs each operation, keeps 64-bit integers and leaves its input alone', () => {
    const shared = { n: BIG };
    const input = { a: shared, twin: shared, list: [1, 2], 'x/y': 1 };
    const result = new Patcher().apply(input, [
      { op: 'test', path: '/a', value: { n: BIG } },
      { op: 'copy', from: '/a', path: '/list/-' },
      { op: 'replace', path: '/a/n', value: null },
      { op: 'move', from: '/list/0', path: '/list/2' },
      { op: 'add', path: '/list/0', value: 0 },
      { op: 'remove', path: '/x~1y' },
    ]);
    expect(result).toEqual({ a: { n: null }, twin: { n: BIG }, list: [0, 2, { n: BIG }, 1] });
    expect(input).toEqual({ a: { n: BIG }, twin: { n: BIG }, list: [1, 2], 'x/y': 1 });
  });

  it.each<[PatchOperation, string]>([
    [{ op: 'add', path: '/__proto__/x', value: 1 }, '__proto__'],
    [{ op: 'add', path: '/toString/x', value: 1 }, 'parent does not exist'],
    [{ op: 'copy', from: '/constructor', path: '/x' }, 'nothing at /constructor'],
    [{ op: 'replace', path: '/list/length', value: 0 }, 'nothing at'],
    [{ op: 'add', path: '/list/2', value: 0 }, 'no such position'],
    [{ op: 'remove', path: '/list/00' }, 'nothing at'],
    [{ op: 'move', from: '/list', path: '/list/0' }, 'into itself'],
  ])('refuses %j', (operation, cause) => {
    expect(() => new Patcher().apply({ list: [1] }, [operation])).toThrow(cause);
  });

  it('bounds growth in size and in depth', () => {
    const wide = Array.from({ length: 40 }, () => ({ op: 'copy', from: '/a', path: '/a/-' }) as const);
    expect(() => new Patcher().apply({ a: ['x'] }, wide)).toThrow('more than 256 KiB');
    const deep = Array.from(
      { length: 9 },
      (_, i) => ({ op: 'copy', from: '/a', path: '/a'.repeat(2 ** i + 1) }) as const,
    );
    expect(() => new Patcher().apply({ a: {} }, deep)).toThrow('levels deep');
  });
});

describe('overrides', () => {
  it('apply by priority, then by name', async () => {
    const [a, b] = [override('a', setting('a')), override('b', setting('b'))];
    expect((await build([b, a])).spec).toEqual({ level: 'b' });
    expect((await build([override('a', { ...setting('a'), priority: 1 }), b])).spec).toEqual({ level: 'a' });
    expect((await build([a], undefined, 'prod')).spec).toEqual({ level: 'low' });
  });

  it('let an exemption win until it expires', () => {
    const patch = override('z', { ...setting('z'), priority: 9 });
    const until = (expiresAt: string) => [
      ...place([patch, override('a', { exempt: true, expiresAt })]).targets.keys(),
    ];
    expect(until('2030-01-01T00:00:01Z')).toEqual(['prod']);
    expect(until('2030-01-01T00:00:00Z')).toEqual(['dev', 'prod']);
  });

  it('change a target only when their effect changes', () => {
    const target = (spec: JsonObject) => place([override('a', spec)]).targets.get('dev');
    expect(sameTarget(target(setting('a')), target({ ...setting('a'), reason: 'new' }))).toBe(true);
    expect(sameTarget(target(setting('a')), target(setting('b')))).toBe(false);
  });

  it('see the rendered definition, and are not rendered themselves', async () => {
    const value = '{{hub .ManagedClusterName hub}}';
    const patch = patching(
      { op: 'test', path: '/spec/at', value: 'dev' },
      { op: 'add', path: '/spec/raw', value },
    );
    expect((await build([override('a', patch)], { at: value })).spec).toEqual({ at: 'dev', raw: value });
  });

  it('mark only the definition that they fail on, unpatched, and quote none of it', async () => {
    const failing = override('b', patching({ op: 'test', path: '/spec/level', value: 'x' }));
    const { spec, marks, failures } = await build([override('a', setting('a')), failing], {
      level: 'hunter2',
    });
    const message =
      'PolicyOverride b does not apply: template settings: operation 1 (test /spec/level): the value differs';
    expect({ spec, marks, failures }).toEqual({
      spec: { level: 'hunter2' },
      marks: [message, undefined],
      failures: [message],
    });
  });

  it.each<PatchOperation>([
    { op: 'replace', path: '/kind', value: 'Other' },
    { op: 'move', from: '/apiVersion', path: '/spec/v' },
    { op: 'replace', path: '/metadata', value: { name: 'other' } },
    { op: 'add', path: '/metadata/namespace', value: 'elsewhere' },
    { op: 'add', path: '/metadata/annotations', value: { [ANNOTATIONS.encryptionIv]: 'x' } },
  ])('cannot do %j', async (operation) => {
    expect((await build([override('a', patching(operation))])).marks[0]).toContain('a patch cannot change');
  });

  it.each<[JsonObject, string, string]>([
    [{ exempt: true, ...setting('a') }, 'dev', 'exactly one'],
    [{ exempt: true, expiresAt: 'soon' }, 'dev', 'expiresAt'],
    [
      { exempt: true, clusterSelector: { matchExpressions: [{ key: 'a', operator: 'Near' }] } },
      'prod',
      'Near',
    ],
    [
      { patches: [{ template: 'gone', patch: [{ op: 'remove', path: '/spec' }] }] },
      'dev',
      'no template named gone',
    ],
    [{ exempt: true }, 'unknown', 'no ManagedCluster'],
  ])('neither lapse nor remove anything: %j on %s', async (spec, cluster, cause) => {
    const marks = [expect.stringContaining(cause), expect.stringContaining(cause)];
    expect((await build([override('a', spec)], undefined, cluster)).marks).toEqual(marks);
  });

  it('have a status of bounded size', () => {
    const failures = Array.from({ length: 3500 }, (_, i) => ({
      cluster: `c${i}`,
      message: 'x'.repeat(5000),
    }));
    const status = overrideStatus(override('a', setting('a')), { matched: 3500, pending: 0, failures }, NOW);
    expect(status).toMatchObject({
      observedGeneration: 3,
      failed: 3500,
      conditions: [{ reason: 'PatchFailed' }],
    });
    expect(JSON.stringify(status).length).toBeLessThan(13_000);
  });
});

describe('the budget of a replica', () => {
  const wide = { a: Array.from({ length: 20_000 }, (_, index) => ({ index })) };
  const many = (count: number, spec: JsonObject): PolicyOverride[] =>
    Array.from({ length: count }, (_, index) => override(`o${index}`, spec));

  it('marks every definition once the overrides together pass it', async () => {
    const moves = patching(
      { op: 'move', from: '/spec/a', path: '/spec/b' },
      { op: 'move', from: '/spec/b', path: '/spec/a' },
    );
    expect((await build(many(1, moves), wide)).failures).toEqual([]);
    const { marks, failures } = await build(many(100, moves), wide);
    expect(failures).toEqual([expect.stringContaining('more than 1000000 steps')]);
    expect(marks).toEqual([failures[0], failures[0]]);
  });

  it('does not charge a patch for what it leaves alone', async () => {
    const { spec, failures } = await build(many(1000, setting('high')), wide);
    expect(failures).toEqual([]);
    expect(valueAt(spec, 'a')).toBe(wide.a);
    expect(wide).not.toHaveProperty('level');
  });

  it('gives clusters that the same overrides pick one list', () => {
    const targets = new Map(['a', 'b'].map((cluster) => [cluster, {}]));
    const inputs = { overrides: many(3, setting('high')), labelsOf: () => LABELS.dev, now: NOW };
    const placed = withOverrides({ targets, entries: [], remainingBindings: new Map() }, 'p', inputs);
    expect(placed.targets.get('a')?.patchings).toHaveLength(3);
    expect(placed.targets.get('a')?.patchings).toBe(placed.targets.get('b')?.patchings);
    expect(clustersPickedBy(placed, 'o1')).toEqual(['a', 'b']);
  });
});
