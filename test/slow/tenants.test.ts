import { afterAll, beforeAll, expect, test } from 'vitest';
import { INPUTS } from '../../bench/tenants/inputs.js';
import { OPERATOR_FLAGS, OPERATOR_HEAP, Stage } from '../../bench/tenants/stage.js';
import { Teardown } from '../../src/runtime/teardown.js';
import { startOperatorProcess } from '../../src/sandbox/operator-process.js';
import { eventually } from '../support/eventually.js';

// One operator meets every input in turn. What each costs is for the benchmark to show.
const teardown = new Teardown();
let stage: Stage;
beforeAll(async () => {
  stage = await Stage.start(teardown);
  const { kubeconfigPath } = stage.hub;
  const env = { NODE_OPTIONS: OPERATOR_HEAP };
  teardown.own(await startOperatorProcess({ kubeconfigPath, args: OPERATOR_FLAGS, env }));
  await stage.joinMember();
});
afterAll(() => teardown.run());

for (const { name, create, read, outcome } of INPUTS) {
  test(`${name} has its outcome, and another tenant's edit arrives`, { timeout: 240_000 }, async () => {
    const tenant = await stage.newTenant();
    try {
      await create(tenant);
      await eventually(async () => expect(await read(tenant)).toMatch(outcome), 150_000);
      await stage.editBystander();
    } finally {
      await tenant.close();
    }
  });
}
