import { beforeAll, expect, test } from 'vitest';
import { EVENTS, SECRETS } from '../../src/api/resources.js';
import { ANNOTATIONS, USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { Agent } from '../support/agent.js';
import { historyIs, idsAreIn, idsOn } from '../support/history.js';
import { definition, policy, templates } from '../support/objects.js';
import { usePostgres } from '../support/postgres.js';
import { eventually, useWorld } from '../support/world.js';

const postgres = usePostgres();
const history = { secretNamespace: USUAL_NAMESPACE, api: { address: { host: '127.0.0.1', port: 0 } } };
const world = useWorld({ operator: { history } });
const DATABASE_SECRET = { namespace: USUAL_NAMESPACE, name: 'governance-policy-database' };

function switchOn() {
  const url = new URL(postgres.url);
  url.searchParams.set('sslmode', 'disable');
  return world.client.create(SECRETS, { metadata: DATABASE_SECRET, stringData: { connectionURL: url.href } });
}

beforeAll(() => world.hub.kubectl(['create', 'namespace', USUAL_NAMESPACE]));

test('switching history on backfills from status, adds the ids, and says so in an Event', async () => {
  const scene = await world.scene(1);
  const written = { metadata: { name: 'settings', annotations: { [ANNOTATIONS.policyHistoryId]: '77' } } };
  await scene.place(
    policy('p', templates({ ...definition({ a: 1 }), ...written }), {
      annotations: { [ANNOTATIONS.parentHistoryId]: '77', [ANNOTATIONS.standards]: 'NIST, ,PCI' },
    }),
  );
  const agent = new Agent(scene, 'p');
  await agent.report('NonCompliant; violation - one');
  await agent.report('Compliant; notification - two');
  expect(await idsOn(scene, 'p')).toEqual({ templates: [undefined] });
  expect(world.logs.filter(({ msg }) => /history is off/.test(String(msg)))).toHaveLength(1);

  await switchOn();
  await historyIs(postgres.url, scene, ['NonCompliant: violation - one', 'Compliant: notification - two']);
  expect((await idsAreIn(postgres.url, scene, 'p')).spec).toEqual({ a: 1 });
  expect(await postgres.query('SELECT standards, controls FROM parent_policies')).toEqual([
    { standards: ['NIST', 'PCI'], controls: [] },
  ]);
  await eventually(async () =>
    expect(await world.client.list(EVENTS, { namespace: USUAL_NAMESPACE })).toMatchObject([
      { reason: 'OCMComplianceEventsDB', reportingController: 'compliance-events-api' },
    ]),
  );
});
