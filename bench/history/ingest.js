import { setImmediate } from 'node:timers/promises';
import { HistoryMetrics } from '../../dist/history/metrics.js';
import { ObservationWriter } from '../../dist/history/recorder/observation-writer.js';
import { observe } from '../../dist/history/recorder/observe.js';
import { Catalog } from '../../dist/history/store/catalog.js';
import { count, progress, result } from './report.js';
import { clusterIdOf, hasSpecPerCluster } from './seed.js';

const TARGET_PER_SECOND = 5000;
/** A watch hands over a piece of its stream at a time, and the writer gets its turn between two. */
const REPLICAS_AT_ONCE = 16;
const ROUNDS = ['first sight of each replica', 'second report', 'third report'];
const ANNOTATIONS = {
  'policy.open-cluster-management.io/categories': 'CM Configuration Management',
  'policy.open-cluster-management.io/controls': 'CM-2 Baseline Configuration',
  'policy.open-cluster-management.io/standards': 'NIST SP 800-53',
};

/** With one report for each of the times, which are newest first, as in a status. */
function replicaOf(cluster, policy, times) {
  const name = `policies.policy-${policy}`;
  const template = `template-${policy}`;
  const content = `${hasSpecPerCluster(policy) ? cluster : ''} ${'x'.repeat(380)}`;
  const objectDefinition = {
    apiVersion: 'policy.open-cluster-management.io/v1',
    kind: 'ConfigurationPolicy',
    metadata: { name: template },
    spec: { severity: 'low', remediationAction: 'inform', 'object-templates-raw': content },
  };
  const history = times.map((ms, age) => ({
    eventName: `${name}.${(BigInt(ms + policy) * 1_000_000n + BigInt(cluster) * 1000n).toString(16)}`,
    lastTimestamp: new Date(ms).toISOString(),
    message:
      (times.length - age) % 2 === 1
        ? `NonCompliant; violation - configmaps [app-${policy}] not found in namespace team-${cluster}`
        : `Compliant; notification - configmaps [app-${policy}] found as specified in namespace team-${cluster}`,
  }));
  return {
    metadata: {
      namespace: `cluster-${cluster}`,
      name,
      uid: `${cluster}-${policy}`,
      resourceVersion: '1',
      annotations: ANNOTATIONS,
    },
    spec: { 'policy-templates': [{ objectDefinition }] },
    status: { details: [{ templateMeta: { name: template }, history }] },
  };
}

async function storedSince(database, id) {
  const sql = 'SELECT count(*)::integer AS stored, max(id) AS newest FROM compliance_events WHERE id > $1';
  return (await database.read((client) => client.query(sql, [id]))).rows[0];
}

/** The recorder's path from a replica as the watch hands it over to the commit. Each round adds one report to each. */
export async function measureIngest(database, runtime, { clusters, policies, events }) {
  const writer = new ObservationWriter(
    database,
    new Catalog(database),
    new HistoryMetrics(runtime, database),
  );
  const clusterIds = Array.from({ length: clusters }, (_, index) => clusterIdOf(index + 1));
  const replicas = clusters * policies;
  const known = [];
  const times = [];
  let newest = events;
  for (const round of ROUNDS) {
    progress(`ingesting: ${round}`);
    times.unshift(Math.max(Date.now(), (times[0] ?? 0) + 1000));
    const start = performance.now();
    for (let index = 0; index < replicas; index++) {
      const [cluster, policy] = [Math.floor(index / policies) + 1, (index % policies) + 1];
      const { observation, fingerprints, presence } = observe({
        replica: replicaOf(cluster, policy, times),
        root: { namespace: 'policies', name: `policy-${policy}` },
        cluster: { name: `cluster-${cluster}`, clusterId: clusterIds[cluster - 1] },
        removed: false,
        at: BigInt(Date.now()) * 1000n,
        secrets: [],
        known: known[index] ?? [],
      });
      known[index] = [...fingerprints, presence];
      while (!writer.hasRoom && database.writable) await writer.progress;
      if (!database.writable) throw new Error('the database has become unavailable');
      writer.push(observation);
      if (index % REPLICAS_AT_ONCE === 0) await setImmediate();
    }
    await writer.flush();
    const seconds = (performance.now() - start) / 1000;
    const added = await storedSince(database, newest);
    newest = added.newest ?? newest;
    result(
      `ingest, ${round}: ${count(added.stored)} events in ${seconds.toFixed(1)} s, ${count(added.stored / seconds)} a second`,
      added.stored === replicas && added.stored / seconds >= TARGET_PER_SECOND,
    );
  }
  writer.stop();
}
