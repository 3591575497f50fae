import { parseTime } from '../api/time.js';
import { isValidKey } from './cipher.js';
import type { KeySecret } from './key-secret.js';

export type KeyState = Pick<KeySecret, 'key' | 'previousKey' | 'lastRotated' | 'rotationDisabled'>;

export type RotationDecision =
  | { readonly action: 'leave' }
  | {
      readonly action: 'rotate';
      readonly reason: 'InvalidKey' | 'NeverRotated' | 'PeriodElapsed';
      readonly previousKey: string;
    }
  | { readonly action: 'clear-previous' }
  | { readonly action: 'wait'; readonly remainingMs: number };

const isValid = (base64: string): boolean => isValidKey(Buffer.from(base64, 'base64'));

export function decideRotation(
  { key, previousKey, lastRotated, rotationDisabled }: KeyState,
  now: number,
  periodMs: number,
): RotationDecision {
  if (rotationDisabled) return { action: 'leave' };
  if (!isValid(key)) return { action: 'rotate', reason: 'InvalidKey', previousKey: '' };
  const rotatedAt = parseTime(lastRotated);
  if (rotatedAt === undefined) return { action: 'rotate', reason: 'NeverRotated', previousKey: key };
  const remainingMs = rotatedAt + periodMs - now;
  if (remainingMs <= 0) return { action: 'rotate', reason: 'PeriodElapsed', previousKey: key };
  return previousKey && !isValid(previousKey)
    ? { action: 'clear-previous' }
    : { action: 'wait', remainingMs };
}

/** The trigger-update value that tells a root's readers of a new key. */
export function announcementOf(cluster: string, lastRotated = ''): string {
  return `rotate-key-${cluster}-${lastRotated}`;
}

/** The cluster that a trigger-update value names, if it has the form of an announcement. */
export function announcedCluster(triggerUpdate: string): string | undefined {
  return /^rotate-key-([a-z0-9-]+?)-(\d{4}-\d\d-\d\dT.*)?$/.exec(triggerUpdate)?.[1];
}
