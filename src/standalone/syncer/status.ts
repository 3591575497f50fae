import { unlessEmpty } from '../../api/object.js';
import { overallCompliance } from '../../api/policy.js';
import {
  nanosOfEventName,
  type HistoryEntry,
  type ReplicaStatus,
  type TemplateDetail,
} from '../../api/replica-status.js';
import { formatTime } from '../../api/time.js';
import type { Report } from '../providers/provider.js';
import { MAX_MESSAGE_BYTES, truncated } from '../providers/reports.js';

const MAX_HISTORY = 10;
/** Of the messages in one status, which has to fit in the replica beside its spec. */
const MAX_MESSAGES_BYTES = 256 * 1024;
const MIN_MESSAGE_BYTES = 100;
/** For the name and time of an entry. */
const BYTES_PER_ENTRY = 150;
const NANOS_PER_MS = 1_000_000n;
/** Readers take entries that are closer than five microseconds for one report. */
const LEAST_GAP_NANOS = 10_000n;

/** What the hub should know of one template. */
interface TemplateUpdate {
  readonly template: string;
  /** Oldest first. */
  readonly reports: readonly Report[];
  /** The definition has changed, so its verdict is reported even if it reads as before. */
  readonly isRevised: boolean;
}

function textOf({ compliance, message }: Report, maxBytes: number): string {
  const trimmed = message.trim();
  return truncated(trimmed.startsWith(`${compliance};`) ? trimmed : `${compliance}; ${trimmed}`, maxBytes);
}

/** Later than the newest, whatever the clock says, since the name decides the order. */
function entryAfter(
  newest: HistoryEntry | undefined,
  replica: string,
  message: string,
  now: number,
): HistoryEntry {
  const earliest = (nanosOfEventName(newest?.eventName) ?? 0n) + LEAST_GAP_NANOS;
  const current = BigInt(Math.floor(now)) * NANOS_PER_MS;
  const nanos = current > earliest ? current : earliest;
  const lastTimestamp = formatTime(Number(nanos / NANOS_PER_MS));
  return { eventName: `${replica}.${nanos.toString(16)}`, lastTimestamp, message };
}

function detailAfter(
  before: TemplateDetail | undefined,
  replica: string,
  updates: TemplateUpdate,
  now: number,
  maxBytes: number,
): TemplateDetail {
  const history = [...(before?.history ?? [])];
  for (const [index, message] of updates.reports.map((report) => textOf(report, maxBytes)).entries()) {
    if (message !== history[0]?.message || (updates.isRevised && index === 0))
      history.unshift(entryAfter(history[0], replica, message, now));
  }
  return {
    templateMeta: { name: updates.template },
    compliant: updates.reports.at(-1)?.compliance ?? before?.compliant,
    history: unlessEmpty(history.slice(0, MAX_HISTORY)),
  };
}

/** Drops the oldest entries of every template alike, but never the newest. */
function withHistoryThatFits(details: readonly TemplateDetail[]): TemplateDetail[] {
  const bytesAt = (age: number): number =>
    details.reduce((sum, { history }) => {
      const entry = history?.[age];
      return sum + (entry ? Buffer.byteLength(entry.message) + BYTES_PER_ENTRY : 0);
    }, 0);
  let [length, bytes] = [1, bytesAt(0)];
  while (length < MAX_HISTORY && (bytes += bytesAt(length)) <= MAX_MESSAGES_BYTES) length++;
  return details.map((detail) => ({ ...detail, history: detail.history?.slice(0, length) }));
}

/** Of two with one name, the first counts. */
export function detailsByName({ details }: ReplicaStatus): Map<string | undefined, TemplateDetail> {
  return new Map(details?.toReversed().map((detail) => [detail.templateMeta?.name, detail]));
}

/** A replica's status as Open Cluster Management's agent writes it. `updates` has every template, in order. */
export function statusAfter(
  before: ReplicaStatus,
  replica: string,
  updates: readonly TemplateUpdate[],
  now: number,
): ReplicaStatus {
  const known = detailsByName(before);
  const share = Math.floor(MAX_MESSAGES_BYTES / updates.length);
  const maxBytes = Math.min(Math.max(share, MIN_MESSAGE_BYTES), MAX_MESSAGE_BYTES);
  const details = withHistoryThatFits(
    updates.map((item) => detailAfter(known.get(item.template), replica, item, now, maxBytes)),
  );
  return {
    compliant: overallCompliance(details.map(({ compliant }) => compliant)) ?? before.compliant,
    details: unlessEmpty(details),
  };
}
