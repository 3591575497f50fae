import { describe, expect, it, onTestFinished } from 'vitest';
import { canonicalJson } from '../../src/api/json.js';
import {
  CONFIG_MAPS,
  MANAGED_CLUSTERS,
  namespaced,
  PLACEMENT_BINDINGS,
  POLICIES,
} from '../../src/api/resources.js';
import { systemClock } from '../../src/runtime/clock.js';
import { createLogger } from '../../src/runtime/logger.js';
import { Metrics } from '../../src/runtime/metrics/metrics.js';
import { RenderSuspended } from '../../src/templates/environment.js';
import { TemplateResolvers } from '../../src/templates/resolvers/template-resolvers.js';
import {
  binding,
  configMap,
  CRDS,
  definition,
  ENFORCING,
  managedCluster,
  manifest,
  namespace,
  policy,
  secret,
  selecting,
  templates,
} from '../support/objects.js';
import { markedWith, rendersAs, valued, warningsOn } from '../support/rendered.js';
import { eventually, useWorld } from '../support/world.js';

const world = useWorld();
const SITE = valued('fromConfigMap "" "sites" ManagedClusterName');

describe('following', () => {
  const gaugeIs = (count: number): Promise<void> =>
    eventually(async () => expect(await world.metric('hub_templates_active_watches')).toBe(count));
  const watching = (namespace: string, count: number): Promise<void> =>
    eventually(() => expect(world.proxy.openWatches({ namespace })).toHaveLength(count));

  it('shares, counts and releases watches', async () => {
    const scene = await world.scene(2);
    await scene.create(configMap('sites', { [scene.a]: 'a', [scene.b]: 'b' }));
    const cluster = '(lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" ManagedClusterName)';
    await scene.place(policy('first', SITE));
    await scene.place(policy('second', SITE));
    await scene.place(policy('own', valued(`len (list ManagedClusterLabels ${cluster})`)), [scene.a]);
    await Promise.all([
      rendersAs(scene, 'first', 'a'),
      rendersAs(scene, 'second', 'b', scene.b),
      rendersAs(scene, 'own', 2),
    ]);
    await gaugeIs(2);
    await watching(scene.namespace, 1);
    expect(world.proxy.count({ plural: 'configmaps', verb: 'list', namespace: scene.namespace })).toBe(1);
    expect(world.proxy.openWatches({ plural: 'managedclusters' })).toHaveLength(1);

    await scene.delete(POLICIES, 'first');
    await scene.patch(POLICIES, 'own', { spec: templates(definition()) });
    await scene.placedOn('first', []);
    await gaugeIs(1);
    await scene.patch(CONFIG_MAPS, 'sites', { data: { [scene.a]: 'still live' } });
    await rendersAs(scene, 'second', 'still live');

    await scene.delete(POLICIES, 'second');
    await gaugeIs(0);
    await watching(scene.namespace, 0);
  });

  it('follows 40 named objects with a bounded number of watches', async () => {
    const scene = await world.scene(1);
    const names = Array.from({ length: 40 }, (_, index) => `map${index}`);
    await Promise.all(names.map((name) => scene.create(configMap(name, { key: name }))));
    const value = names.map((name) => `<<hub fromConfigMap "" "${name}" "key" hub>>`);
    await scene.place(policy('many', templates(definition({ value }))));
    await rendersAs(scene, 'many', names);
    await gaugeIs(40);
    await watching(scene.namespace, 33);

    for (const name of ['map0', 'map39']) await scene.patch(CONFIG_MAPS, name, { data: { key: 'new' } });
    await rendersAs(scene, 'many', names.with(0, 'new').with(39, 'new'));
    await scene.delete(POLICIES, 'many');
    await gaugeIs(0);
    await watching(scene.namespace, 0);
  });

  it('tells only the reader of a changed key', async () => {
    const scene = await world.scene(0);
    await scene.create(configMap('sites', { east: '1', west: '1', last: '1' }));
    const told: string[] = [];
    const resolvers = new TemplateResolvers({
      runtime: {
        clock: systemClock,
        log: createLogger({ level: 'silent', encoder: 'json' }),
        metrics: new Metrics(),
      },
      client: world.client,
      onChange: (reader) => told.push(reader),
    });
    onTestFinished(() => resolvers.waitForShutdown());
    const query = {
      apiVersion: 'v1',
      kind: 'ConfigMap',
      namespace: scene.namespace,
      name: 'sites',
      selector: '',
    };
    for (const key of ['east', 'west', 'last']) {
      const resolver = await resolvers.getResolver(key);
      if (resolver.kind !== 'ready') throw new Error(resolver.message);
      const read = (): unknown => resolver.lookups.read(query, { kind: 'dataKey', key });
      if (key === 'east') expect(read).toThrow(RenderSuspended);
      await eventually(read);
      resolver.lookups.commit();
    }
    told.length = 0;

    await scene.patch(CONFIG_MAPS, 'sites', { data: { east: '2', unread: '2' } });
    await scene.patch(CONFIG_MAPS, 'sites', { data: { last: '2' } });
    await eventually(() => expect(told).toContain('last'));
    expect(told).toEqual(['east', 'last']);
  });
});

describe.concurrent('rendering', () => {
  it("follows a cluster's labels, and waits for a ManagedCluster that is missing", async () => {
    const scene = await world.scene(0);
    await scene.create(namespace(scene.a));
    await scene.place(policy('p', valued('ManagedClusterLabels.env')), [scene.a]);
    await eventually(async () => expect(await warningsOn(scene, 'p')).toContain('does not exist'));
    expect(await scene.replicas('p')).toEqual({});
    await scene.create(managedCluster(scene.a, { env: 'test' }));
    await rendersAs(scene, 'p', 'test');
    await scene.patch(MANAGED_CLUSTERS, scene.a, { metadata: { labels: { env: 'prod' } } });
    await rendersAs(scene, 'p', 'prod');
  });

  it('follows a list by selector, in name order', async () => {
    const scene = await world.scene(1);
    const labels = { pick: 'yes' };
    await scene.create(configMap('m', {}, { labels }), configMap('other', {}));
    await scene.place(
      policy(
        'p',
        valued(
          '#each (index (lookup "v1" "ConfigMap" "" "" "pick=yes") "items") hub>>[<<hub metadata.name hub>>]<<hub /each',
        ),
      ),
    );
    await rendersAs(scene, 'p', '[m]');
    await scene.create(configMap('a', {}, { labels }));
    await rendersAs(scene, 'p', '[a][m]');
    await scene.patch(CONFIG_MAPS, 'm', { metadata: { labels: null } });
    await rendersAs(scene, 'p', '[a]');
  });

  it('updates two clusters and names the third, whose key is missing', async () => {
    const scene = await world.scene(3);
    await scene.create(configMap('sites', { [scene.a]: '1', [scene.b]: '1', [scene.c]: '1' }));
    await scene.place(
      policy('p', valued('index (lookup "v1" "ConfigMap" "" "sites") "data" ManagedClusterName')),
    );
    await rendersAs(scene, 'p', '1', scene.c);
    await scene.patch(CONFIG_MAPS, 'sites', { data: { [scene.a]: 'a', [scene.b]: 'b', [scene.c]: null } });
    await Promise.all([
      rendersAs(scene, 'p', 'a'),
      rendersAs(scene, 'p', 'b', scene.b),
      markedWith(scene, 'p', 'spec.value', scene.c),
    ]);
    await eventually(async () =>
      expect(await warningsOn(scene, 'p')).toContain(`Failed to resolve templates for cluster ${scene.c}: `),
    );
  });

  it.each([
    ['fromSecret "kube-system" "x" "y"', 'the namespace argument is restricted to'],
    [
      'lookup "v1" "Namespace" "" "default"',
      "lookup of cluster-scoped resource 'Namespace/default' is not allowed",
    ],
    [
      'lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" "other"',
      "'ManagedCluster/other' is not allowed",
    ],
    [
      'lookup "cluster.open-cluster-management.io/v1" "ManagedCluster" "" ""',
      "'ManagedCluster/' is not allowed",
    ],
  ])('refuses %s without asking the server', async (expression, cause) => {
    const scene = await world.scene(1);
    await scene.place(policy('p', valued(expression)));
    await markedWith(scene, 'p', cause);
    expect(world.proxy.seen({ namespace: 'kube-system' })).toEqual([]);
  });

  it('gives one clear error for a kind that cannot be watched, and does not ask for it', async () => {
    const scene = await world.scene(1);
    await scene.place(policy('p', valued('lookup "v1" "Binding" "" "x"')));
    await markedWith(scene, 'p', 'can only read what can be listed and watched');
    expect(world.proxy.seen({ plural: 'bindings' })).toEqual([]);
  });

  it.each([500, 503, 429])('writes nothing while a lookup is answered with %d', async (status) => {
    const scene = await world.scene(2);
    await scene.create(configMap('sites', { [scene.a]: 'a', [scene.b]: 'b' }));
    await scene.place(policy('p'), [scene.a]);
    const before = { [scene.a]: await scene.replica('p', scene.a) };
    const lift = world.proxy.fail({ plural: 'configmaps', namespace: scene.namespace }, status);
    await scene.patch(POLICIES, 'p', { spec: SITE });
    await eventually(async () => expect(await warningsOn(scene, 'p')).toContain(`cluster ${scene.a}: `));
    await scene.decide('p', scene.clusters);
    await eventually(async () => expect(await warningsOn(scene, 'p')).toContain(`cluster ${scene.b}: `));
    expect(await scene.replicas('p')).toEqual(before);
    lift();
    await Promise.all([rendersAs(scene, 'p', 'a'), rendersAs(scene, 'p', 'b', scene.b)]);
  });

  it('waits for a kind that is not served yet', async () => {
    const scene = await world.scene(1);
    await scene.place(policy('p', valued('index (lookup "example.com/v1" "Widget" "" "w") "size"')));
    await eventually(async () =>
      expect(await warningsOn(scene, 'p')).toContain('not installed on the API server'),
    );
    expect(await scene.replicas('p')).toEqual({});
    const schema = { openAPIV3Schema: { type: 'object', properties: { size: { type: 'integer' } } } };
    const versions = [{ name: 'v1', served: true, storage: true, schema }];
    const spec = {
      group: 'example.com',
      scope: 'Namespaced',
      names: { kind: 'Widget', plural: 'widgets' },
      versions,
    };
    await scene.create(manifest(CRDS, 'widgets.example.com', { spec }));
    await eventually(() =>
      scene.create(manifest(namespaced('example.com/v1', 'Widget', 'widgets'), 'w', { size: 3 })),
    );
    await rendersAs(scene, 'p', 3);
  });

  it('keeps Secret values out of marks, Events and logs', async () => {
    const scene = await world.scene(1);
    const password = 'correct-horse-battery';
    const read = 'index (lookup "v1" "Secret" "" "db") "data" "password"';
    await scene.create(secret('db', { password }));
    await scene.place(policy('failing', valued(`fromConfigMap "" (base64dec (${read})) "key"`)));
    await scene.place(policy('exposing', valued(read)));
    await markedWith(scene, 'failing', 'not found');
    await rendersAs(scene, 'exposing', btoa(password));
    await eventually(async () => {
      expect(await warningsOn(scene, 'failing')).toContain('not found');
      expect(await warningsOn(scene, 'exposing')).toContain('unencrypted');
    });
    const said = canonicalJson([
      await scene.replicas('failing'),
      await scene.events('failing'),
      await scene.events('exposing'),
      world.logs,
    ]);
    expect(said).not.toContain(password);
    expect(said).not.toContain(btoa(password));
  });
});

it('does not write an override that was withdrawn while the render waited', async () => {
  const scene = await world.scene(1);
  const lookup = { plural: 'configmaps', namespace: scene.namespace };
  const lift = world.proxy.holdRequests(lookup);
  await scene.create(
    configMap('sites', { [scene.a]: 'a' }),
    selecting('p', scene.clusters),
    binding('p', 'p', ['p']),
    binding('enforcing', 'p', ['p'], ENFORCING),
  );
  await world.settle();
  await scene.create(policy('p', SITE));
  await eventually(() => expect(world.proxy.count(lookup)).toBeGreaterThan(0));
  await scene.delete(PLACEMENT_BINDINGS, 'enforcing');
  await world.settle();
  lift();
  await scene.actsAs('p', { [scene.a]: 'inform' });
  expect(await scene.replica('p', scene.a)).toMatchObject({ metadata: { generation: 1 } });
});

it('a refusal that quotes the replica does not carry Secret data into an Event or the log', async () => {
  const scene = await world.scene(1);
  const quoted = 'denied: the value aHVudGVyMi1lY2hv (hunter2-echo) is not allowed';
  world.proxy.fail({ verb: 'create', plural: 'policies', namespace: scene.a }, 400, quoted);
  await scene.create(secret('db', { password: 'hunter2-echo' }));
  await scene.place(policy('echo', valued('(lookup "v1" "Secret" "" "db").data.password')));

  await eventually(async () =>
    expect(await warningsOn(scene, 'echo')).toContain(
      'denied: the value [redacted] ([redacted]) is not allowed',
    ),
  );
  expect(JSON.stringify(world.logs)).not.toMatch(/aHVudGVyMi1lY2hv|hunter2-echo/);
});
