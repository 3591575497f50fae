import { expect, it } from 'vitest';
import type { JsonObject } from '../../src/api/json.js';
import { CONFIG_MAPS, POLICIES, POLICY_ROLLOUTS, SECRETS } from '../../src/api/resources.js';
import { ANNOTATIONS, KEY_SECRET_NAME } from '../../src/api/well-known.js';
import { idsAreIn } from '../support/history.js';
import { decryptsTo, plaintextOn, rotateKey } from '../support/keys.js';
import { configMap, definition, policy, templates } from '../support/objects.js';
import { usePostgres, withRealPostgres } from '../support/postgres.js';
import { valueOf } from '../support/rendered.js';
import { canaryThenProd, govern, holding, rollout, stageIn } from '../support/rollout.js';
import { eventually, useWorld, type Scene } from '../support/world.js';

const postgres = usePostgres();
const world = useWorld();
const RANDOM = holding('{{hub randAlpha 16 hub}}');
const ENCRYPTED = holding('{{hub randAlpha 16 | protect hub}}');
const withInput = (value: string): JsonObject =>
  templates(definition({ value, input: '{{hub fromConfigMap "" "input" "used" hub}}' }));

const valueOn = async (scene: Scene, cluster = scene.a) => valueOf(await scene.replica('p', cluster));
const changesFrom = (scene: Scene, old: unknown) =>
  eventually(async () => {
    const value = await valueOn(scene);
    expect(value).not.toBe(old);
    return value;
  });

it.each([
  ['a random text', RANDOM],
  ['the clock', holding('{{hub now | date "15:04:05.000000" hub}}')],
  ['a generated key', holding('{{hub genPrivateKey "ed25519" | sha256sum hub}}')],
])('keeps %s when a rollout comes and goes, and through a restart', async (_, spec) => {
  const { scene, p, a, b } = await stageIn(world);
  await scene.place(policy('p', spec));
  await scene.placedOn('p', [a, b]);
  await world.expectNoWrites([a, b], async () => {
    await scene.create(rollout('p', canaryThenProd(scene)));
    const { revision } = await p.shows({ phase: 'Complete' });
    await world.restart();
    await p.configure({ maxRemovals: 1 });
    await p.shows({ phase: 'Complete', revision, observedGeneration: 2 });
    await scene.delete(POLICY_ROLLOUTS, 'p');
  });
});

it('re-encrypts the same value for each new key, also one that comes while no operator runs', async () => {
  const { scene, a } = await stageIn(world, 1);
  await scene.place(policy('p', ENCRYPTED));
  const password = await plaintextOn(scene, a);
  await rotateKey(scene, a);
  await decryptsTo(scene, a, password);
  await scene.delete(SECRETS, KEY_SECRET_NAME, a);
  await decryptsTo(scene, a, password);

  await world.stopOperator();
  const previousKey = Object((await scene.get(SECRETS, KEY_SECRET_NAME, a))?.data).key;
  await scene.patch(SECRETS, KEY_SECRET_NAME, { data: { key: btoa('k'.repeat(32)), previousKey } }, a);
  await world.restart();
  await decryptsTo(scene, a, password);
});

it('draws again where the key that could open the old value was lost meanwhile', async () => {
  const { scene, a } = await stageIn(world, 1);
  await scene.place(policy('p', ENCRYPTED));
  const password = await plaintextOn(scene, a);
  await world.stopOperator();
  await scene.delete(SECRETS, KEY_SECRET_NAME, a);
  await world.restart();
  expect(await plaintextOn(scene, a)).not.toBe(password);
});

it('repairs drift and a deleted replica with the same value', async () => {
  const { scene, p, a } = await stageIn(world, 1);
  await scene.place(policy('p', RANDOM));
  const value = String(await valueOn(scene));
  await scene.patch(POLICIES, scene.replicaName('p'), { spec: holding('by hand') }, a);
  await p.reaches(value, a);
  await scene.delete(POLICIES, scene.replicaName('p'), a);
  await p.reaches(value, a);
});

it('draws again for a changed input, also one that changed while no operator ran', async () => {
  const { scene, a } = await stageIn(world, 1);
  await scene.create(configMap('input', { used: '1', unused: '1' }));
  await scene.place(policy('p', withInput('{{hub randAlpha 16 hub}}')));
  let value = await valueOn(scene);
  await world.expectNoWrites([a], async () => {
    await scene.patch(CONFIG_MAPS, 'input', { data: { unused: '2' } });
    await world.restart();
  });
  for (const change of [
    () => scene.patch(CONFIG_MAPS, 'input', { data: { used: '2' } }),
    () => scene.patch(POLICIES, 'p', { metadata: { annotations: { [ANNOTATIONS.triggerUpdate]: '1' } } }),
    () => scene.patch(POLICIES, scene.replicaName('p'), { spec: holding('by hand') }, a),
  ]) {
    await world.stopOperator();
    await change();
    const stale = await valueOn(scene);
    await world.restart();
    const next = await changesFrom(scene, stale);
    expect(next).not.toBe(value);
    value = next;
  }
});

withRealPostgres(
  'keeps values and approvals through a restored history, a rotation and a restart',
  async () => {
    const { scene, p, a, b } = await stageIn(world);
    await govern(p, canaryThenProd(scene), ENCRYPTED);
    const [old, held] = [await plaintextOn(scene, a), await plaintextOn(scene, b)];
    await scene.patch(POLICIES, 'p', { metadata: { annotations: { [ANNOTATIONS.triggerUpdate]: '1' } } });
    await eventually(async () => expect(await plaintextOn(scene, a)).not.toBe(old));
    const drawn = await plaintextOn(scene, a);
    await p.report(a);
    const { revision } = await p.shows({ phase: 'AwaitingApproval' });

    await world.restart({ history: { secretNamespace: 'unused', databaseUrl: await postgres.fresh() } });
    await idsAreIn(postgres.url, scene, 'p');
    // A database that has lost its rows makes the operator give every replica new ids.
    await postgres.query(`DROP SCHEMA public CASCADE; CREATE SCHEMA public`);
    await p.report(a);
    await idsAreIn(postgres.url, scene, 'p');
    await Promise.all([rotateKey(scene, a), rotateKey(scene, b)]);
    await decryptsTo(scene, a, drawn);
    await decryptsTo(scene, b, held);
    expect(await p.approve('prod')).toBe(revision);
    await eventually(async () => expect(await plaintextOn(scene, b)).not.toBe(held));
  },
);
