import { valueAt, type JsonObject } from '../api/json.js';
import { keyOf, versionOf } from '../api/object.js';
import { replicaNameOf, rootNameOf } from '../api/policy.js';
import { LABELS } from '../api/well-known.js';
import { inBatches } from './batches.js';
import { withHeldRemovals, type Governed } from './gates.js';
import { Grouping, type Finding, type Group } from './groups.js';
import { Subject, type DiffRequest } from './subject.js';

function removalOf(policy: JsonObject, hasRoot: boolean): Finding {
  const { name } = versionOf(policy);
  const isStray = valueAt(policy, 'metadata', 'labels', LABELS.rootPolicy) === undefined;
  const root = isStray ? undefined : rootNameOf(name);
  const notes = isStray
    ? ["a stray: it is in a cluster's namespace and is not a replica"]
    : hasRoot
      ? []
      : ['its root policy does not exist'];
  return { policy: root ? keyOf(root) : name, action: 'lose', notes, diff: [] };
}

/** The writes to replicas that the operator would make. It holds one page of replicas at a time. */
export async function diffHub(request: DiffRequest, onProgress: (done: number) => void): Promise<Group[]> {
  const { view, base } = request;
  const grouping = new Grouping();
  const all = view.roots.map((root) => ({ root, subject: new Subject(root, request) }));
  const subjects = new Map(
    all
      .filter(({ subject }) => subject.isConcerned)
      .map(({ root, subject }) => [
        replicaNameOf(root),
        { subject, missing: new Set(subject.targets.keys()) },
      ]),
  );
  const rootNames = new Set(view.roots.map(replicaNameOf));
  const addsClusters = base !== undefined && view.clusters.size > base.clusters.size;
  const onlyConcerned = base !== undefined && !addsClusters;
  if (onlyConcerned && subjects.size === 0) return [];

  const judge = async (policy: JsonObject): Promise<Finding | undefined> => {
    const { namespace: cluster, name } = versionOf(policy);
    const { subject, missing } = subjects.get(name) ?? {};
    if (missing?.delete(cluster)) return subject?.check(cluster, policy);
    const isWanted = !subject && rootNames.has(name);
    const isConcerned = !base?.clusters.has(cluster) || subject?.concerns(cluster);
    const isLeaving = valueAt(policy, 'metadata', 'deletionTimestamp') !== undefined;
    return !isWanted && isConcerned && view.clusters.has(cluster) && !isLeaving
      ? removalOf(policy, subject !== undefined)
      : undefined;
  };
  let done = 0;
  const gather = async (findings: AsyncIterable<readonly [string, Finding | undefined]>): Promise<void> => {
    for await (const [cluster, finding] of findings) {
      if (finding) grouping.add(cluster, finding);
      onProgress(++done);
    }
  };

  const [onlyName] = onlyConcerned && subjects.size === 1 ? subjects.keys() : [];
  for await (const { items } of view.replicas(onlyName))
    await gather(
      inBatches(items, async (policy) => [versionOf(policy).namespace, await judge(policy)] as const),
    );
  for (const { subject, missing } of subjects.values())
    await gather(
      inBatches([...missing], async (cluster) => [cluster, await subject.check(cluster, undefined)] as const),
    );
  const governed = new Map<string, Governed>();
  for (const { root, subject } of all) {
    const { staging, targets } = subject;
    if (staging) governed.set(keyOf(root), { rollout: staging.rollout, targets: [...targets.keys()] });
  }
  return withHeldRemovals(grouping.groups(), governed);
}
