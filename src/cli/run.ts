import { connectionFromContext } from '../kube/credentials.js';
import { findContext } from '../kube/kubeconfig.js';
import { startOperator } from '../operator/operator.js';
import { createLogger } from '../runtime/logger.js';
import { whenAborted } from '../runtime/signals.js';
import { operatorOptionsOf, type RunFlags } from './run-flags.js';

/** Runs the operator until the signal aborts. */
export async function run(flags: RunFlags, signal: AbortSignal): Promise<void> {
  const log = createLogger({ level: flags.logLevel, encoder: flags.logEncoder });
  const options = operatorOptionsOf(flags, process.env, (message) => log.warn(message));
  const connection = await connectionFromContext(findContext(flags));
  try {
    const operator = await startOperator({ connection, log, signal }, options);
    await whenAborted(signal);
    log.info('Stopping');
    await operator.stop();
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
