import { POLICIES } from '../../dist/api/resources.js';
import { reportCompliance, writeEach } from './writes.js';

/** The seconds that a bare client takes over each phase's writes, with no operator running: NaN if not needed. */
export async function measureFloor({ hub: { client }, workload, watch, waiter }, phaseIds) {
  const { clusters, replicas } = workload;
  const create = ({ namespace, name, root }) =>
    client.create(POLICIES, { metadata: { namespace, name }, spec: root.spec });

  const fanOut = await waiter.time('floor: fan-out', () =>
    watch.written(replicas, () => writeEach(replicas, create)),
  );
  const needs = (...ids) => ids.some((id) => phaseIds.includes(id));
  const reports = !needs('editPolicy', 'reports', 'rotate')
    ? NaN
    : await waiter.time('floor: every cluster reports', () => reportCompliance(client, workload));
  const unbind = !needs('unbind')
    ? NaN
    : await waiter.time('floor: unbind', () =>
        watch.deleted(replicas, () => writeEach(replicas, (replica) => client.delete(POLICIES, replica))),
      );

  // These two are scaled from the reports. A rotation writes each key twice: marked as due, then replaced.
  const perUpdate = reports / replicas.length;
  const encrypted = replicas.filter(({ kind }) => kind === 'secret').length;
  const editPolicy = perUpdate * clusters.length;
  const rotate = perUpdate * (encrypted + 2 * clusters.length);
  return { fanOut, editPolicy, reports, rotate, unbind };
}
