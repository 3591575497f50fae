import type { MaintenanceWindow } from '../../api/maintenance-window.js';
import { formatTime } from '../../api/time.js';
import type { Periods } from './periods.js';

/** How many starts and ends of periods a search goes through before it gives up. */
const MAX_STEPS = 500;
const MAX_NAMED = 3;

/** One window, as it applies to one cluster and perhaps one policy. */
export interface WindowRule {
  readonly window: MaintenanceWindow;
  /** Or why they cannot be told. */
  readonly periods: Periods | { readonly errorMessage: string };
  /** Until then the window lets the policy through at any time. */
  readonly urgentUntil?: number;
}

/** Why a cluster takes no change at present. */
export interface ShutWindow {
  readonly cause: 'Invalid' | 'Freeze' | 'Outside';
  /** The names of the MaintenanceWindows that have that effect. */
  readonly windows: readonly string[];
  /** For `Invalid`: what is wrong with the first of them. */
  readonly errorMessage?: string;
  /** Absent if no opening is in sight. */
  readonly opensAt: number | undefined;
  readonly admitsNewCluster: boolean;
  readonly suspendsEnforcement: boolean;
}

interface Moment {
  /** Absent while the cluster takes changes. */
  readonly obstacle?: { readonly cause: ShutWindow['cause']; readonly rules: readonly WindowRule[] };
  /** Nothing changes before this. */
  readonly until: number;
  /** The cluster stays open, or stays shut, at least until this. */
  readonly lasts: number;
}

const allows = ({ window }: WindowRule): boolean => window.spec.action === 'Allow';

function stateOf(rule: WindowRule, time: number): { state: 'open' | 'shut' | 'invalid'; until: number } {
  const { periods, urgentUntil = -Infinity } = rule;
  if (time < urgentUntil) return { state: 'open', until: urgentUntil };
  if (typeof periods !== 'function') return { state: 'invalid', until: Infinity };
  const { isInPeriod, until } = periods(time);
  return { state: isInPeriod === allows(rule) ? 'open' : 'shut', until };
}

function momentOf(rules: readonly WindowRule[], time: number): Moment {
  const states = rules.map((rule) => ({ rule, ...stateOf(rule, time) }));
  const until = Math.min(...states.map((one) => one.until));
  const [invalid, shut] = (['invalid', 'shut'] as const).map((wanted) =>
    states.filter(({ state }) => state === wanted),
  );
  const freezes = shut?.filter(({ rule }) => !allows(rule));
  for (const [cause, found = []] of [
    ['Invalid', invalid],
    ['Freeze', freezes],
  ] as const) {
    const lasts = Math.max(...found.map((one) => one.until));
    if (found.length > 0) return { obstacle: { cause, rules: found.map(({ rule }) => rule) }, until, lasts };
  }
  const allowing = states.filter(({ rule }) => allows(rule));
  if (allowing.length === 0 || allowing.some(({ state }) => state === 'open')) return { until, lasts: until };
  const lasts = Math.min(...allowing.map((one) => one.until));
  return { obstacle: { cause: 'Outside', rules: allowing.map(({ rule }) => rule) }, until, lasts };
}

/** When one cluster takes changes: while any of its windows is open, or it has none, and no freeze is on. */
export class Timetable {
  readonly rules: readonly WindowRule[];
  #latest: { readonly from: number; readonly until: number; readonly shut?: ShutWindow } | undefined;

  constructor(rules: readonly WindowRule[]) {
    this.rules = rules;
  }

  /** Whether enforcement stops at any time. */
  get suspendsEnforcement(): boolean {
    return this.rules.some(({ window }) => window.spec.enforcement === 'InWindow');
  }

  /** `undefined` while the cluster takes changes. */
  shutAt(now: number): ShutWindow | undefined {
    const latest = this.#latest;
    if (latest && latest.from <= now && now < latest.until) return latest.shut;
    const { obstacle, until } = momentOf(this.rules, now);
    this.#latest = { from: now, until, shut: obstacle && this.#describe(obstacle, now) };
    return this.#latest.shut;
  }

  /** The first time from `time` on at which the cluster is open, or shut. `undefined` if none is in sight. */
  next(state: 'open' | 'shut', time: number): number | undefined {
    for (let step = 0, at = time; step < MAX_STEPS && at < Infinity; step++) {
      const { obstacle, lasts } = momentOf(this.rules, at);
      if ((obstacle ? 'shut' : 'open') === state) return at;
      at = lasts;
    }
    return undefined;
  }

  /** When the cluster will have been open for `ms` since `since`. `Infinity` if that is not in sight. */
  afterOpenTime(since: number, ms: number): number {
    for (let step = 0, at = since, left = ms; step < MAX_STEPS && at < Infinity; step++) {
      const { obstacle, lasts } = momentOf(this.rules, at);
      if (!obstacle && at + left < lasts) return at + left;
      if (!obstacle) left -= lasts - at;
      at = lasts;
    }
    return Infinity;
  }

  /** A freeze has a say only while it is on. A window that allows has one whenever the cluster is shut. */
  #describe({ cause, rules }: NonNullable<Moment['obstacle']>, now: number): ShutWindow {
    const specs = this.rules
      .filter((rule) => allows(rule) || momentOf([rule], now).obstacle)
      .map(({ window }) => window.spec);
    const periods = rules[0]?.periods;
    return {
      cause,
      windows: rules.map(({ window }) => window.name),
      errorMessage: typeof periods === 'object' ? periods.errorMessage : undefined,
      opensAt: this.next('open', now),
      admitsNewCluster: specs.every(({ newClusters }) => newClusters === 'Pass'),
      suspendsEnforcement: specs.some(({ enforcement }) => enforcement === 'InWindow'),
    };
  }
}

/** A clause such as `the MaintenanceWindow shops is shut, and the next opening is at 2027-01-04T01:00:00Z`. */
export function describeShut({ cause, windows, errorMessage = '', opensAt }: ShutWindow): string {
  if (cause === 'Invalid') return `the MaintenanceWindow ${windows[0] ?? ''} is invalid: ${errorMessage}`;
  const names = windows.slice(0, MAX_NAMED).join(', ') + (windows.length > MAX_NAMED ? ', ...' : '');
  const subject = windows.length > 1 ? `MaintenanceWindows ${names} are` : `MaintenanceWindow ${names} is`;
  const opening =
    opensAt === undefined ? 'no opening is in sight' : `the next opening is at ${formatTime(opensAt)}`;
  return `the ${subject} ${cause === 'Freeze' ? 'freezing the cluster' : 'shut'}, and ${opening}`;
}
