import { jsonEqual, stringAt, type JsonObject } from '../../api/json.js';
import { parseTime } from '../../api/time.js';
import { subjectKey, type ObservedFact, type Subject } from './facts.js';

/** Times are in milliseconds since the Unix epoch. */
export interface Period {
  /** It is absent until the period is stored. */
  readonly id?: string;
  readonly subject: Subject;
  readonly cluster: string;
  readonly details: JsonObject;
  readonly startedAt: number;
}

export interface EndedPeriod extends Period {
  readonly endedAt: number;
  readonly endedAs: 'Expired' | 'Changed' | 'Removed';
}

function ended(period: Period, at: number, isReplaced: boolean): EndedPeriod {
  const expiresAt = parseTime(stringAt(period.details, 'expiresAt')) ?? Infinity;
  const endedAs = expiresAt <= at ? 'Expired' : isReplaced ? 'Changed' : 'Removed';
  return { ...period, endedAt: Math.max(Math.min(at, expiresAt), period.startedAt), endedAs };
}

/**
 * Gives the periods that these observations end, and the new ones that stay open. What is stored already is not
 * begun again, so a restart or a change of leader leaves no trace.
 */
export function decidePeriods(
  stored: readonly Period[],
  observations: readonly ObservedFact[],
): { readonly ended: EndedPeriod[]; readonly opened: Period[] } {
  const bySubject = new Map<string, Map<string, Period>>();
  const openOf = (subject: Subject): Map<string, Period> => {
    const open = bySubject.get(subjectKey(subject)) ?? new Map<string, Period>();
    bySubject.set(subjectKey(subject), open);
    return open;
  };
  for (const period of stored) openOf(period.subject).set(period.cluster, period);

  const over: EndedPeriod[] = [];
  for (const { subject, fact, at } of observations) {
    const [open, clusters] = [openOf(subject), new Set(fact?.clusters)];
    const starts = new Map<string, number>();
    for (const [cluster, period] of open) {
      if (clusters.has(cluster) && jsonEqual(period.details, fact?.details)) continue;
      over.push(ended(period, at, clusters.has(cluster)));
      open.delete(cluster);
      // Two periods of one subject never overlap, even if a clock has gone back.
      starts.set(cluster, Math.max(at, period.startedAt));
    }
    for (const cluster of clusters) {
      if (fact && !open.has(cluster))
        open.set(cluster, { subject, cluster, details: fact.details, startedAt: starts.get(cluster) ?? at });
    }
  }
  const open = [...bySubject.values()].flatMap((periods) => [...periods.values()]);
  return { ended: over, opened: open.filter(({ id }) => id === undefined) };
}
