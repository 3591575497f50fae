import {
  MANAGED_CLUSTERS,
  PLACEMENT_BINDINGS,
  POLICIES,
  POLICY_ROLLOUTS,
  SECRETS,
} from '../../dist/api/resources.js';
import { MeasuredOperator } from '../fleet/operator.js';
import { bindingOf, REGISTRY } from '../fleet/workload.js';
import { writeEach } from '../fleet/writes.js';
import { report } from './agents.js';
import { COMPLIANT, expectUntouched, POLL_MS } from './measure.js';

export const CANARIES = 10;
const EDITS = 3;
const labels = { canary: 'true' };

/** Times edits until a small canary has them. Each follows a completed revision, so all the fleet's content is saved anew. */
export async function measureCanary({ hub, workload, watch, waiter, teardown }) {
  const { client } = hub;
  const replicas = workload.replicas.filter(({ kind }) => kind === 'secret');
  const [{ root }] = replicas;
  const gap = Math.floor(replicas.length / CANARIES);
  const canaries = Array.from({ length: CANARIES }, (_, index) => replicas[index * gap]);
  await writeEach(canaries, ({ namespace: name }) =>
    client.patch(MANAGED_CLUSTERS, { name }, { metadata: { labels } }),
  );
  const operator = teardown.own(new MeasuredOperator(hub, [], (error) => waiter.fail(error)));
  await operator.start();
  await waiter.time('placing it', () =>
    watch.written(replicas, () => client.create(PLACEMENT_BINDINGS, bindingOf([root]))),
  );
  await report(client, replicas, COMPLIANT);

  const waves = [{ name: 'canary', clusterSelector: { matchLabels: labels } }];
  const spec = { targetRef: { kind: 'Policy', name: root.metadata.name }, waves, onFailure: 'Rollback' };
  await client.create(POLICY_ROLLOUTS, { metadata: root.metadata, spec });
  const isComplete = async (name) => (await client.get(POLICY_ROLLOUTS, name)).status?.phase === 'Complete';
  const completion = () =>
    waiter.time('completing', () => waiter.untilEach([root.metadata], isComplete, POLL_MS));
  await completion();

  const edits = {
    policy: (isNew) =>
      client.patch(POLICIES, root.metadata, { spec: { remediationAction: isNew ? 'enforce' : 'inform' } }),
    Secret: (isNew) =>
      client.patch(SECRETS, REGISTRY, { stringData: { password: isNew ? 'changed' : 'bench-example' } }),
  };
  const runs = { policy: [], Secret: [] };
  for (const [what, edit] of Object.entries(edits)) {
    while (runs[what].length < EDITS) {
      const before = await operator.idle();
      const seconds = await waiter.time(`editing the ${what}`, () =>
        watch.written(canaries, () => edit(true)),
      );
      runs[what].push({ seconds, cpuSeconds: (await operator.usage()).cpuSeconds - before.cpuSeconds });
      // A revert changes only the canary, so the rollout completes without a write to the rest.
      await waiter.time('reverting it', () => watch.written(canaries, () => edit(false)));
      await report(client, canaries, COMPLIANT);
      await completion();
    }
  }
  await expectUntouched(
    client,
    replicas.filter((replica) => !canaries.includes(replica)),
  );
  return { runs, stall: await operator.longestStall(), megabytes: (await operator.usage()).megabytes };
}
