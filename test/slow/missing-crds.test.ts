import { beforeAll, expect, test } from 'vitest';
import { PLACEMENT_BINDINGS, POLICY_ROLLOUTS, qualifiedName } from '../../src/api/resources.js';
import { startHub, type Hub } from '../../src/sandbox/hub.js';
import { policy } from '../support/objects.js';
import { Scene } from '../support/scene.js';
import { command } from '../unit/inspect/preview/command.js';

let hub: Hub;
beforeAll(async () => {
  hub = await startHub();
  await new Scene(hub.client, 'default', 0).create(policy('p'));
  await hub.kubectl(['delete', 'crd', ...[PLACEMENT_BINDINGS, POLICY_ROLLOUTS].map(qualifiedName)]);
  return () => hub.stop();
});

test.each([
  ['explain p', 'The hub does not serve placementbindings.'],
  ['status', 'The hub does not serve placementbindings.'],
  ['diff', 'the hub does not serve placementbindings'],
  ['rollout status r', 'The hub lacks the PolicyRollout CRD.'],
])('%s names the CRD that is missing', async (line, message) => {
  const { out, err } = await command(...line.split(' '), '--kubeconfig', hub.kubeconfigPath);
  expect(out + err).toContain(message);
});
