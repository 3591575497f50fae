import { beforeAll, expect, test } from 'vitest';
import type { Json } from '../../src/api/json.js';
import { LABELS } from '../../src/api/well-known.js';
import type { FleetStatus } from '../../src/inspect/explain/fleet-status.js';
import type { Hub } from '../../src/sandbox/hub.js';
import * as make from '../support/objects.js';
import { Scene } from '../support/scene.js';
import { borrowHub } from '../support/shared-servers.js';
import { command, textOf } from '../unit/inspect/preview/command.js';

const CAUSE = 'is nested more than 500 levels deep';
const nested = (wrap: (inner: Json) => Json): Json => Array.from({ length: 1500 }).reduce<Json>(wrap, {});
const DEEP_SPEC = make.templates(make.definition({ value: nested((inner) => [inner]) }));

let hub: Hub;
const run = (...args: string[]) => command(...args, '--kubeconfig', hub.kubeconfigPath, '-n', 'team');
const replica = (name: string, cluster: string, spec = {}) =>
  make.policy(name, spec, { namespace: cluster, labels: { [LABELS.rootPolicy]: name } });

// No operator runs, so the replicas stay as they are made here.
beforeAll(async () => {
  hub = await borrowHub();
  const [team, other] = ['team', 'other'].map((name) => new Scene(hub.client, name, 0));
  await team!.create(make.namespace('team'), make.namespace('other'));
  for (const cluster of ['a', 'b']) await team!.addCluster(cluster);
  await team!.place(make.policy('good'), ['a']);
  await team!.place(make.policy('deep', DEEP_SPEC), ['a']);
  await team!.place(make.policy('spoilt'), ['b']);
  await team!.create(replica('team.deep', 'a'), replica('team.spoilt', 'b', DEEP_SPEC));

  await other!.place(make.policy('p'), ['a']);
  await other!.create(replica('other.p', 'a'));
  const { resource } = make.binding('p', 'p', []);
  const fieldsV1 = nested((inner) => ({ 'f:a': inner }));
  const managedFields = [
    { manager: 'm', operation: 'Update', apiVersion: resource.apiVersion, fieldsType: 'FieldsV1', fieldsV1 },
  ];
  await other!.patch(resource, 'p', { metadata: { managedFields } });
  return () => hub.stop();
});

test('status names what it cannot read, and counts the rest', async () => {
  const { status, out } = await run('status', '-A', '-o', 'json');
  const { policies, notes }: FleetStatus = JSON.parse(out);
  expect(status).toBe(0);
  expect(policies).toMatchObject([{ policy: 'team/good' }, { policy: 'team/spoilt', deliveryFailures: 1 }]);
  expect(notes).toEqual([
    expect.stringMatching(`^The PlacementBinding other/p cannot be read: .*${CAUSE}`),
    `The Policy team/deep cannot be read: spec ${CAUSE}. It is left out.`,
  ]);
});

test('explain says what cannot be read, and explains the others', async () => {
  for (const scope of [[], ['--cluster', 'a'], ['--cluster', 'b']]) {
    expect((await run('explain', 'good', ...scope)).status).toBe(0);
    expect(await run('explain', 'deep', ...scope)).toMatchObject({
      status: 1,
      err: `error: The Policy team/deep cannot be read: spec ${CAUSE}.\n`,
    });
  }
  for (const scope of [[], ['--cluster', 'b']])
    expect((await run('explain', 'spoilt', ...scope)).out).toContain(
      `The replica cannot be read: spec ${CAUSE}`,
    );
});

test('diff predicts no removal on account of what it cannot read', async () => {
  const { out, err } = await run('diff', '-o', 'json');
  expect(JSON.parse(out).groups).toMatchObject([
    { policy: 'team/good', action: 'gain' },
    { policy: 'team/spoilt', action: 'unknown', notes: [`the replica cannot be read: spec ${CAUSE}`] },
  ]);
  expect(err).toContain('note: the Policy team/deep cannot be read');
  expect(err).toContain('note: the PlacementBinding other/p cannot be read');
});

test('files are previewed beside an unreadable policy, and may fix it', async () => {
  const file = (name: string) => hub.folder.write('input.yaml', textOf([make.policy(name)]));
  expect(await run('render', '-f', file('good'), '-o', 'name')).toMatchObject({
    status: 0,
    out: 'a/team.good\n',
  });
  const { status, out } = await run('diff', '-f', file('deep'), '-o', 'json');
  expect([status, JSON.parse(out).groups]).toMatchObject([1, [{ policy: 'team/deep', action: 'change' }]]);
});

test('a policy in the files that needs an unreadable object is an error', async () => {
  const file = hub.folder.write('input.yaml', textOf([make.policy('p', {}, { namespace: 'other' })]));
  const { status, err } = await command('diff', '-f', file, '--kubeconfig', hub.kubeconfigPath);
  expect(status).toBe(2);
  expect(err).toMatch(/^error: other\/p cannot be previewed: the PlacementBinding other\/p cannot be read/);
});
