// Works out a report's figures the slow way, and shares no code with the product: it asks for the state of every
// cluster in each slot of time, straight from the definitions in the manual.
import type { SeededEvent, SeededHistory, SeededPeriod } from './report-history.js';

export interface Question {
  since: number;
  until: number;
  /** Every time in the history is a multiple of it. */
  slotMs: number;
  /** The time before it is unknown, since retention has deleted its events. */
  prunedUntil?: number;
  allows?: (path: string[], policy: string, cluster: string) => boolean;
}

const WORST_FIRST = ['violating', 'unknown', 'pending', 'compliant', 'exempt'] as const;

const holds = ({ start, end = Infinity, details }: SeededPeriod, time: number) =>
  start <= time && time < Math.min(end, Date.parse(details?.expiresAt) || Infinity);

/** The sort is stable, so of events with one time the one stored last comes last. */
const inOrder = (events: SeededEvent[]) => events.toSorted((left, right) => left.time - right.time);

function nobodyRecords(periods: SeededPeriod[], time: number): boolean {
  const runs = periods.filter(({ kind }) => kind === 'Recording');
  const stopped = Math.max(...runs.filter(({ start }) => start <= time).map(({ end }) => end!));
  return stopped > -Infinity && stopped <= time;
}

function cellAt(
  { events, periods }: SeededHistory,
  cluster: string,
  policy: string,
  time: number,
  prunedUntil = 0,
) {
  const past = inOrder(events).filter((e) => e.cluster === cluster && e.policy === policy && e.time <= time);
  const verdicts = [...new Map(past.map((e) => [e.template, e.compliance])).values()].filter(
    (v) => v !== 'Disabled',
  );
  const current = periods.filter(
    (p) => holds(p, time) && (p.cluster ?? cluster) === cluster && (p.policy ?? policy) === policy,
  );
  const has = (kind: string) => current.some((period) => period.kind === kind);
  const lists = current.find(({ kind }) => kind === 'Classification')?.details ?? past.at(-1)?.lists ?? {};

  let state: string | undefined = 'compliant';
  if (verdicts.includes('Pending')) state = 'pending';
  if (has('NoReport')) state = 'unknown';
  if (verdicts.includes('NonCompliant')) state = 'violating';
  if (has('Unreachable') || nobodyRecords(periods, time) || time < prunedUntil) state = 'unknown';
  if (verdicts.length === 0 && !has('NoReport')) state = undefined;
  if (current.some(({ details }) => details?.effect === 'Exempt')) state = 'exempt';
  return { state, lists };
}

function pathsOf({ standards = [], categories = [], controls = [] }: Record<string, string[]>): string[][] {
  const some = (names: string[]) => (names.length > 0 ? names : ['']);
  const belongs = (category: string, control: string) =>
    `${control}-`.startsWith(`${category.split(' ')[0]}-`);
  return some(standards).flatMap((standard) =>
    some(categories).flatMap((category) => {
      const own = some(controls).filter(
        (k) => belongs(category, k) || !some(categories).some((c) => belongs(c, k)),
      );
      return some(own).map((control) => [standard, category, control]);
    }),
  );
}

/** By the JSON of a row's path, such as `[]` for the total, or by `policy NAME` or `cluster NAME`. */
export function expectedFigures(history: SeededHistory, question: Question) {
  const { since, until, slotMs, prunedUntil, allows = () => true } = question;
  const all = [...history.events, ...history.periods];
  const [clusters, policies] = ['cluster', 'policy'].map(
    (field) => new Set(all.flatMap((one) => one[field] ?? [])),
  );
  const rows = new Map();
  for (let time = since; time < until; time += slotMs) {
    for (const cluster of clusters) {
      const statesByRow = new Map<string, string[]>();
      for (const policy of policies) {
        const { state, lists } = cellAt(history, cluster, policy, time, prunedUntil);
        const paths = state ? pathsOf(lists).filter((path) => allows(path, policy, cluster)) : [];
        const keys = paths.flatMap((path) => [
          ...[0, 1, 2, 3].map((depth) => JSON.stringify(path.slice(0, depth))),
          `policy ${policy}`,
          `cluster ${cluster}`,
        ]);
        for (const key of keys) statesByRow.set(key, [...(statesByRow.get(key) ?? []), state!]);
      }
      for (const [key, states] of statesByRow) {
        const seconds = Object.fromEntries(WORST_FIRST.map((state) => [state, 0]));
        const row = rows.get(key) ?? { seconds, all: new Set(), violating: new Set(), exempt: new Set() };
        rows.set(key, row);
        row.seconds[WORST_FIRST.find((state) => states.includes(state))!] += slotMs / 1000;
        row.all.add(cluster);
        if (states.includes('violating')) row.violating.add(cluster);
        if (states.includes('exempt')) row.exempt.add(cluster);
      }
    }
  }
  return Object.fromEntries(
    [...rows].map(([key, { seconds, all, violating, exempt }]) => [
      key,
      key.startsWith('cluster ')
        ? { seconds }
        : { seconds, clusters: all.size, violatingClusters: violating.size, exemptClusters: exempt.size },
    ]),
  );
}

/** Each is `cluster policy template start end`, with `open` for an end that has not come. */
export function expectedViolations({ events }: SeededHistory, { since, until }: Question): string[] {
  const seriesOf = ({ cluster, policy, template }: SeededEvent) => `${cluster} ${policy} ${template}`;
  return events
    .flatMap((event) => {
      const series = inOrder(events).filter((other) => seriesOf(other) === seriesOf(event));
      const position = series.indexOf(event);
      if (event.compliance !== 'NonCompliant' || series[position - 1]?.compliance === 'NonCompliant')
        return [];
      const end = series.slice(position).find(({ compliance }) => compliance !== 'NonCompliant')?.time;
      const isBefore = end !== undefined && (end < since || (end === since && event.time < since));
      return isBefore || event.time >= until ? [] : [`${seriesOf(event)} ${event.time} ${end ?? 'open'}`];
    })
    .sort();
}
