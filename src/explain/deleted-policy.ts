import type { ObjectName } from '../api/object.js';
import { replicaNameOf } from '../api/policy.js';
import { POLICIES } from '../api/resources.js';
import { describeRequirement } from '../api/rollout-requirement.js';
import { byName } from '../kube/paths.js';
import { holdReasons } from '../placement/hold.js';
import { unlessForbidden } from '../preview/hub-access.js';
import { requirementIn } from '../preview/requirements.js';
import type { Reader } from './gather.js';
import { readRequirementSources } from './read-requirements.js';
import { listRollouts } from './read-rollouts.js';

/** For a root that does not exist: a sentence on what keeps its replicas, if anything does. */
export async function whyReplicasStay(reader: Reader, root: ObjectName): Promise<string | undefined> {
  const { client, signal } = reader;
  const [rollouts, sources, replicas = []] = await Promise.all([
    listRollouts(reader, root.namespace),
    readRequirementSources(reader, root.namespace),
    unlessForbidden(
      client.list(POLICIES, { fieldSelector: byName(replicaNameOf(root)), metadataOnly: true, signal }),
    ),
  ]);
  if (!rollouts) return undefined;
  const rollout = rollouts.find(({ status }) => status.policies?.includes(root.name));
  const requirement = replicas.length > 0 ? requirementIn(sources, root, undefined, replicas) : undefined;
  const [reason] = holdReasons({ rollout, requirement, change: { kind: 'removal' } });
  if (reason?.kind === 'RolloutRequired')
    return `Its replicas are not withdrawn, because ${describeRequirement(reason.requirement, root.name)}.`;
  return reason && rollout && `The rollout ${rollout.name} holds back the removal of its replicas.`;
}
