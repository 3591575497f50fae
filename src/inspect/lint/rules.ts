interface Rule {
  readonly summary: string;
  /** Why it matters. */
  readonly description: string;
  /** What to do about it. */
  readonly help: string;
}

/** The ids are stable: people filter on them. */
export const RULES = {
  'unreadable-file': {
    summary: 'A file is not YAML or JSON that kubectl accepts, is past a limit, or does not build',
    description:
      "The file, or the kustomization's build, cannot be read as Kubernetes objects, so nothing in it was checked.",
    help: 'Correct the file. If it is not meant to be applied, leave it out with --exclude.',
  },
  schema: {
    summary: 'An object does not fit its schema',
    description:
      'A field is unknown, missing or invalid, so the hub or the member would refuse the object or drop the field.',
    help: 'Correct the spelling, the indentation or the value of the field that the message names.',
  },
  'unknown-kind': {
    summary: "A kind in the policy API group is not one of the group's",
    description:
      'The kind is not one that the policy API group is known to have, so the object was not checked.',
    help: 'Correct the kind or the apiVersion.',
  },
  'namespace-mismatch': {
    summary: 'An object names another namespace than --namespace',
    description: 'kubectl refuses an object whose namespace differs from the one that it is given.',
    help: 'Remove metadata.namespace, or give the same namespace in both places.',
  },
  'duplicate-object': {
    summary: 'An object is defined twice',
    description: 'Two objects have the same kind, namespace and name, so the later one replaces the earlier.',
    help: 'Remove or rename one. Check overlays that share a base in separate runs.',
  },
  'name-too-long': {
    summary: 'A name is too long',
    description:
      "A policy's namespace and name may have 62 characters together, a Placement's name 63, and any other name 253.",
    help: "Shorten the name, or the policy's namespace.",
  },
  'missing-remediation': {
    summary: 'Neither a policy nor its ConfigurationPolicy has a remediationAction',
    description: 'Nothing says whether the template only reports violations or also repairs them.',
    help: 'Set spec.remediationAction to inform or enforce, on the policy or on each ConfigurationPolicy.',
  },
  'invalid-exclusion': {
    summary: "A PolicySet's exclusion is repeated, or names no member",
    description: "Each exclusion of a PolicySet must name one of the set's policies, and only once.",
    help: 'Merge the repeated entries, or add the policy to spec.policies.',
  },
  'template-syntax': {
    summary: 'A template does not parse',
    description:
      "A hub template, or a member's template that is left once the hub has rendered, cannot be parsed.",
    help: "Correct the template. If the braces are another tool's, annotate the ConfigurationPolicy with policy.open-cluster-management.io/disable-templates.",
  },
  'unknown-function': {
    summary: 'A template calls a function that does not exist or is always refused',
    description: 'The template fails wherever it is rendered, because the function is not available.',
    help: "Correct the name. If the braces are another tool's, annotate the ConfigurationPolicy with policy.open-cluster-management.io/disable-templates.",
  },
  'template-failure': {
    summary: 'A template fails in a trial render, or uses a field that does not exist',
    description:
      'A hub template failed against stand-in objects, or a template selects a field that its context does not have.',
    help: 'Correct the call or the field. The render command shows the result for a real cluster.',
  },
  'lookup-out-of-scope': {
    summary: 'A hub template reads what its policy may not',
    description:
      "Without a service account, a hub template may read only its policy's namespace and its own ManagedCluster.",
    help: "Move the object into the policy's namespace, or set spec.hubTemplateOptions.serviceAccountName.",
  },
  'secret-in-clear': {
    summary: 'A secret would travel to clusters unencrypted',
    description: "A Secret's value would be readable by anyone who may read the policy's replicas.",
    help: 'Keep the value in a Secret on the hub and use fromSecret, or pipe the lookup to protect.',
  },
  'template-name-clash': {
    summary: 'Two policy templates share a name',
    description: 'Templates of one kind and name become one object on a cluster that gets both.',
    help: 'Give each template a name of its own.',
  },
  'dependency-cycle': {
    summary: 'Policies or templates wait for each other',
    description: 'The dependencies form a cycle, so none of its members may ever be evaluated.',
    help: 'Remove one of the dependencies that the message lists.',
  },
  'dependency-conflict': {
    summary: 'A template waits for two states of one object',
    description: 'An object cannot be in both states at once, so the template would stay pending.',
    help: "Make the policy's dependencies and the template's extraDependencies agree.",
  },
  'dangling-reference': {
    summary: 'A binding, a set or a rollout names an object that is not in the files',
    description:
      'The object that is named is not among those checked, so the reference works only if the hub already has it.',
    help: 'Correct the name, or check the file that defines the object in the same run.',
  },
  'rollout-not-required': {
    summary: "A rollout's target could be delivered without it",
    description: 'If the rollout is missing or is applied late, a change reaches every cluster at once.',
    help: 'Annotate the target or its Namespace with policy-propagator.io/require-rollout.',
  },
  'invalid-window': {
    summary: 'The operator would find a MaintenanceWindow invalid',
    description:
      'Its schedule, duration, times or zone cannot be used, so it would hold every change on its clusters.',
    help: 'Correct the field that the message names.',
  },
  'window-ended': {
    summary: 'A MaintenanceWindow that allows changes never opens again',
    description: 'Its only period is over, so its clusters take no change unless another window lets them.',
    help: 'Give it a new period or a schedule, or delete it.',
  },
  'invalid-placement': {
    summary: 'The scheduler would refuse a Placement',
    description: 'A selector or a toleration is invalid, so the Placement cannot be scheduled.',
    help: 'Correct the operator, the key or the values that the message names.',
  },
  'placement-drops-unreachable': {
    summary: 'A Placement drops a cluster the moment that it is unreachable',
    description:
      'Open Cluster Management taints a cluster that stops answering, and a Placement that does not tolerate that withdraws its policies.',
    help: 'Tolerate the taints cluster.open-cluster-management.io/unreachable and cluster.open-cluster-management.io/unavailable.',
  },
  'needs-controller': {
    summary: 'In standalone mode, a template needs a controller on the member',
    description:
      "The template's kind is not built in, so a standalone hub can only pass it on to a controller on the member.",
    help: 'Install config-policy-controller on the member. On a hub with Open Cluster Management, silence this rule.',
  },
  'hub-only-name': {
    summary: "A member's template uses a name that only the hub has",
    description:
      'ManagedClusterName, ManagedClusterLabels, PolicyMetadata and protect exist only in hub templates, so the member fails on them.',
    help: 'Move the expression into a hub template.',
  },
  'too-large-to-apply': {
    summary: 'A policy is too large for client-side apply',
    description:
      "Client-side apply copies an object into an annotation, and an object's annotations may hold 256 KiB in all.",
    help: 'Split the policy, or apply it with kubectl apply --server-side.',
  },
  'unknown-rule': {
    summary: 'An annotation silences a rule that does not exist',
    description:
      'The annotation policy-propagator.io/lint-ignore names something that is not the id of a rule, so that entry silences nothing.',
    help: 'Use the ids that findings show in brackets, separated by commas.',
  },
} as const satisfies Record<string, Rule>;

export type RuleId = keyof typeof RULES;
