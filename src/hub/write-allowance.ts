import { TokenBucket } from '../runtime/token-bucket.js';

/**
 * How often clusters may cause a write to one root: ten at once, then one a second. Without it, a fleet
 * that reports all at once would cost clusters × clusters bytes.
 */
export function newWriteAllowance(): TokenBucket {
  return new TokenBucket(10, 1000);
}
