import { MEMBER_NAMESPACE } from '../../api/well-known.js';
import { connectionFromContext } from '../../kube/connection-from-context.js';
import { findContext } from '../../kube/kubeconfig.js';
import { startAgent } from '../../operator/agent.js';
import { DEFAULT_OPTIONS } from '../../operator/options.js';
import { createLogger } from '../../runtime/logger.js';
import { whenAborted } from '../../runtime/signals.js';
import { builtInProviders } from '../../standalone/providers/built-in.js';
import { checkHeapLimit } from '../heap-limit.js';
import { listenerOptionsOf } from '../listener-flags.js';
import { exitWithoutLease } from '../lost-lease.js';
import { tuneV8 } from '../v8-settings.js';
import type { AgentFlags } from './flags.js';

/** Runs the agent until the signal aborts. */
export async function runAgent(flags: AgentFlags, signal: AbortSignal): Promise<void> {
  const { cluster, hubKubeconfig, templateFunctionDenylist: denylist } = flags;
  const log = createLogger({ level: flags.logLevel, encoder: flags.logEncoder });
  tuneV8();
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
    ...listenerOptionsOf(flags),
    leaderElection: flags.leaderElect ? { namespace: MEMBER_NAMESPACE } : undefined,
  });
  if ((await Promise.race([whenAborted(signal), agent.ended])) === 'lost-leadership') exitWithoutLease(log);
  log.info('Stopping');
  await agent.stop();
}
