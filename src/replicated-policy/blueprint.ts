import { spellsTrue } from '../api/boolean.js';
import { rewriteDependency, type SetMembers } from '../api/dependencies.js';
import { without, type ObjectName, type StringMap } from '../api/object.js';
import type { Dependency, Policy, PolicySpec } from '../api/policy.js';
import { ANNOTATIONS, BOOKKEEPING_ANNOTATIONS, POLICY_KEY_PREFIX } from '../api/well-known.js';
import { compileDefinitions } from '../templates/compile.js';
import type { CompiledDefinition, PolicyMetadata, TemplateOptions } from '../templates/environment.js';

/** What all replicas of one root version have in common, worked out once. */
export interface Blueprint {
  /** The root, as templates see it. */
  readonly root: PolicyMetadata;
  readonly labels: StringMap;
  readonly annotations: StringMap;
  readonly spec: PolicySpec;
  /** By position in `policy-templates`: `undefined` for a definition that is copied as it is. */
  readonly compiled: readonly (CompiledDefinition | undefined)[];
  /** The account that lookups run as. */
  readonly account: ObjectName | undefined;
}

export function draftBlueprint(root: Policy, setMembers: SetMembers, options: TemplateOptions): Blueprint {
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
    spec: replicaSpecOf(root, setMembers),
    compiled: templatesDisabled
      ? []
      : compileDefinitions(
          spec['policy-templates'].map(({ objectDefinition }) => objectDefinition),
          options,
        ),
    account: accountName ? { namespace, name: accountName } : undefined,
  };
}

function unlessBare(map: StringMap): StringMap | undefined {
  return Object.keys(map).length > 0 ? map : undefined;
}

/** Rewrites the dependencies, and drops the optional values that are empty. Nothing is defaulted. */
function replicaSpecOf({ namespace, spec }: Policy, setMembers: SetMembers): PolicySpec {
  const rewritten = (dependencies: readonly Dependency[] = []): Dependency[] | undefined => {
    const all = dependencies.flatMap((dependency) => rewriteDependency(dependency, namespace, setMembers));
    return all.length > 0 ? all : undefined;
  };
  const options = spec.hubTemplateOptions;
  return {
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
}
