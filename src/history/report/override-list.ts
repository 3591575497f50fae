import { compareText, nameFromKey } from '../../api/object.js';
import type { Override } from './model.js';
import type { Filing } from './outline.js';
import type { OverrideRecord } from './records.js';
import type { ReportRequest } from './request.js';
import { periodOf, timeText } from './times.js';

interface Entry {
  readonly record: OverrideRecord;
  readonly filing: Filing;
  readonly clusters: string[];
}

/** Gathers the clusters on which an override began and ended together into one entry. */
export class OverrideList {
  readonly #entries = new Map<string, Entry>();

  add(cluster: string, record: OverrideRecord, filing: Filing): void {
    const { policy, override, effect, reason, expiresAt, start, end, endedAs } = record;
    const key = JSON.stringify([policy, override, effect, reason, expiresAt, start, end, endedAs]);
    const entry = this.#entries.get(key) ?? { record, filing, clusters: [] };
    entry.clusters.push(cluster);
    this.#entries.set(key, entry);
  }

  list(effect: OverrideRecord['effect'], { now, visibility }: ReportRequest): Override[] {
    return [...this.#entries.values()]
      .filter(({ record }) => record.effect === effect)
      .sort(
        ({ record: left }, { record: right }) =>
          left.start - right.start || compareText(left.override, right.override),
      )
      .map(({ record, filing, clusters }) => {
        const { policy, override, reason, expiresAt, endedAs } = record;
        return {
          policy,
          override,
          clusters,
          reason: visibility?.reason(nameFromKey(policy).namespace, override) === false ? null : reason,
          expiresAt: expiresAt === null ? null : timeText(expiresAt),
          ...periodOf(record, now),
          endedAs,
          ...filing.classification,
        };
      });
  }
}
