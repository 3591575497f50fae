import type { StringMap } from '../../api/object.js';

export interface HubFlags {
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly operatorNamespace: string;
}

export interface JoinFlags extends HubFlags {
  readonly memberKubeconfig: string;
  readonly memberContext?: string;
  readonly label?: StringMap;
  readonly agent?: boolean;
  readonly server?: string;
  readonly heartbeatSeconds?: number;
  readonly allowDuplicate?: boolean;
}

export interface ImportFlags extends HubFlags {
  readonly from?: 'cluster-api' | 'argocd';
  readonly sourceKubeconfig?: string;
  readonly sourceContext?: string;
  readonly namespace?: readonly string[];
  readonly selector?: string;
  readonly projectClusters?: boolean;
  readonly rename?: StringMap;
  readonly label?: StringMap;
  readonly concurrency: number;
  readonly timeoutSeconds: number;
  readonly dryRun?: boolean;
}
