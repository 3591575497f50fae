import { CONFIG_MAPS, PLACEMENT_BINDINGS, POLICIES } from '../../dist/api/resources.js';
import { progress } from '../history/report.js';
import { MeasuredOperator } from './operator.js';
import { BINDING, bindingOf, SITES } from './workload.js';
import { expireKey, reportCompliance, writeEach } from './writes.js';

const ROOT_POLL_MS = 50;

/** A phase's seconds end when its effect is visible. Its CPU time runs on until the operator is idle. */
export async function measureOperator(fleet) {
  const { hub, waiter, teardown } = fleet;
  progress('starting the operator');
  const operator = teardown.own(new MeasuredOperator(hub, (error) => waiter.fail(error)));
  await operator.start();

  const results = [];
  let before = await operator.idle();
  for (const { id, name, act, verify } of phasesOf(fleet, operator)) {
    const seconds = await waiter.time(name, act);
    progress(`${name}: took ${seconds.toFixed(2)} s, waiting until the operator is idle`);
    const after = await operator.idle();
    await verify?.();
    results.push({
      id,
      name,
      seconds,
      cpuSeconds: after.cpuSeconds - before.cpuSeconds,
      megabytes: after.megabytes,
    });
    before = after;
  }
  return results;
}

function phasesOf({ hub: { client }, workload, watch, waiter }, operator) {
  const { clusters, roots, replicas } = workload;
  const [plainRoot, lookupRoot] = roots;
  const [plainReplicas, lookupReplicas] = [plainRoot, lookupRoot].map((wanted) =>
    replicas.filter(({ root }) => root === wanted),
  );
  const cluster = clusters.at(-1);
  const readers = replicas.filter(({ kind, namespace }) => kind === 'lookup' && namespace === cluster);
  const encrypted = replicas.filter(({ kind }) => kind === 'secret');

  const enforce = (root) => client.patch(POLICIES, root.metadata, { spec: { remediationAction: 'enforce' } });
  const isCompliant = async (root) =>
    (await client.get(POLICIES, root.metadata)).status?.compliant === 'Compliant';
  const expectText = async (replica, text) => {
    if (!JSON.stringify((await client.get(POLICIES, replica)).spec).includes(text))
      throw new Error(`${replica.namespace}/${replica.name} was not rendered: it lacks "${text}".`);
  };

  return [
    {
      id: 'fanOut',
      name: 'fan-out',
      act: () => watch.written(replicas, () => client.create(PLACEMENT_BINDINGS, bindingOf(roots))),
      verify: () => expectText(readers[0], `site-${cluster}`),
    },
    {
      id: 'editPolicy',
      name: 'edit one policy',
      act: () => watch.written(lookupReplicas, () => enforce(lookupRoot)),
    },
    {
      id: 'editKey',
      name: 'edit one ConfigMap key',
      act: () =>
        watch.written(readers, () => client.patch(CONFIG_MAPS, SITES, { data: { [cluster]: 'moved' } })),
      verify: () => expectText(readers[0], 'moved'),
    },
    {
      id: 'reports',
      name: 'every cluster reports',
      act: async () => {
        await reportCompliance(client, workload);
        await waiter.untilEach(roots, isCompliant, ROOT_POLL_MS);
      },
    },
    {
      id: 'rotate',
      name: 'rotate every key',
      act: () => watch.written(encrypted, () => writeEach(clusters, (name) => expireKey(client, name))),
      verify: () => expectText(encrypted[0], '$ocm_encrypted:'),
    },
    {
      id: 'restart',
      name: 'restart, then edit',
      act: async () => {
        await operator.restart();
        await watch.written(plainReplicas, () => enforce(plainRoot));
      },
    },
    {
      id: 'unbind',
      name: 'unbind',
      act: () => watch.deleted(replicas, () => client.delete(PLACEMENT_BINDINGS, BINDING)),
    },
  ];
}
