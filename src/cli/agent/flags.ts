import type { LogLevel } from '../../runtime/logger.js';

export interface AgentFlags {
  readonly cluster: string;
  readonly hubKubeconfig: string;
  readonly kubeconfig?: string;
  readonly context?: string;
  readonly templateFunctionDenylist: readonly string[];
  readonly pruneDelay?: number;
  readonly logLevel: LogLevel;
  readonly logEncoder: 'console' | 'json';
}
