import { objectAt, stringAt, type JsonObject } from '../../api/json.js';
import { stringMapSchema, type ObjectName } from '../../api/object.js';
import type { PolicySet } from '../../api/policy-set.js';
import type { Policy } from '../../api/policy.js';
import { requirementOf, requiresRollout, type RolloutRequirement } from '../../api/rollout-requirement.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { objectNamed, setsWith } from './indexes.js';

/** What can require a rollout of one namespace's policies. A part is `undefined` where it could not be read. */
export interface RequirementSources {
  /** Those of other namespaces may be among them. */
  readonly sets: readonly PolicySet[] | undefined;
  readonly namespace: JsonObject | 'absent' | undefined;
}

/** `root` is `undefined` for a policy that has been deleted. `replicas` are those that the reader has at hand. */
export function requirementIn(
  { sets, namespace }: RequirementSources,
  policy: ObjectName,
  root: Policy | undefined,
  replicas: readonly JsonObject[],
): RolloutRequirement | undefined {
  const recorded = replicas.flatMap(
    (replica) => stringAt(replica, 'metadata', 'annotations', ANNOTATIONS.rolloutRequiredBy) ?? [],
  );
  // What cannot be read is taken to be as the replicas record it.
  const sources = recorded.flatMap((value) => value.split(','));
  const recordedSets = sources.flatMap((source) => /^PolicySet\/(.+)$/.exec(source)?.[1] ?? []);
  const annotations = stringMapSchema.safeParse(objectAt(namespace, 'metadata', 'annotations')).data;
  return requirementOf({
    policy: root && { requiresRollout: requiresRollout(root.annotations) },
    namespace:
      namespace === 'absent'
        ? undefined
        : { requiresRollout: namespace ? requiresRollout(annotations) : sources.includes('Namespace') },
    sets:
      (sets && setsWith(sets, policy)) ??
      [...new Set(recordedSets)].map((set) => ({ name: set, requiresRollout: true })),
    setNamed: (name) => sets && objectNamed(sets, { namespace: policy.namespace, name }),
    recorded,
  });
}
