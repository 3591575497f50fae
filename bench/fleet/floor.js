import { POLICIES } from '../../dist/api/resources.js';
import { LABELS } from '../../dist/api/well-known.js';
import { readEvents } from '../../dist/kube/watch-stream.js';
import { timeOnServer } from './server-usage.js';
import { reportCompliance, writeEach } from './writes.js';

/**
 * Each floor adds one cost that no propagator can avoid to the one before. `labels` are those that every replica
 * must carry. `watch` is a watch of whole replicas, which is the only way to learn of their status.
 */
export const FLOORS = {
  bare: {},
  labels: { hasLabels: true },
  watch: { hasLabels: true, isWatched: true },
};
const WATCH_SECONDS = 3600;
const NOT_NEEDED = { seconds: NaN, serverCpuSeconds: NaN, clientCpuSeconds: NaN };

function metadataOf({ namespace, name }, { hasLabels }) {
  if (!hasLabels) return { namespace, name };
  const labels = {
    [LABELS.rootPolicy]: name,
    [LABELS.clusterName]: namespace,
    [LABELS.clusterNamespace]: namespace,
  };
  return {
    namespace,
    name,
    labels,
    annotations: { 'argocd.argoproj.io/compare-options': 'IgnoreExtraneous' },
  };
}

/** Reads every policy, page by page, and gives the list's version. */
async function listAll(client) {
  let version;
  for await (const page of client.pages(POLICIES)) version = page.resourceVersion;
  return version;
}

async function followWhole({ hub: { client }, waiter }, signal) {
  const position = { resourceVersion: await listAll(client), timeoutSeconds: WATCH_SECONDS, signal };
  const fail = (error) => signal.aborted || waiter.fail(error);
  readEvents(await client.watch(POLICIES, position), () => undefined).then(
    () => fail(new Error("The floor's watch ended early.")),
    fail,
  );
}

const figures = (valueOf) => Object.fromEntries(Object.keys(NOT_NEEDED).map((name) => [name, valueOf(name)]));
const scaled = (step, factor) => figures((name) => step[name] * factor);

/** What a bare client takes over each phase's writes, with no operator running. It leaves the hub as it was. */
export async function measureFloor(fleet, floorId, phaseIds) {
  const { hub, workload, watch } = fleet;
  const [{ client }, { clusters, replicas }, floor] = [hub, workload, FLOORS[floorId]];
  const time = (name, act) => timeOnServer(fleet, `${floorId} floor: ${name}`, act);
  const needs = (...ids) => ids.some((id) => phaseIds.includes(id));
  const create = (replica) =>
    client.create(POLICIES, { metadata: metadataOf(replica, floor), spec: replica.root.spec });

  const watching = new AbortController();
  try {
    if (floor.isWatched) await followWhole(fleet, watching.signal);
    const fanOut = await time('fan-out', () => watch.written(replicas, () => writeEach(replicas, create)));
    const reports = needs('editPolicy', 'reports', 'rotate', 'restart')
      ? await time('every cluster reports', () => reportCompliance(client, workload))
      : NOT_NEEDED;
    const list = needs('restart') ? await time('list', () => listAll(client)) : NOT_NEEDED;
    const unbind = await time('unbind', () =>
      watch.deleted(replicas, () => writeEach(replicas, (replica) => client.delete(POLICIES, replica))),
    );

    // These are scaled from the reports. A rotation writes each key twice: marked as due, then replaced.
    const encrypted = replicas.filter(({ kind }) => kind === 'secret').length;
    const editPolicy = scaled(reports, clusters.length / replicas.length);
    const rotate = scaled(reports, (encrypted + 2 * clusters.length) / replicas.length);
    const restart = figures((name) => list[name] + editPolicy[name]);
    return { fanOut, editPolicy, reports, rotate, restart, unbind };
  } finally {
    watching.abort();
  }
}
