import { keyOf, type ObjectName } from './object.js';
import { replicaNameOf, type Dependency, type Policy } from './policy.js';
import { POLICIES, POLICY_SETS, type Resource } from './resources.js';

/** The members of the sets that a policy depends on, by set key. A set that does not exist is absent. */
export type SetMembers = Readonly<Record<string, readonly string[] | undefined>>;

function isOfKind({ apiVersion, kind }: Dependency, resource: Resource): boolean {
  return apiVersion === resource.apiVersion && kind === resource.kind;
}

function locate({ namespace = '', name }: Dependency, rootNamespace: string): ObjectName {
  return { namespace: namespace || rootNamespace, name };
}

/** The keys of the PolicySets that the policy or one of its templates depends on. */
export function dependencySetKeys({ namespace, spec }: Policy): string[] {
  return [spec.dependencies, ...spec['policy-templates'].map((template) => template.extraDependencies)]
    .flatMap((dependencies) => dependencies ?? [])
    .filter((dependency) => isOfKind(dependency, POLICY_SETS))
    .map((dependency) => keyOf(locate(dependency, namespace)));
}

/** Says a dependency as a managed cluster can check it: by replica name, with a set replaced by its members. */
export function rewriteDependency(
  dependency: Dependency,
  rootNamespace: string,
  sets: SetMembers,
): Dependency[] {
  const { namespace, ...unlocated } = dependency;
  const located = locate(dependency, rootNamespace);
  if (isOfKind(dependency, POLICIES)) {
    const alreadyQualified = !namespace && dependency.name.includes('.');
    return [alreadyQualified ? unlocated : { ...unlocated, name: replicaNameOf(located) }];
  }
  if (!isOfKind(dependency, POLICY_SETS)) return [namespace ? dependency : unlocated];

  const members = sets[keyOf(located)];
  if (!members) return [{ ...dependency, namespace: located.namespace }];
  const { apiVersion, kind } = POLICIES;
  return members.map((name) => ({
    ...unlocated,
    apiVersion,
    kind,
    name: replicaNameOf({ ...located, name }),
  }));
}
