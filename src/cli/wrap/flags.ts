import type { InputFlags } from '../input-flags.js';

export interface WrapFlags extends InputFlags {
  readonly namespace: string;
  readonly selector?: readonly string[];
  readonly allClusters: boolean;
  readonly clusterSet: string;
  readonly setBinding: boolean;
  readonly targetNamespace?: string;
  readonly enforce: boolean;
  readonly prune: boolean;
  readonly complianceType: 'musthave' | 'mustonlyhave';
  readonly serverSide: boolean;
  readonly hubSecrets: boolean;
}
