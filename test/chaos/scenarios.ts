import { NAMESPACES, POLICY_OVERRIDES, POLICY_ROLLOUTS, POLICY_SETS } from '../../src/api/resources.js';
import { approveRemovals, approveWave } from './approvals.js';
import { anyValue } from './changes.js';
import { makeKeyOverdue } from './key-changes.js';
import { deleteReplica, DRIFTS, editReplica, report } from './replica-changes.js';
import type { Scenario } from './scenario.js';

/*
 * Sequences that random changes would almost never make, since each step must wait for the operator to act on the one
 * before. They assert only that the operator moves on. The checks judge what it wrote.
 */

const awaitsApproval = ({ phase }: { phase?: string }): boolean => phase === 'AwaitingApproval';

/** One cluster, and the others. */
function split({ site, clusters }: Scenario): [string, string[]] {
  const cluster = site.random.pick(clusters);
  return [cluster, clusters.filter((other) => other !== cluster)];
}

async function comply(scenario: Scenario, clusters: readonly string[]): Promise<void> {
  for (const cluster of clusters)
    await scenario.do(report(scenario.site.inputs, `${cluster}/${scenario.policy}`, 'Compliant'));
}

async function bringBack(scenario: Scenario, cluster: string): Promise<void> {
  await scenario.select(scenario.clusters);
  await scenario.until(`${cluster} to be held or served`, async () => {
    const status = await scenario.untilStatus('show the policy');
    return awaitsApproval(status) || cluster in (await scenario.site.inputs.scene.replicas(scenario.policy));
  });
  await scenario.gap();
}

async function recreateAfterWaveApproval(scenario: Scenario): Promise<void> {
  const { inputs, random } = scenario.site;
  const [one, others] = split(scenario);
  const gated = random.chance(0.5) ? [one] : others;
  await scenario.place();
  await scenario.createRollout({ gated });
  await scenario.edit();
  await scenario.untilStatus('await approval', awaitsApproval);
  await scenario.do(approveWave(inputs, scenario.target));
  await scenario.untilDelivered(gated);
  if (random.chance(0.5)) await comply(scenario, gated);
  await scenario.do(inputs.recreateRollout(scenario.target));
  const { revision } = await scenario.untilStatus('show the policy');
  await scenario.edit();
  await scenario.untilStatus('begin a revision', (status) => status.revision > revision);
  await scenario.gap();
}

async function recreateAfterRemovalApproval(scenario: Scenario): Promise<void> {
  const { inputs, random } = scenario.site;
  const [staying, leaving] = split(scenario);
  await scenario.place();
  await scenario.createRollout({ maxRemovals: random.pick([0, 1]) });
  await scenario.select([staying]);
  await scenario.untilStatus('hold the removals', ({ removals }) => removals?.held === true);
  await scenario.do(approveRemovals(inputs, scenario.target));
  await scenario.untilWithdrawn(leaving);
  await scenario.select(scenario.clusters);
  await scenario.untilDelivered(leaving);
  await scenario.do(inputs.recreateRollout(scenario.target));
  await scenario.untilStatus('show the policy');
  await scenario.select([]);
  await scenario.untilStatus('list the removals', ({ removals }) => removals !== undefined);
  await scenario.gap();
}

async function editWhileWaveIsEmpty(scenario: Scenario): Promise<void> {
  const { random, restart } = scenario.site;
  const [gated, others] = split(scenario);
  await scenario.place();
  await scenario.createRollout({ gated: [gated], canaries: random.chance(0.5) ? others : [] });
  await scenario.select(others);
  await scenario.untilWithdrawn([gated]);
  await scenario.edit();
  await scenario.untilDelivered(others);
  await comply(scenario, others);
  await scenario.untilStatus('complete', ({ phase }) => phase === 'Complete');
  if (random.chance(0.3)) {
    await restart();
    await scenario.gap();
  }
  await bringBack(scenario, gated);
}

async function changeWhileClusterIsAway(scenario: Scenario): Promise<void> {
  const { inputs, random } = scenario.site;
  const [gated, others] = split(scenario);
  await scenario.place();
  await scenario.createRollout({ gated: [gated] });
  if (random.chance(0.5)) {
    await scenario.edit();
    await scenario.untilStatus('await approval', awaitsApproval);
    await scenario.do(approveWave(inputs, scenario.target));
    await scenario.untilDelivered([gated]);
    await comply(scenario, [gated]);
  }
  // No cluster that is present changes, so only the one that returns can show that there is something to approve.
  const isPatch = random.chance(0.6);
  await scenario.select(isPatch ? others : []);
  await scenario.untilWithdrawn(isPatch ? [gated] : scenario.clusters);
  const patch = { policy: scenario.policy, clusters: [gated], patch: anyValue(random) };
  await (isPatch ? scenario.do(inputs.override(`o0-${scenario.policy}`, patch)) : scenario.edit());
  await scenario.gap();
  await bringBack(scenario, gated);
}

async function emptyWaveThatWaits(scenario: Scenario): Promise<void> {
  const [gated, others] = split(scenario);
  await scenario.place();
  await scenario.createRollout({ gated: [gated] });
  await scenario.edit();
  await scenario.untilStatus('await approval', awaitsApproval);
  await scenario.select(others);
  await scenario.untilWithdrawn([gated]);
  await scenario.gap();
  await comply(scenario, others);
  await scenario.gap();
  await scenario.select(scenario.clusters);
  await scenario.gap();
}

async function disturbRandomValues(scenario: Scenario): Promise<void> {
  const { inputs, random, restart } = scenario.site;
  const [cluster] = split(scenario);
  const replica = `${cluster}/${scenario.policy}`;
  const toggleRollout = () =>
    inputs.model.rollouts.has(scenario.target) ? scenario.deleteRollout() : scenario.createRollout({});
  const disturbances = [
    toggleRollout,
    toggleRollout,
    () => scenario.do(makeKeyOverdue(inputs, cluster)),
    () => scenario.do(makeKeyOverdue(inputs, cluster)),
    () => scenario.do(editReplica(inputs, replica, random.pick(DRIFTS))),
    () => scenario.do(deleteReplica(inputs, replica)),
    restart,
  ];
  await scenario.place({ random: random.pick(['clear', 'protected', 'protected'] as const) });
  for (let count = 0; count < 3; count++) {
    await random.pick(disturbances)();
    await scenario.gap();
  }
}

async function exemptWhileWatchLags(scenario: Scenario): Promise<void> {
  const { inputs, random, proxy } = scenario.site;
  const [exempt, others] = split(scenario);
  const isPlaced = random.chance(0.5);
  await (isPlaced ? scenario.place() : scenario.bind());
  const lift = proxy.holdWatches(POLICY_OVERRIDES);
  const [first, second] = [`o0-${scenario.policy}`, `o1-${scenario.policy}`];
  await scenario.do(inputs.override(first, { policy: scenario.policy, clusters: [exempt] }));
  if (random.chance(0.5))
    await scenario.do(
      inputs.override(second, { policy: scenario.policy, clusters: others, patch: anyValue(random) }),
    );
  await (isPlaced ? scenario.edit() : scenario.createPolicy());
  await scenario.untilDelivered(others);
  await scenario.gap();
  lift();
}

async function requireRollout(scenario: Scenario): Promise<void> {
  const { inputs, random, proxy } = scenario.site;
  const { policy, set } = scenario;
  const asker = random.pick(['policy', 'set', 'namespace'] as const);
  const [cluster, others] = split(scenario);
  await scenario.bind(asker === 'set' ? set : undefined);
  const stalled = random.some([POLICY_SETS, NAMESPACES]).map((resource) => proxy.holdWatches(resource));
  if (asker === 'set')
    await scenario.do(inputs.set(set, { members: [policy], exclusions: {}, requires: true }));
  if (asker === 'namespace') await scenario.do(inputs.requireInNamespace(true));
  await scenario.createPolicy({ requires: asker === 'policy' || undefined });
  await scenario.gap();
  for (const lift of stalled) lift();
  await scenario.createRollout({});
  await scenario.untilDelivered(scenario.clusters);

  const lift = random.chance(0.5) ? proxy.holdWatches(POLICY_ROLLOUTS) : undefined;
  await scenario.deleteRollout();
  const deleteAsker = () =>
    scenario.do(asker === 'set' ? inputs.set(set, undefined) : inputs.policy(policy, undefined));
  await random.pick([
    deleteAsker,
    deleteAsker,
    () => scenario.edit(),
    () => scenario.select(others),
    () => scenario.do(editReplica(inputs, `${cluster}/${policy}`, random.pick(DRIFTS))),
    () =>
      scenario.do(
        asker === 'set'
          ? inputs.set(set, { members: [], exclusions: {}, requires: true })
          : deleteReplica(inputs, `${cluster}/${policy}`),
      ),
  ])();
  await scenario.gap();
  lift?.();
  // The next scenario needs its policy delivered.
  if (asker === 'namespace') await scenario.do(inputs.requireInNamespace(false));
}

export const SCENARIOS: readonly { name: string; play: (scenario: Scenario) => Promise<void> }[] = [
  { name: 'recreate a rollout after a wave was approved', play: recreateAfterWaveApproval },
  { name: 'recreate a rollout after removals were approved', play: recreateAfterRemovalApproval },
  { name: 'edit a policy while its manual wave is empty', play: editWhileWaveIsEmpty },
  { name: 'change what an absent cluster would get', play: changeWhileClusterIsAway },
  { name: 'empty a manual wave that awaits approval', play: emptyWaveThatWaits },
  { name: 'disturb a policy that has random values', play: disturbRandomValues },
  { name: 'exempt a cluster while the watch lags', play: exemptWhileWatchLags },
  { name: 'require a rollout', play: requireRollout },
];
