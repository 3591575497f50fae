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
}
