import { expect, test } from 'vitest';
import { CONFIG_MAPS, POLICIES } from '../../src/api/resources.js';
import { configMap, definition, policy, templates } from '../support/objects.js';
import { markedWith, markOf, rendersAs, warningsOn } from '../support/rendered.js';
import { eventually, useWorld } from '../support/world.js';

const world = useWorld();
const withValue = (value: string) => templates(definition({ value }));

test('a typed value follows its source, and a value that breaks out is refused', async () => {
  const scene = await world.scene(1);
  await scene.create(configMap('site', { vlan: '140', note: "it's" }));
  await scene.place(policy('typed', withValue('{{hub fromConfigMap "" "site" "vlan" | toInt hub}}')));
  await scene.place(policy('plain', withValue('note {{hub fromConfigMap "" "site" "note" hub}}')));
  await rendersAs(scene, 'typed', 140);
  await rendersAs(scene, 'plain', "note it's");

  await scene.patch(CONFIG_MAPS, 'site', { data: { vlan: '7', note: 'x\n  remediationAction: enforce' } });
  await rendersAs(scene, 'typed', 7);
  await markedWith(scene, 'plain', 'would add to or replace the fields');
});

test('a 64-bit integer survives, in a definition with and without templates', async () => {
  const scene = await world.scene(1);
  const value = 9223372036854775807n;
  await scene.place(policy('plain', templates(definition({ value }))));
  await scene.place(
    policy('templated', templates(definition({ value, name: '{{hub .ManagedClusterName hub}}' }))),
  );
  await rendersAs(scene, 'plain', value);
  await rendersAs(scene, 'templated', value);
});

test('the Event for a long error keeps its cause', async () => {
  const scene = await world.scene(1);
  await scene.place(
    policy('long', withValue(`{{hub fail (print "${'a'.repeat(900)}" "100% the cause") hub}}`)),
  );
  await eventually(async () =>
    expect(await warningsOn(scene, 'long')).toMatch(/^Failed to resolve templates.*100% the cause$/m),
  );
});

test('a runaway on many clusters is marked on each, and other policies go first', async () => {
  const scene = await world.scene(30);
  await scene.place(
    policy(
      'runaway',
      withValue('{{hub .ManagedClusterName hub}}{{hub range 9999999999 hub}}{{hub end hub}}'),
    ),
  );
  await scene.place(policy('bystander'));
  await scene.placedOn('runaway', scene.clusters);
  await scene.placedOn('bystander', scene.clusters);

  const created = world.proxy.seen({ verb: 'create', plural: POLICIES.plural }).map(({ name }) => name);
  expect(created.at(-1)).toBe(scene.replicaName('runaway'));
  for (const replica of Object.values(await scene.replicas('runaway')))
    expect(markOf(replica)).toContain('limit exceeded');
});
