import { connectionFromContext } from '../../kube/connection-from-context.js';
import { findContext } from '../../kube/kubeconfig.js';
import { startOperator } from '../../operator/operator.js';
import type { Ending } from '../../operator/running-operator.js';
import { createLogger } from '../../runtime/logger.js';
import { whenAborted } from '../../runtime/signals.js';
import { checkHeapLimit } from '../heap-limit.js';
import { exitWithoutLease } from '../lost-lease.js';
import { tuneV8 } from '../v8-settings.js';
import type { RunFlags } from './flags.js';
import { operatorOptionsOf } from './options.js';

const STOPPING: Readonly<Record<Exclude<Ending, 'lost-leadership'>, string>> = {
  'shards-changed': "Stopping, since shard 0's Lease no longer shows this number of shards",
  'tls-profile-changed': "Stopping, so that a restart takes up the hub's new TLS profile",
};

/** Runs the operator until the signal aborts. */
export async function run(flags: RunFlags, signal: AbortSignal): Promise<void> {
  const log = createLogger({ level: flags.logLevel, encoder: flags.logEncoder });
  tuneV8();
  checkHeapLimit(log);
  const options = operatorOptionsOf(flags, process.env, (message) => log.warn(message));
  const connection = await connectionFromContext(findContext(flags));
  try {
    const operator = await startOperator({ connection, log, signal }, options);
    const ending = await Promise.race([whenAborted(signal), operator.ended]);
    if (ending === 'lost-leadership') exitWithoutLease(log);
    log.info(ending ? STOPPING[ending] : 'Stopping');
    await operator.stop();
  } catch (error) {
    if (!signal.aborted) throw error;
  }
}
