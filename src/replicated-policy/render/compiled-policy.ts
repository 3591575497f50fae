import { spellsTrue } from '../../api/boolean.js';
import { rewriteDependency, type SetMembers } from '../../api/dependencies.js';
import { heapSizeOf, mebibytes } from '../../api/json-size.js';
import { without, type ObjectName, type StringMap } from '../../api/object.js';
import type { Dependency, Policy, PolicySpec } from '../../api/policy.js';
import { ANNOTATIONS, BOOKKEEPING_ANNOTATIONS, POLICY_KEY_PREFIX } from '../../api/well-known.js';
import { finish, type Resumable } from '../../runtime/resumable.js';
import { compileDefinitions, hasHubTemplate } from '../../templates/compile.js';
import type { CompiledDefinition, PolicyMetadata, TemplateOptions } from '../../templates/environment.js';
import { PolicyBudget } from '../../templates/policy-budget.js';

/** About 50,000 dependencies, which is more than the hub stores in one object. */
const MAX_DEPENDENCY_BYTES = 16 * 1024 * 1024;
const DEPENDENCY_ERROR = `its dependencies, with each PolicySet replaced by its members, take more than ${mebibytes(MAX_DEPENDENCY_BYTES)} of memory`;

/** What all replicas of one root version have in common, worked out once. */
export interface CompiledPolicy {
  /** The root, as templates see it. */
  readonly root: PolicyMetadata;
  readonly labels: StringMap;
  readonly annotations: StringMap;
  readonly spec: PolicySpec;
  /** By position in `policy-templates`: `undefined` for a definition that is copied as it is. */
  readonly compiled: readonly (CompiledDefinition | undefined)[];
  /** The account that lookups run as. */
  readonly account: ObjectName | undefined;
  /** The limit that keeps any replica from being built. */
  readonly errorMessage?: string;
}

export function compilePolicy(
  root: Policy,
  setMembers: SetMembers,
  options: TemplateOptions,
): CompiledPolicy {
  return finish(compilePolicyInPieces(root, setMembers, options, new PolicyBudget()));
}

export function* compilePolicyInPieces(
  root: Policy,
  setMembers: SetMembers,
  options: TemplateOptions,
  budget: PolicyBudget,
): Resumable<CompiledPolicy> {
  const { namespace, name, spec, labels = {} } = root;
  const annotations = without(root.annotations ?? {}, ANNOTATIONS.lastApplied, ANNOTATIONS.requireRollout);
  const copied = (map: StringMap): StringMap =>
    spec.copyPolicyMetadata === false
      ? Object.fromEntries(Object.entries(map).filter(([key]) => key.startsWith(POLICY_KEY_PREFIX)))
      : map;
  const templatesDisabled = spellsTrue(annotations[ANNOTATIONS.disableTemplates]);
  const accountName = spec.hubTemplateOptions?.serviceAccountName;
  return {
    root: { namespace, name, labels: unlessBare(labels), annotations: unlessBare(annotations) },
    labels: copied(labels),
    annotations: {
      ...copied(without(annotations, ANNOTATIONS.triggerUpdate, ...BOOKKEEPING_ANNOTATIONS)),
      [ANNOTATIONS.argoCompareOptions]: 'IgnoreExtraneous',
    },
    ...replicaSpecOf(root, setMembers),
    compiled: templatesDisabled
      ? []
      : yield* compileDefinitions(
          spec['policy-templates'].map(({ objectDefinition }) => objectDefinition),
          options,
          budget,
        ),
    account: accountName ? { namespace, name: accountName } : undefined,
  };
}

/** The spec that all replicas start from, and the positions of the definitions that a render replaces. */
export function outlineOf(
  root: Policy,
  setMembers: SetMembers,
): { readonly spec: PolicySpec; readonly templated: ReadonlySet<number> } {
  const { spec } = replicaSpecOf(root, setMembers);
  const templates = spellsTrue(root.annotations?.[ANNOTATIONS.disableTemplates])
    ? []
    : spec['policy-templates'];
  const positions = templates.flatMap(({ objectDefinition }, index) =>
    hasHubTemplate(objectDefinition) ? [index] : [],
  );
  return { spec, templated: new Set(positions) };
}

function unlessBare(map: StringMap): StringMap | undefined {
  return Object.keys(map).length > 0 ? map : undefined;
}

/** Rewrites the dependencies, and drops the optional values that are empty. Nothing is defaulted. */
function replicaSpecOf(
  { namespace, spec }: Policy,
  setMembers: SetMembers,
): Pick<CompiledPolicy, 'spec' | 'errorMessage'> {
  let bytes = 0;
  const fits = (dependency: Dependency): boolean => (bytes += heapSizeOf(dependency)) <= MAX_DEPENDENCY_BYTES;
  const rewritten = (dependencies: readonly Dependency[] = []): Dependency[] | undefined => {
    const all = dependencies.flatMap((dependency) => {
      const members =
        bytes > MAX_DEPENDENCY_BYTES ? [] : rewriteDependency(dependency, namespace, setMembers);
      return members.every(fits) ? members : [];
    });
    return all.length > 0 ? all : undefined;
  };
  const options = spec.hubTemplateOptions;
  const replicaSpec = {
    ...spec,
    dependencies: rewritten(spec.dependencies),
    hubTemplateOptions:
      options?.serviceAccountName === '' ? { ...options, serviceAccountName: undefined } : options,
    'policy-templates': spec['policy-templates'].map((template) => ({
      ...template,
      extraDependencies: rewritten(template.extraDependencies),
      ignorePending: template.ignorePending === true ? true : undefined,
    })),
  };
  return bytes > MAX_DEPENDENCY_BYTES ? { spec, errorMessage: DEPENDENCY_ERROR } : { spec: replicaSpec };
}
