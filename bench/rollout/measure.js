import { PLACEMENT_BINDINGS, POLICIES, POLICY_ROLLOUTS } from '../../dist/api/resources.js';
import { REGIONS } from '../fleet/hub.js';
import { MeasuredOperator } from '../fleet/operator.js';
import { bindingOf } from '../fleet/workload.js';
import { report } from './agents.js';

export const POLL_MS = 100;
export const COMPLIANT =
  'Compliant; notification - configmaps [settings] found as specified in namespace default';
const VIOLATION = `NonCompliant; violation - ${'configmaps [settings] not found in namespace default; '.repeat(20)}`;

/** The canary is the first of the fleet's regions. */
export const WAVES = [{ name: 'canary', clusterSelector: { matchLabels: { region: 'region-0' } } }];

export async function measureRollout({ hub, workload, watch, waiter, teardown }) {
  const { client } = hub;
  const replicas = workload.replicas.filter(({ kind }) => kind === 'secret');
  const [{ root }] = replicas;
  const canaries = replicas.filter((_, index) => index % REGIONS === 0);
  const others = replicas.filter((_, index) => index % REGIONS !== 0);
  const operator = teardown.own(new MeasuredOperator(hub, [], (error) => waiter.fail(error)));
  await operator.start();

  let statusBytes = 0;
  const shows = (holds) =>
    waiter.untilEach(
      [root.metadata],
      async (name) => {
        const { status = {} } = await client.get(POLICY_ROLLOUTS, name);
        statusBytes = Math.max(statusBytes, Buffer.byteLength(JSON.stringify(status)));
        return holds(status);
      },
      POLL_MS,
    );
  const steps = [];
  let megabytes = 0;
  const step = async (name, act) => {
    const before = await operator.idle();
    const seconds = await waiter.time(name, act);
    const after = await operator.idle();
    await operator.longestStall();
    megabytes = Math.max(megabytes, after.megabytes);
    steps.push({ name, seconds, cpuSeconds: after.cpuSeconds - before.cpuSeconds });
  };

  await step('place it, with no rollout', async () => {
    await watch.written(replicas, () => client.create(PLACEMENT_BINDINGS, bindingOf([root])));
  });
  await report(client, replicas, COMPLIANT);
  await step('put it under a rollout', async () => {
    const spec = { targetRef: { kind: 'Policy', name: root.metadata.name }, waves: WAVES };
    await client.create(POLICY_ROLLOUTS, { metadata: root.metadata, spec });
    await shows(({ phase }) => phase === 'Complete');
  });
  await step('edit, until the canary has it', () =>
    watch.written(canaries, () =>
      client.patch(POLICIES, root.metadata, { spec: { remediationAction: 'enforce' } }),
    ),
  );
  await step('the canary fails', async () => {
    await report(client, canaries, VIOLATION);
    await shows(({ phase, failed }) => phase === 'Halted' && failed === canaries.length);
  });
  await step('restart', () => operator.restart());
  await expectUntouched(client, others);
  await step('the canary recovers, until the rest have it', () =>
    watch.written(others, () => report(client, canaries, COMPLIANT)),
  );
  await step('the rest report, until it is complete', async () => {
    await report(client, others, COMPLIANT);
    await shows(({ phase, revision }) => phase === 'Complete' && revision === 2);
  });
  return { steps, statusBytes, megabytes, stall: await operator.longestStall() };
}

export async function expectUntouched(client, replicas) {
  const clusters = new Set(replicas.map(({ namespace }) => namespace));
  const selection = { metadataOnly: true, fieldSelector: `metadata.name=${replicas[0].name}` };
  const touched = (await client.list(POLICIES, selection)).filter(
    ({ metadata }) => clusters.has(metadata.namespace) && metadata.generation > 1,
  );
  if (touched.length > 0) throw new Error(`${touched.length} replicas were changed ahead of their wave.`);
}
