import { connectionFromContext } from '../../kube/connection-from-context.js';
import { findContext } from '../../kube/kubeconfig.js';
import { startAgent } from '../../operator/agent.js';
import { DEFAULT_OPTIONS } from '../../operator/options.js';
import { createLogger } from '../../runtime/logger.js';
import { whenAborted } from '../../runtime/signals.js';
import { builtInProviders } from '../../standalone/providers/built-in.js';
import { checkHeapLimit } from '../heap-limit.js';
import type { AgentFlags } from './flags.js';

/** Runs the agent until the signal aborts. */
export async function runAgent(flags: AgentFlags, signal: AbortSignal): Promise<void> {
  const { cluster, hubKubeconfig, templateFunctionDenylist: denylist } = flags;
  const log = createLogger({ level: flags.logLevel, encoder: flags.logEncoder });
  checkHeapLimit(log);
  const member = await connectionFromContext(findContext(flags));
  const providers = builtInProviders({ ...DEFAULT_OPTIONS.templates, denylist });
  const agent = await startAgent({
    cluster,
    hubKubeconfig,
    member,
    log,
    providers,
    pruneDelayMs: flags.pruneDelay,
  });
  await whenAborted(signal);
  log.info('Stopping');
  await agent.stop();
}
