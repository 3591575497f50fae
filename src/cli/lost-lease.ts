import type { Logger } from '../runtime/logger.js';

/** Another process may lead soon, so there is no time for a clean stop. */
export function exitWithoutLease(log: Logger): never {
  log.error('Lost the Lease, so this process ends at once');
  process.exit(1);
}
