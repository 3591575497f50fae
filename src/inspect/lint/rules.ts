/** The ids are stable: people filter on them. */
export const RULES = {
  'unreadable-file': 'A file is not YAML or JSON that kubectl accepts, or is past a limit',
  schema: 'An object does not fit its schema',
  'unknown-kind': "A kind in the policy API group is not one of the group's",
  'namespace-mismatch': 'An object names another namespace than --namespace',
  'duplicate-object': 'An object is defined twice',
  'name-too-long': 'A name is too long',
  'missing-remediation': 'Neither a policy nor its ConfigurationPolicy has a remediationAction',
  'invalid-exclusion': "A PolicySet's exclusion is repeated, or names no member",
  'template-syntax': 'A template does not parse',
  'unknown-function': 'A template calls a function that does not exist or is always refused',
  'template-failure': 'A hub template fails in a trial render',
  'lookup-out-of-scope': 'A hub template reads what its policy may not',
  'secret-in-clear': 'A secret would travel to clusters unencrypted',
  'template-name-clash': 'Two policy templates share a name',
  'dependency-cycle': 'Policies or templates wait for each other',
  'dependency-conflict': 'A template waits for two states of one object',
  'dangling-reference': 'A binding, a set or a rollout names an object that is not in the files',
  'rollout-not-required': "A rollout's target could be delivered without it",
  'invalid-placement': 'The scheduler would refuse a Placement',
  'placement-drops-unreachable': 'A Placement drops a cluster the moment that it is unreachable',
  'needs-controller': 'In standalone mode, a template needs a controller on the member',
} as const;

export type RuleId = keyof typeof RULES;
