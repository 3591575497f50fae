import { PLACEMENT_BINDINGS, POLICIES, POLICY_ROLLOUTS } from '../../dist/api/resources.js';
import { ROLLOUT_ANNOTATIONS } from '../../dist/api/rollout-status.js';
import { REGIONS } from '../fleet/hub.js';
import { MeasuredOperator } from '../fleet/operator.js';
import { place } from '../fleet/placement.js';
import { bindingOf, DATA_BY_KIND, ROOT_NAMESPACE, rootPolicy } from '../fleet/workload.js';
import { report } from './agents.js';
import { COMPLIANT, POLL_MS, WAVES } from './measure.js';

const ROUNDS = 3;
/** Every cluster's replica differs, and has a secret under the cluster's own key. */
const DATA = { ...DATA_BY_KIND.lookup, ...DATA_BY_KIND.secret };

const median = (values) => values.toSorted((left, right) => left - right)[Math.floor(values.length / 2)];
const bytesOf = (object) => Buffer.byteLength(JSON.stringify(object));
const replicasOf = (root, clusters) =>
  clusters.map((namespace) => ({ namespace, name: `${ROOT_NAMESPACE}.${root.metadata.name}`, root }));

/** Takes turns at an edit of a policy that only the canaries have and no rollout, and a rollback of as many. */
export async function measureRollback({ hub, workload, watch, waiter, teardown }) {
  const { client } = hub;
  const canaries = workload.clusters.filter((_, index) => index % REGIONS === 0);
  const [plain, staged] = ['plain', 'staged'].map((name) => rootPolicy(0, DATA, name));
  const few = { namespace: ROOT_NAMESPACE, name: 'canaries' };
  const operator = teardown.own(new MeasuredOperator(hub, [], (error) => waiter.fail(error)));
  await operator.start();
  const statusOf = async () => (await client.get(POLICY_ROLLOUTS, staged.metadata)).status ?? {};
  const shows = (holds) => waiter.untilEach([staged], async () => holds(await statusOf()), POLL_MS);
  const edit = (root, round) =>
    client.patch(POLICIES, root.metadata, { spec: rootPolicy(round, DATA, root.metadata.name).spec });
  const timed = async (name, root, act) => {
    await operator.idle();
    return waiter.time(name, () => watch.written(replicasOf(root, canaries), act));
  };

  await waiter.time('place both policies', async () => {
    await place(client, few, canaries);
    await client.create(PLACEMENT_BINDINGS, bindingOf([plain], few, few));
    await client.create(PLACEMENT_BINDINGS, bindingOf([staged]));
    for (const root of [plain, staged]) await client.create(POLICIES, root);
    await watch.reaches(workload.clusters.length + canaries.length);
    for (const root of [plain, staged]) await report(client, replicasOf(root, canaries), COMPLIANT);
    const spec = { targetRef: { kind: 'Policy', name: staged.metadata.name }, waves: WAVES };
    await client.create(POLICY_ROLLOUTS, { metadata: staged.metadata, spec });
    await shows(({ phase }) => phase === 'Complete');
  });

  const [edits, rollbacks] = [[], []];
  for (let round = 1; round <= ROUNDS; round++) {
    edits.push(await timed('a plain edit', plain, () => edit(plain, round)));
    await timed('an edit reaches the canary', staged, () => edit(staged, round));
    const annotations = { [ROLLOUT_ANNOTATIONS.undo]: String((await statusOf()).revision) };
    const undo = () => client.patch(POLICY_ROLLOUTS, staged.metadata, { metadata: { annotations } });
    rollbacks.push(await timed('it is rolled back', staged, undo));
    await report(client, replicasOf(staged, canaries), COMPLIANT);
    await shows(({ rollback }) => rollback?.compliant === canaries.length);
  }
  const { megabytes } = await operator.idle();
  const [sample] = replicasOf(staged, workload.clusters.slice(1));
  return {
    clusters: canaries.length,
    editSeconds: median(edits),
    rollbackSeconds: median(rollbacks),
    storedBytes: (await statusOf()).snapshot.bytes,
    replicaBytes: bytesOf(await client.get(POLICIES, sample)) * workload.clusters.length,
    megabytes,
  };
}
