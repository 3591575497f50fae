import { CLUSTER_GROUP, clusterScoped, namespaced } from './resources.js';
import { LABELS } from './well-known.js';

export const CLUSTER_SETS = clusterScoped(
  `${CLUSTER_GROUP}/v1beta2`,
  'ManagedClusterSet',
  'managedclustersets',
);
export const SET_BINDINGS = namespaced(
  `${CLUSTER_GROUP}/v1beta2`,
  'ManagedClusterSetBinding',
  'managedclustersetbindings',
);
export const SCORES = namespaced(`${CLUSTER_GROUP}/v1alpha1`, 'AddOnPlacementScore', 'addonplacementscores');

export const SET_LABEL = `${CLUSTER_GROUP}/clusterset`;
export const GROUP_INDEX_LABEL = `${CLUSTER_GROUP}/decision-group-index`;
export const GROUP_NAME_LABEL = LABELS.decisionGroup;
export const AUTOUPDATE_ANNOTATION = `${CLUSTER_GROUP}/autoupdate`;
export const DISABLE_ANNOTATION = `${CLUSTER_GROUP}/experimental-scheduling-disable`;

export const DEFAULT_SET = 'default';
