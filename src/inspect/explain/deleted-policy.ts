import type { ObjectName } from '../../api/object.js';
import { replicaNameOf } from '../../api/policy.js';
import { POLICIES } from '../../api/resources.js';
import { describeRequirement } from '../../api/rollout-requirement.js';
import { unlessForbidden } from '../../kube/errors.js';
import { holdReasons } from '../../replicated-policy/decide/hold.js';
import type { ObjectSource } from '../source/object-source.js';
import { requirementIn } from '../source/requirements.js';
import { NamespaceReader } from './namespace-reader.js';

/** For a root that does not exist: a sentence on what keeps its replicas, if anything does. */
export async function whyReplicasStay(source: ObjectSource, root: ObjectName): Promise<string | undefined> {
  const reader = new NamespaceReader(source, root.namespace);
  const [rollouts, sources, replicas = []] = await Promise.all([
    reader.rollouts(),
    reader.requirementSources(),
    unlessForbidden(source.find(POLICIES, { name: replicaNameOf(root), metadataOnly: true })),
  ]);
  if (!rollouts) return undefined;
  const rollout = rollouts.find(({ status }) => status.policies?.includes(root.name));
  const requirement = replicas.length > 0 ? requirementIn(sources, root, undefined, replicas) : undefined;
  const [reason] = holdReasons({ rollout, requirement, change: { kind: 'removal' } });
  if (reason?.kind === 'RolloutRequired')
    return `Its replicas are not withdrawn, because ${describeRequirement(reason.requirement, root.name)}.`;
  return reason && rollout && `The rollout ${rollout.name} holds back the removal of its replicas.`;
}
