import { CONFIG_MAPS, PLACEMENT_BINDINGS, POLICIES } from '../../dist/api/resources.js';
import { BINDING, bindingOf, SITES } from './workload.js';
import { expireKey, reportCompliance, writeEach } from './writes.js';

const ROOT_POLL_MS = 50;

/** The share of the replicas that exist once the fan-out is well under way. */
const UNDER_WAY = 0.25;

export const PHASE_IDS = ['fanOut', 'editPolicy', 'editKey', 'reports', 'rotate', 'restart', 'unbind'];

/** A phase's `act` may call `disturb`, to have another policy edited at that moment. */
export function phasesOf({ hub: { client }, workload, watch, waiter }, operator) {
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
      act: (disturb) =>
        watch.written(replicas, async () => {
          await client.create(PLACEMENT_BINDINGS, bindingOf(roots));
          await watch.reaches(Math.ceil(replicas.length * UNDER_WAY));
          disturb();
        }),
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
      act: async (disturb) => {
        await operator.restart();
        disturb();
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
