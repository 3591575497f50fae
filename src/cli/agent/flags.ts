import type { LogLevel } from '../../runtime/logger.js';
import type { ListenerFlags } from '../listener-flags.js';

export interface AgentFlags extends ListenerFlags {
  readonly cluster: string;
  readonly hubKubeconfig: string;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly leaderElect: boolean;
  readonly templateFunctionDenylist: readonly string[];
  readonly pruneDelay?: number;
  readonly logLevel: LogLevel;
  readonly logEncoder: 'console' | 'json';
}
