import type { JsonObject } from '../../api/json.js';
import type { Compliance } from '../../api/policy.js';
import { complianceOfMessage, nanosOfEventName, type HistoryEntry } from '../../api/replica-status.js';
import { isStorableTime, microsOfNanos, parseMicros } from '../micros.js';

/** An agent keeps this many reports of a template. */
export const HISTORY_LENGTH = 10;
/** A hexadecimal suffix that gives a time before 2001 is not a time. */
const EARLIEST_NANOS = 10n ** 18n;

export interface AgentReport {
  readonly compliance: Compliance;
  readonly message: string;
  readonly time: bigint;
  readonly metadata?: JsonObject | null;
}

/** By the event's name if it can be: `lastTimestamp` has whole seconds only. */
function timeOf({ eventName, lastTimestamp }: HistoryEntry): bigint | undefined {
  const nanos = nanosOfEventName(eventName) ?? 0n;
  return nanos >= EARLIEST_NANOS && isStorableTime(nanos / 1000n)
    ? microsOfNanos(nanos)
    : parseMicros(lastTimestamp ?? '');
}

/** As an agent would post it. `undefined` for an entry with no usable time. */
export function reportOf(entry: HistoryEntry): AgentReport | undefined {
  const time = timeOf(entry);
  if (time === undefined) return undefined;
  const whole = entry.message.replace(/^\s*\(combined from similar events\):/, '').trim();
  const compliance = complianceOfMessage(whole);
  return { compliance, message: whole.replace(/^(?:noncompliant|compliant|pending)\b[ ;]*/i, ''), time };
}
