import { parseTime } from '../api/time.js';
import { isValidKey } from './cipher.js';
import type { KeySecret } from './key-secret.js';

const ANNOUNCEMENT_PREFIX = 'rotate-key-';
const MAX_NAMESPACE_LENGTH = 63;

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

/** Whether a change that someone else made looks like a rotation, and not like a key edited in place. */
export function wasRotated(before: KeyState, after: KeyState): boolean {
  return (
    before.key !== after.key && (after.previousKey === before.key || after.lastRotated !== before.lastRotated)
  );
}

/** The trigger-update value that tells a root's readers of a new key. */
export function announcementOf(cluster: string, lastRotated = ''): string {
  return `${ANNOUNCEMENT_PREFIX}${cluster}-${lastRotated}`;
}

/** Whether a trigger-update value has the form of an announcement, for the present key or any other. */
export function announcesKey(triggerUpdate: string): boolean {
  return triggerUpdate.startsWith(ANNOUNCEMENT_PREFIX);
}

/** The clusters that a trigger-update value may name. Both a name and a hand-written time can hold dashes. */
export function announcedClusters(triggerUpdate: string): string[] {
  if (!announcesKey(triggerUpdate)) return [];
  const start = ANNOUNCEMENT_PREFIX.length;
  const head = triggerUpdate.slice(start, start + MAX_NAMESPACE_LENGTH + 1);
  return [...head.matchAll(/-/g)].map(({ index }) => head.slice(0, index));
}
