import { describe, expect, test } from 'vitest';
import { LookupError, RenderSuspended, type LookupSource } from '../../../src/templates/environment.js';
import { errorOf, hub, renderDefinition, StaticLookups, valueOf } from './harness.js';

describe('without a service account', () => {
  test.each([
    ['fromConfigMap "other" "" "k"', 'the input is invalid: namespace, name, and key must be specified'],
    ['copySecretData "" ""', 'the input is invalid: namespace and name must be specified'],
    ['lookup "" "Secret" "other" "x"', 'error calling lookup: the apiVersion and kind are required'],
    ['lookup "a/b/c" "Node" "other" ""', 'the namespace argument is restricted to policies'],
    ['lookup "a/b/c" "Nope" "" ""', 'unexpected GroupVersion string: a/b/c'],
    ['lookup "v1" "ConfigMap" "" "site" "a b"', "found 'b', expected: in, notin, =, ==, !=, gt, lt"],
    [
      'lookup "v1" "Namespace" "" "east"',
      "lookup of cluster-scoped resource 'Namespace/east' is not allowed",
    ],
    ['lookup "example.com/v1" "ManagedCluster" "" "east"', "'ManagedCluster/east' is not allowed"],
    [
      'lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" ""',
      "'ManagedCluster/' is not allowed",
    ],
    ['fromClusterClaim "id"', "'ClusterClaim/id' is not allowed"],
    ['hasNodesWithExactRoles "infra"', "'Node/' is not allowed"],
    [
      'fromSecret "other" "foreign" "key"',
      'failed to get the secret foreign from other: the namespace argument is restricted',
    ],
  ])('%s is refused before anything is read', async (expression, message) => {
    const lookups = new StaticLookups();
    expect(await errorOf(hub(`«${expression}»`), { lookups })).toContain(message);
    expect(lookups.reads).toEqual([]);
  });

  test("a list is confined to the policy's namespace", async () => {
    const template = hub(
      '«#each (lookup "v1" "ConfigMap" "" "" "role=team" "tier").items»«metadata.name» «/each»',
    );
    expect(await valueOf(template)).toBe('team-alpha team-beta ');
  });

  test('a missing ConfigMap is an error', async () => {
    expect(await errorOf(hub('«fromConfigMap "" "x" "k"»'))).toContain(
      'failed getting the ConfigMap x from : configmaps "x" not found',
    );
  });

  test('every lookup gives a fresh copy', async () => {
    const data = '(lookup "v1" "ConfigMap" "" "team-gamma").data';
    expect(await valueOf(hub(`«set ${data} "quota" "2"»«${data}»`))).toBe('{"quota":"2"}{"quota":"1"}');
  });
});

describe('with a service account', () => {
  const node = (name: string, ...roles: string[]) => ({
    kind: 'Node',
    metadata: {
      name,
      labels: Object.fromEntries(roles.map((role) => [`node-role.kubernetes.io/${role}`, ''])),
    },
  });
  const claim = { kind: 'ClusterClaim', metadata: { name: 'id' }, spec: { value: '7' } };
  const lookups = new StaticLookups([node('a', 'infra', 'worker'), node('b', 'infra', 'master'), claim]);

  test('an empty namespace means all for lookup, and is refused for data', async () => {
    expect(
      await valueOf(hub('«(lookup "v1" "ConfigMap" "" "foreign").data.key»'), { scope: 'account' }),
    ).toBe('foreign-value');
    expect(await errorOf(hub('«fromConfigMap "" "site" "region"»'), { scope: 'account' })).toContain(
      'must be specified',
    );
  });

  test('claims and nodes can be read', async () => {
    const template =
      '«fromClusterClaim "id"»«lookupClusterClaim "x"»«#each (getNodesWithExactRoles "infra" " ").items»«metadata.name»«/each»';
    expect(await valueOf(hub(template), { scope: 'account', lookups })).toBe('7a');
  });
});

describe('dependencies', () => {
  test('are recorded down to the key, and the labels only if they are mentioned', async () => {
    const lookups = new StaticLookups();
    await valueOf(hub('«fromConfigMap "" "site" "region"»'), { lookups });
    await renderDefinition({ a: hub('«1»'), b: 'ManagedClusterLabels' }, { lookups });
    expect(lookups.reads.map(({ part }) => part)).toEqual([
      { kind: 'dataKey', key: 'region' },
      { kind: 'labels' },
    ]);
  });

  test.each(['fromConfigMap "" "big" "k"', 'index (lookup "v1" "ConfigMap" "" "big").data "k"'])(
    '%s never walks the data',
    async (expression) => {
      const data = new Proxy({ k: 'v' }, { ownKeys: () => expect.unreachable() });
      const lookups = new StaticLookups([
        { kind: 'ConfigMap', metadata: { name: 'big', namespace: 'policies' }, data },
      ]);
      expect(await valueOf(hub(`«${expression}»`), { lookups })).toBe('v');
    },
  );
});

describe('a render', () => {
  const definition = { value: hub('«fromConfigMap "" "site" "region"»') };
  const reading = (read: LookupSource['read']) => ({ lookups: { isNamespaced: () => true, read } });

  test('runs again once a miss is filled', async () => {
    let source: StaticLookups | undefined;
    const overrides = reading((query, part) => {
      if (source) return source.read(query, part);
      throw new RenderSuspended(Promise.resolve().then(() => (source = new StaticLookups())));
    });
    expect(await renderDefinition(definition, overrides)).toMatchObject({
      definition: { value: 'us-east-1' },
    });
  });

  test('gives up, without blame, if the misses never end', async () => {
    const overrides = reading(() => {
      throw new RenderSuspended(Promise.resolve());
    });
    expect(await renderDefinition(definition, overrides)).toMatchObject({ kind: 'transient' });
  });

  test.each([
    ['transient', 'transient'],
    ['refused', 'failed'],
  ] as const)('reports a %s lookup as %s', async (code, kind) => {
    const overrides = reading(() => {
      throw new LookupError(code, 'no');
    });
    expect(await renderDefinition(definition, overrides)).toEqual({
      kind,
      message: expect.stringMatching(/site from : no$/),
    });
  });

  test('waits for a ManagedCluster that does not exist', async () => {
    const result = await renderDefinition({ value: hub('«ManagedClusterLabels»') }, { clusterName: 'north' });
    expect(result.kind).toBe('transient');
  });
});
