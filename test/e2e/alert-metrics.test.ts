import { expect, it, onTestFinished } from 'vitest';
import { MAINTENANCE_WINDOWS, POLICY_OVERRIDES, SYNC_TARGETS } from '../../src/api/resources.js';
import { formatTime } from '../../src/api/time.js';
import { USUAL_NAMESPACE } from '../../src/api/well-known.js';
import { joinCluster } from '../../src/standalone/membership/join.js';
import { namespace, policy } from '../support/objects.js';
import { override, replacing, stageIn } from '../support/rollout.js';
import { borrowMember } from '../support/shared-servers.js';
import { HOUR_MS, maintenanceWindow } from '../support/windows.js';
import { eventually, useWorld } from '../support/world.js';

const world = useWorld();
const gives = (series: string, value: number | undefined) =>
  eventually(async () => expect(await world.metric(`policy_propagator_${series}`)).toBe(value));

it('gives the expiry of each exemption that has one to come', async () => {
  const { scene, a } = await stageIn(world, 1);
  const expiresAt = formatTime(Date.now() + HOUR_MS);
  await scene.place(policy('p'));
  await scene.create(override('patch', [a], { ...replacing('v2'), expiresAt }));
  await scene.create(override('lasting', [a], { exempt: true }));
  await scene.create(override('brief', [a], { exempt: true, expiresAt }));
  const series = (name: string) =>
    `exemption_expiry_timestamp_seconds{namespace="${scene.namespace}",name="${name}",policy="p"}`;
  await gives(series('brief'), Date.parse(expiresAt) / 1000);
  for (const name of ['patch', 'lasting']) await gives(series(name), undefined);
  await scene.patch(POLICY_OVERRIDES, 'brief', { spec: { expiresAt: formatTime(Date.now() - HOUR_MS) } });
  await gives(series('brief'), undefined);
});

it("gives each window's state, for as long as it has it", async () => {
  const { scene, a } = await stageIn(world, 1);
  const series = (state: string) => `maintenance_window_state{name="shops",state="${state}"}`;
  await scene.create(maintenanceWindow('shops', [a], { schedule: '0 25 * * *', duration: '2h' }));
  await gives(series('Invalid'), 1);
  await scene.patch(MAINTENANCE_WINDOWS, 'shops', { spec: { schedule: '0 * * * *' } }, '');
  await gives(series('Open'), 1);
  await gives(series('Invalid'), undefined);
  await scene.delete(MAINTENANCE_WINDOWS, 'shops');
  await gives(series('Open'), undefined);
});

it('says whether each member is ready', async () => {
  const scene = await world.scene(0);
  const member = await borrowMember();
  onTestFinished(async () => {
    await world.stopOperator();
    await member.stop();
  });
  await scene.create(namespace(USUAL_NAMESPACE));
  await world.restart({ standalone: { namespace: USUAL_NAMESPACE } });
  await joinCluster({ name: 'east', hub: world.client, member: member.client, heartbeatSeconds: 1 });
  await world.client.create(SYNC_TARGETS, { metadata: { name: 'west' }, spec: { mode: 'Agent' } });
  await gives('member_ready{cluster="east"}', 1);
  await gives('member_ready{cluster="west"}', 0);
  await world.client.delete(SYNC_TARGETS, { name: 'west' });
  await gives('member_ready{cluster="west"}', undefined);
});
