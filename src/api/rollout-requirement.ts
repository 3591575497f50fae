import type { StringMap } from './object.js';
import { ANNOTATIONS } from './well-known.js';

const POLICY = 'Policy';
const NAMESPACE = 'Namespace';
const SET_PREFIX = 'PolicySet/';

/** What an object's `require-rollout` annotation says. It is absent where the object has none. */
export interface MayRequireRollout {
  readonly requiresRollout?: boolean;
}

/** Any value but `false` requires a rollout, so that a misspelling never opens the gate. */
export function requiresRollout(annotations: StringMap | undefined): boolean | undefined {
  const value = annotations?.[ANNOTATIONS.requireRollout];
  return value === undefined ? undefined : value.trim().toLowerCase() !== 'false';
}

/** Why a policy may not change without a rollout. */
export interface RolloutRequirement {
  /** Each is `Policy`, `Namespace` or `PolicySet/<name>`. */
  readonly sources: readonly string[];
  /** The sources still ask, or are gone, or are sets that have dropped the policy. All three hold alike. */
  readonly state: 'present' | 'deleted' | 'dropped';
}

/** The value of `rollout-required-by` on the policy's replicas. */
export function recordOf(requirement: RolloutRequirement | undefined): string | undefined {
  return requirement?.sources.join(',');
}

interface RequiringSet extends MayRequireRollout {
  readonly name: string;
}

/** An object that does not exist is `undefined`. */
interface RequirementFacts {
  readonly policy: MayRequireRollout | undefined;
  readonly namespace: MayRequireRollout | undefined;
  /** The sets that list the policy. */
  readonly sets: readonly RequiringSet[];
  readonly setNamed: (name: string) => MayRequireRollout | undefined;
  /** The values of `rollout-required-by` on the policy's replicas. */
  readonly recorded: Iterable<string>;
}

/**
 * A requirement outlives the object that asked for it, which is often deleted together with its rollout. It also
 * outlives a set's membership, since a policy that moves between sets is in neither for a moment.
 */
export function requirementOf(facts: RequirementFacts): RolloutRequirement | undefined {
  const { policy, namespace, sets, setNamed } = facts;
  const present = [
    ...(policy?.requiresRollout ? [POLICY] : []),
    ...sets.flatMap((set) => (set.requiresRollout ? [SET_PREFIX + set.name] : [])).sort(),
    ...(namespace?.requiresRollout ? [NAMESPACE] : []),
  ];
  if (present.length > 0) return { sources: present, state: 'present' };
  if (policy?.requiresRollout === false) return undefined;

  const objectOf = (source: string): MayRequireRollout | undefined => {
    if (source.startsWith(SET_PREFIX)) return setNamed(source.slice(SET_PREFIX.length));
    return source === NAMESPACE ? namespace : policy;
  };
  const recorded = [...new Set([...facts.recorded].flatMap((value) => value.split(',')))].sort();
  const deleted = recorded.filter((source) => !objectOf(source));
  if (deleted.length > 0) return { sources: deleted, state: 'deleted' };
  const dropped = recorded.filter((source) => objectOf(source)?.requiresRollout);
  return dropped.length > 0 ? { sources: dropped, state: 'dropped' } : undefined;
}

/** Says who asks for a rollout, and how to go on. It follows words such as "nothing is delivered, because". */
export function describeRequirement({ sources, state }: RolloutRequirement, policy: string): string {
  const names = sources.map((source) =>
    source.startsWith(SET_PREFIX) ? `the ${source.replace('/', ' ')}` : `the ${source}`,
  );
  const [who, annotation] = [names.join(' and '), ANNOTATIONS.requireRollout];
  const create = `Create a PolicyRollout for the Policy ${policy}`;
  if (state === 'present')
    return `no PolicyRollout governs the policy, and ${annotation} is set on ${who}. ${create}, or remove the annotation`;
  const how = state === 'deleted' ? 'was deleted' : 'dropped the policy';
  const release = sources.every((source) => source.startsWith(SET_PREFIX))
    ? `set ${annotation} to "false" on the Policy`
    : 'delete its replicas by hand';
  return `no PolicyRollout governs the policy, and ${annotation} was set on ${who} when that ${how}. ${create}, or ${release}`;
}
