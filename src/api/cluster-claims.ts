import { CLUSTER_GROUP, clusterScoped } from './resources.js';

export const CLUSTER_CLAIMS = clusterScoped(`${CLUSTER_GROUP}/v1alpha1`, 'ClusterClaim', 'clusterclaims');

export const CLUSTER_ID_CLAIM = 'id.k8s.io';
export const VERSION_CLAIM = 'kubeversion.open-cluster-management.io';
