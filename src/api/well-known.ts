import { CLUSTER_GROUP, OWN_GROUP, POLICY_GROUP } from './resources.js';

export const POLICY_KEY_PREFIX = `${POLICY_GROUP}/`;

/** On a ManagedCluster that has stopped answering, or says that it is unwell. */
export const STOCK_TAINTS = {
  unreachable: `${CLUSTER_GROUP}/unreachable`,
  unavailable: `${CLUSTER_GROUP}/unavailable`,
} as const;

export const LABELS = {
  rootPolicy: `${POLICY_GROUP}/root-policy`,
  clusterName: `${POLICY_GROUP}/cluster-name`,
  clusterNamespace: `${POLICY_GROUP}/cluster-namespace`,
  placement: `${CLUSTER_GROUP}/placement`,
  /** On a member: marks our inventory, and names the cluster that it is for. */
  inventory: `${OWN_GROUP}/inventory`,
  /** On a RolloutSnapshot: the uid of its rollout. */
  rolloutUid: `${OWN_GROUP}/rollout-uid`,
  decisionGroup: `${CLUSTER_GROUP}/decision-group-name`,
  backup: `${CLUSTER_GROUP}/backup`,
} as const;

export const ANNOTATIONS = {
  disableTemplates: `${POLICY_GROUP}/disable-templates`,
  triggerUpdate: `${POLICY_GROUP}/trigger-update`,
  templateError: `${POLICY_GROUP}/hub-templates-error`,
  encryptionIv: `${POLICY_GROUP}/encryption-iv`,
  lastRotated: `${POLICY_GROUP}/last-rotated`,
  disableRotation: `${POLICY_GROUP}/disable-rotation`,
  categories: `${POLICY_GROUP}/categories`,
  controls: `${POLICY_GROUP}/controls`,
  standards: `${POLICY_GROUP}/standards`,
  parentHistoryId: `${POLICY_GROUP}/parent-policy-compliance-db-id`,
  policyHistoryId: `${POLICY_GROUP}/policy-compliance-db-id`,
  /** On a replica: which revision of a rollout it has received. */
  receipt: `${OWN_GROUP}/receipt`,
  /** On a Policy, a PolicySet or a Namespace: nothing is delivered or withdrawn without a rollout. */
  requireRollout: `${OWN_GROUP}/require-rollout`,
  /** On a replica: which objects have that annotation, so that it outlives them. */
  rolloutRequiredBy: `${OWN_GROUP}/rollout-required-by`,
  /** On a replica whose templates draw random values or read the clock: the inputs that it was rendered from. */
  renderedFrom: `${OWN_GROUP}/rendered-from`,
  /** On a replica in standalone mode: where its spec has Secret values that a lookup left in clear. */
  secretPositions: `${OWN_GROUP}/secret-positions`,
  /** On a replica: what maintenance windows have done to it. */
  window: `${OWN_GROUP}/window`,
  /** On an object in a file: the rules that `lint` does not report for it, separated by commas. */
  lintIgnore: `${OWN_GROUP}/lint-ignore`,
  lastApplied: 'kubectl.kubernetes.io/last-applied-configuration',
  argoCompareOptions: 'argocd.argoproj.io/compare-options',
} as const;

/** What the operator notes on a replica for itself. None of it is content, and none is copied from a root. */
export const BOOKKEEPING_ANNOTATIONS: readonly string[] = [
  ANNOTATIONS.receipt,
  ANNOTATIONS.rolloutRequiredBy,
  ANNOTATIONS.renderedFrom,
  ANNOTATIONS.secretPositions,
  ANNOTATIONS.window,
];

export const KEY_SECRET_NAME = 'policy-encryption-key';

/** On a member cluster: where our account, the agent and the inventory are. */
export const MEMBER_NAMESPACE = 'policy-propagator';

/** Where Open Cluster Management's hub components run. */
export const USUAL_NAMESPACE = 'open-cluster-management';
