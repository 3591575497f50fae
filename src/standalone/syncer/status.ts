import { unlessEmpty } from '../../api/object.js';
import { overallCompliance } from '../../api/policy.js';
import {
  detailOf,
  nanosOfEventName,
  type HistoryEntry,
  type ReplicaStatus,
  type TemplateDetail,
} from '../../api/replica-status.js';
import { formatTime } from '../../api/time.js';
import type { Report } from '../providers/provider.js';
import { truncated } from '../providers/reports.js';

const MAX_HISTORY = 10;
const NANOS_PER_MS = 1_000_000n;
/** Readers take entries that are closer than five microseconds for one report. */
const LEAST_GAP_NANOS = 10_000n;

/** What the hub should know of one template. */
interface News {
  readonly template: string;
  /** Oldest first. */
  readonly reports: readonly Report[];
  /** The definition has changed, so its verdict is news even if it reads as before. */
  readonly isRevised: boolean;
}

function textOf({ compliance, message }: Report): string {
  const trimmed = message.trim();
  return truncated(trimmed.startsWith(`${compliance};`) ? trimmed : `${compliance}; ${trimmed}`);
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
  news: News,
  now: number,
): TemplateDetail {
  const history = [...(before?.history ?? [])];
  for (const [index, message] of news.reports.map(textOf).entries()) {
    if (message !== history[0]?.message || (news.isRevised && index === 0))
      history.unshift(entryAfter(history[0], replica, message, now));
  }
  return {
    templateMeta: { name: news.template },
    compliant: news.reports.at(-1)?.compliance ?? before?.compliant,
    history: unlessEmpty(history.slice(0, MAX_HISTORY)),
  };
}

/** A replica's status as Open Cluster Management's agent writes it. `news` has every template, in order. */
export function statusAfter(
  before: ReplicaStatus,
  replica: string,
  news: readonly News[],
  now: number,
): ReplicaStatus {
  const details = news.map((item) => detailAfter(detailOf(before, item.template), replica, item, now));
  return {
    compliant: overallCompliance(details.map(({ compliant }) => compliant)) ?? before.compliant,
    details: unlessEmpty(details),
  };
}
