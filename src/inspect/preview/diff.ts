import { valueAt, type JsonObject } from '../../api/json.js';
import { keyOf, nameFromKey, versionOf } from '../../api/object.js';
import { replicaNameOf, rootNameOf } from '../../api/policy.js';
import { NAMESPACES } from '../../api/resources.js';
import type { Rollout } from '../../api/rollout.js';
import { isReplica } from '../../api/validate.js';
import { unlessForbidden } from '../../kube/errors.js';
import { requirementIn } from '../source/requirements.js';
import { inBatches } from './batches.js';
import { Grouping, type DiffFinding, type Group } from './groups.js';
import { PolicyComparison, type DiffRequest } from './policy-comparison.js';
import { gated, required, withHeldRemovals, type Governed } from './rollout-holds.js';
import { rolloutIn } from './rollouts.js';

function removalOf(policy: JsonObject, subject: PolicyComparison | undefined): DiffFinding {
  const { namespace: cluster, name } = versionOf(policy);
  const root = isReplica(policy) ? rootNameOf(name) : undefined;
  const notes = isReplica(policy)
    ? (subject?.whyWithdrawn(cluster) ?? ['its root policy does not exist'])
    : ["a stray: it is in a cluster's namespace and is not a replica"];
  return { policy: root ? keyOf(root) : name, action: 'lose', notes, diff: [] };
}

/** By policy: the roots, and those that are gone and have left replicas. */
function governedOf(
  { view, rollouts = [] }: DiffRequest,
  subjects: ReadonlyMap<string, PolicyComparison>,
  groups: readonly Group[],
): Map<string, Governed> {
  const policies = new Set([...subjects.keys(), ...groups.map(({ policy }) => policy)]);
  return new Map(
    [...policies].flatMap((policy): [string, Governed][] => {
      const rollout = rolloutIn(view, rollouts, nameFromKey(policy));
      return rollout
        ? [[policy, { rollout, targets: [...(subjects.get(policy)?.targets.keys() ?? [])] }]]
        : [];
    }),
  );
}

/** Marks what is held for want of a rollout. Each policy namespace is read once, when it first has a finding. */
function requirementCheck({
  view,
  rollouts,
}: DiffRequest): (finding: DiffFinding, replica: JsonObject | undefined) => Promise<DiffFinding> {
  const roots = new Map(view.roots.map((root) => [keyOf(root), root]));
  const reads = new Map<string, Promise<readonly JsonObject[] | undefined>>();
  return async (finding, replica) => {
    const { namespace, name } = nameFromKey(finding.policy);
    if (!namespace || !rollouts || rolloutIn(view, rollouts, { namespace, name })) return finding;
    const read = reads.get(namespace) ?? unlessForbidden(view.source.find(NAMESPACES, { name: namespace }));
    reads.set(namespace, read);
    const found = await read;
    const sources = { sets: view.sets, namespace: found && (found[0] ?? ('absent' as const)) };
    return required(
      finding,
      requirementIn(sources, { namespace, name }, roots.get(finding.policy), replica ? [replica] : []),
    );
  };
}

/** The writes to replicas that the operator would make. It holds one page of replicas at a time. */
export async function diffHub(request: DiffRequest, onProgress: (done: number) => void): Promise<Group[]> {
  const { view, base, baseReplicas, windows } = request;
  const grouping = new Grouping();
  const all = view.roots.map((root) => ({ root, subject: new PolicyComparison(root, request) }));
  const subjects = new Map(
    all
      .filter(({ subject }) => subject.isConcerned)
      .map(({ root, subject }) => [
        replicaNameOf(root),
        { subject, missing: new Set(subject.targets.keys()) },
      ]),
  );
  const rootNames = new Map(all.map((entry) => [replicaNameOf(entry.root), entry]));
  const addsClusters = base !== undefined && view.clusters.size > base.clusters.size;
  const onlyConcerned = base !== undefined && !addsClusters && !baseReplicas && !windows?.mayDiffer;
  if (onlyConcerned && subjects.size === 0) return [];

  /** The rollouts that have a change to stage. Clusters that only join a policy are none. */
  const revised = new Set<Rollout>();
  const checkRequirement = requirementCheck(request);
  const check = async (
    subject: PolicyComparison,
    cluster: string,
    replica?: JsonObject,
  ): Promise<DiffFinding | undefined> => {
    const finding = await subject.check(cluster, replica);
    const { staging } = subject;
    if (!finding || !staging) return finding && checkRequirement(finding, replica);
    const { rollout } = staging;
    const { revision, completedRevision, rollback } = rollout.status;
    // A rolled-back replica differs from its root, and only an edit of what it should get ends that.
    const isRevising = rollback ? base && (await subject.isEditedFor(cluster)) : replica;
    if (isRevising && finding.action !== 'unknown') revised.add(rollout);
    // Without files, a difference under an unfinished revision is that revision's.
    const isNewRevision =
      revision === 0 || (revised.has(rollout) && (!!base || revision <= completedRevision));
    return gated(finding, staging, { cluster, managedCluster: view.clusters.get(cluster), isNewRevision });
  };
  /** For a policy that the files leave alone: they let through a removal that a window holds. */
  const isReleased = (name: string, cluster: string): boolean => {
    const { root, subject } = rootNames.get(name) ?? {};
    return root !== undefined && !subject?.targets.has(cluster) && windows?.concerns(cluster, root) === true;
  };
  const judge = async (policy: JsonObject): Promise<DiffFinding | undefined> => {
    const { namespace: cluster, name } = versionOf(policy);
    const { subject, missing } = subjects.get(name) ?? {};
    if (subject && missing?.delete(cluster)) return check(subject, cluster, policy);
    const root = rootNameOf(name);
    if (view.setAside.has({ namespace: cluster, name }) || (root && view.setAside.has(root)))
      return undefined;
    if (baseReplicas) return checkRequirement(removalOf(policy, subject), policy);
    const isWanted = !subject && rootNames.has(name) && !isReleased(name, cluster);
    const isConcerned =
      !base?.clusters.has(cluster) ||
      subject?.concerns(cluster) === true ||
      (root && windows?.concerns(cluster, root));
    const isLeaving = valueAt(policy, 'metadata', 'deletionTimestamp') !== undefined;
    return !isWanted && isConcerned && view.clusters.has(cluster) && !isLeaving
      ? checkRequirement(removalOf(policy, subject), policy)
      : undefined;
  };
  const underWindows = async (
    cluster: string,
    finding: DiffFinding | undefined,
    replica?: JsonObject,
  ): Promise<readonly [string, DiffFinding | undefined]> => {
    const marked = finding && windows ? await windows.mark(cluster, finding) : finding;
    const root =
      replica && windows?.mayDiffer && isReplica(replica) ? rootNameOf(versionOf(replica).name) : undefined;
    const note = replica && root && windows?.switchOf(cluster, root, replica);
    if (!note) return [cluster, marked];
    const shown = marked ?? { policy: keyOf(root), action: 'change', notes: [], diff: [] };
    const action = shown.action === 'may change' ? 'change' : shown.action;
    return [cluster, { ...shown, action, notes: [...shown.notes, note] }];
  };
  let done = 0;
  const gather = async (
    findings: AsyncIterable<readonly [string, DiffFinding | undefined]>,
  ): Promise<void> => {
    for await (const [cluster, finding] of findings) {
      if (finding) grouping.add(cluster, finding);
      onProgress(++done);
    }
  };

  const [onlyName] = onlyConcerned && subjects.size === 1 ? subjects.keys() : [];
  const pages =
    baseReplicas?.((name) => subjects.has(name) || !rootNames.has(name)) ?? view.replicas(onlyName);
  for await (const { items } of pages)
    await gather(
      inBatches(items, async (policy) =>
        underWindows(versionOf(policy).namespace, await judge(policy), policy),
      ),
    );
  for (const { subject, missing } of subjects.values()) {
    const isFirstDelivery = missing.size > 0 && missing.size === subject.targets.size;
    if (isFirstDelivery && subject.staging && !subject.staging.rollout.status.rollback)
      revised.add(subject.staging.rollout);
  }
  for (const { subject, missing } of subjects.values())
    await gather(
      inBatches([...missing], async (cluster) => underWindows(cluster, await check(subject, cluster))),
    );
  const groups = grouping.groups();
  const byPolicy = new Map(all.map(({ root, subject }) => [keyOf(root), subject]));
  return withHeldRemovals(groups, governedOf(request, byPolicy, groups));
}
