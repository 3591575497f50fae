import { stringAt, type JsonObject } from '../../../api/json.js';
import type { ObjectName } from '../../../api/object.js';
import type { PlannedChange } from '../../../api/policy-plan.js';
import type { Resource } from '../../../api/resources.js';

const LACKING = 'K8s does not have a `must have` object';

/** In the order in which a message gives them. `related` is the reason on the related object. */
export const PHRASES = {
  'found as specified': {
    compliant: true,
    related: 'Resource found as expected',
    reason: 'K8s `must have` object already exists',
  },
  'was created successfully': {
    compliant: true,
    related: 'K8s creation success',
    reason: 'K8s creation success',
  },
  'was updated successfully': {
    compliant: true,
    related: 'K8s update success',
    reason: 'K8s update success',
  },
  'was deleted successfully': {
    compliant: true,
    related: 'K8s deletion success',
    reason: 'K8s deletion success',
  },
  'not found': { compliant: false, related: 'Resource not found but should exist', reason: LACKING },
  'found but not as specified': {
    compliant: false,
    related: 'Resource found but does not match',
    reason: LACKING,
  },
  'missing as expected': {
    compliant: true,
    related: 'Resource not found as expected',
    reason: 'K8s `must not have` object already missing',
  },
  found: {
    compliant: false,
    related: 'Resource found but should not exist',
    reason: 'K8s has a `must not have` object',
  },
} as const;

export type Phrase = keyof typeof PHRASES;

/** What one entry has to say. */
export interface Condition {
  readonly compliant: boolean;
  readonly reason: string;
  readonly message: string;
}

/** What became of one object. The name is empty for a search without a match. */
export interface ObjectOutcome extends ObjectName {
  readonly resource: Resource;
  readonly result: Phrase | Condition;
  /** What was wrong, if this evaluation repaired it. */
  readonly before?: Phrase;
  readonly object?: JsonObject;
  readonly diff?: string;
  /** What enforcing would do, where the policy only informs. */
  readonly remedy?: Pick<PlannedChange, 'action' | 'fields' | 'note'>;
  readonly matchesAfterDryRun?: boolean;
  /** What its templates read from Secrets or decrypted. */
  readonly secrets: readonly string[];
}

/** Without a condition of its own, the outcomes speak for the entry. */
export interface EntryResult {
  readonly outcomes: readonly ObjectOutcome[];
  readonly condition?: Condition;
}

export function violation(reason: string, message: string): Condition {
  return { compliant: false, reason, message };
}

export function notice(message: string, reason = ''): Condition {
  return { compliant: true, reason, message };
}

export function uidOf({ object }: ObjectOutcome): string | undefined {
  return stringAt(object, 'metadata', 'uid');
}

export function isCompliant({ result }: ObjectOutcome): boolean {
  return (typeof result === 'string' ? PHRASES[result] : result).compliant;
}
