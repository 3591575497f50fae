import type { JsonObject } from '../../api/json.js';
import { versionOf, type ObjectName } from '../../api/object.js';
import { replicaNameOf } from '../../api/policy.js';
import { MANAGED_CLUSTERS, POLICIES } from '../../api/resources.js';
import { describeRequirement } from '../../api/rollout-requirement.js';
import { unlessForbidden } from '../../kube/errors.js';
import { describeShut } from '../../placement/windows/timetable.js';
import { holdReasons } from '../../replicated-policy/decide/hold.js';
import type { ObjectSource } from '../source/object-source.js';
import { requirementIn } from '../source/requirements.js';
import { readWindows } from '../source/windows.js';
import { NamespaceReader } from './namespace-reader.js';

async function whyWindowsHold(
  source: ObjectSource,
  root: ObjectName,
  replicas: readonly JsonObject[],
): Promise<string | undefined> {
  const windows = replicas.length > 0 ? await readWindows(source) : undefined;
  if (!windows || windows.isEmpty) return undefined;
  const listed = await unlessForbidden(source.find(MANAGED_CLUSTERS, { metadataOnly: true }));
  if (!listed) return undefined;
  const clusters = new Map(listed.map((cluster) => [versionOf(cluster).name, cluster]));
  const held = replicas.map(versionOf).flatMap(({ namespace: cluster }) => {
    const window = windows.shutFor(clusters.get(cluster), root);
    const [reason] = holdReasons({ window, change: { kind: 'removal' } });
    return reason?.kind === 'WindowShut' ? [{ cluster, window: reason.window }] : [];
  });
  const [first] = held;
  return (
    first &&
    `The removal of ${held.length} of its replicas is held. On ${first.cluster}, ${describeShut(first.window)}.`
  );
}

/** For a root that does not exist: a sentence on what keeps its replicas, if anything does. */
export async function whyReplicasStay(source: ObjectSource, root: ObjectName): Promise<string | undefined> {
  const reader = new NamespaceReader(source, root.namespace);
  const [rollouts, sources, replicas = []] = await Promise.all([
    reader.rollouts(),
    reader.requirementSources(),
    unlessForbidden(source.find(POLICIES, { name: replicaNameOf(root), metadataOnly: true })),
  ]);
  const rollout = rollouts?.find(({ status }) => status.policies?.includes(root.name));
  const requirement =
    rollouts && replicas.length > 0 ? requirementIn(sources, root, undefined, replicas) : undefined;
  const isLeaving = rollout?.status.leaving?.includes(root.name);
  const [reason] = holdReasons({ rollout, requirement, change: { kind: 'removal', isLeaving } });
  if (reason?.kind === 'RolloutRequired')
    return `Its replicas are not withdrawn, because ${describeRequirement(reason.requirement, root.name)}.`;
  const sentences = [
    reason && rollout && `The rollout ${rollout.name} holds back the removal of its replicas.`,
    await whyWindowsHold(source, root, replicas),
  ];
  return sentences.filter(Boolean).join(' ') || undefined;
}
