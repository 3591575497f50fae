import { expect, it, onTestFinished } from 'vitest';
import { CONFIG_MAPS } from '../../src/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../src/api/rollout-status.js';
import { configMap } from '../support/objects.js';
import { valued } from '../support/rendered.js';
import { canaryThenProd, govern, stageIn } from '../support/rollout.js';
import { eventually, useWorld } from '../support/world.js';

const world = useWorld();

/** The canary has a bad value from a ConfigMap as revision 2, and has given no verdict. */
async function badOnCanary() {
  const staged = await stageIn(world);
  const { scene, p, a } = staged;
  await scene.create(configMap('values', { value: 'good' }));
  await govern(
    p,
    { ...canaryThenProd(scene), onFailure: 'Rollback' },
    valued('fromConfigMap "" "values" "value"'),
  );
  await scene.patch(CONFIG_MAPS, 'values', { data: { value: 'bad' } });
  await p.reaches('bad', a);
  return staged;
}

/** Starts an operator whose templates cannot read ConfigMaps at first, and then lets them. */
async function restartWithFailingLookups(namespace: string): Promise<void> {
  let failures = 0;
  const lift = world.proxy.fail(
    (request) => request.plural === CONFIG_MAPS.plural && request.namespace === namespace && ++failures > 0,
    500,
  );
  onTestFinished(lift);
  await world.restart();
  await eventually(() => expect(failures).toBeGreaterThan(1));
  lift();
}

it('follows an undo that was asked for before a restart at which lookups fail', async () => {
  const { scene, p, a } = await badOnCanary();
  await world.stopOperator();
  await p.annotate({ [ROLLOUT_ANNOTATIONS.undo]: '2' });
  await restartWithFailingLookups(scene.namespace);
  await p.shows({ phase: 'RolledBack', revision: 2 });
  await p.reaches('good', a);
});

it('stays rolled back through a restart at which lookups fail', async () => {
  const { scene, p, a } = await badOnCanary();
  await p.annotate({ [ROLLOUT_ANNOTATIONS.undo]: '2' });
  await p.succeeds('good', a);
  const { fingerprint } = await p.shows({ rollback: { compliant: 1 } });
  await world.stopOperator();
  await restartWithFailingLookups(scene.namespace);
  // Only content that has been rendered again gives the same fingerprint.
  await p.configure({ failureDelay: '1m' });
  expect(await p.shows({ fingerprint, observedGeneration: 2 })).toMatchObject({
    phase: 'RolledBack',
    revision: 2,
  });
});
