import { stringAt, type JsonObject } from '../../api/json.js';
import { matchesLabels } from '../../api/label-selector.js';
import type { MaintenanceWindow } from '../../api/maintenance-window.js';
import { labelsOf } from '../../api/object.js';
import { formatTime } from '../../api/time.js';
import { describeShut, Timetable, type WindowRule } from './timetable.js';
import { ruleOf, type WindowSet } from './window-set.js';

export interface WindowStatus {
  readonly state: 'Open' | 'Shut' | 'Partial' | 'Idle' | 'Invalid';
  readonly message: string;
  readonly clusters: number;
  readonly openClusters: number;
  readonly nextOpening: string | undefined;
  readonly nextClosing: string | undefined;
}

const errorOf = (rule: WindowRule | undefined): string | undefined =>
  typeof rule?.periods === 'object' ? rule.periods.errorMessage : undefined;

function soonest(times: readonly (number | undefined)[]): number | undefined {
  const time = Math.min(...times.map((one) => one ?? Infinity));
  return time < Infinity ? time : undefined;
}

/** The next time after `now` at which a cluster goes into the state. */
function nextEntry(timetable: Timetable, state: 'open' | 'shut', now: number): number | undefined {
  const outside = timetable.next(state === 'open' ? 'shut' : 'open', now);
  return outside === undefined ? undefined : timetable.next(state, outside);
}

/** A window that selects no cluster is described as it would be for one that had no other. */
export function windowStatusOf(
  window: MaintenanceWindow,
  windows: WindowSet,
  clusters: readonly JsonObject[],
  now: number,
): WindowStatus {
  const alone = new Timetable([ruleOf(window, window.spec.timeZone ?? 'UTC')]);
  const selected = clusters
    .filter((cluster) => matchesLabels(window.selector, labelsOf(cluster)))
    .map((cluster) => ({
      name: stringAt(cluster, 'metadata', 'name'),
      timetable: windows.timetableOf(cluster) ?? alone,
    }));
  const timetables = selected.length > 0 ? [...new Set(selected.map(({ timetable }) => timetable))] : [alone];
  const [shut] = timetables.flatMap((timetable) => timetable.shutAt(now) ?? []);
  const openClusters = selected.filter(({ timetable }) => !timetable.shutAt(now)).length;
  const errorIn = ({ rules }: Timetable): string | undefined =>
    errorOf(rules.find((rule) => rule.window.uid === window.uid));
  const failing = selected.filter(({ timetable }) => errorIn(timetable) !== undefined);
  const [ownError, first] = [errorIn(alone), failing[0]];
  const [opening, closing] = (['open', 'shut'] as const).map((state) =>
    soonest(timetables.map((timetable) => nextEntry(timetable, state, now))),
  );
  const counts = {
    clusters: selected.length,
    openClusters,
    nextOpening: opening === undefined ? undefined : formatTime(opening),
    nextClosing: closing === undefined ? undefined : formatTime(closing),
  };
  if (ownError !== undefined)
    return { ...counts, state: 'Invalid', message: `It holds its clusters, because ${ownError}.` };
  if (first) {
    const message = `It holds ${failing.length} of its clusters. For ${first.name ?? ''}, ${errorIn(first.timetable) ?? ''}.`;
    return { ...counts, state: 'Invalid', message };
  }
  const isOn = ({ rules }: Timetable): boolean =>
    rules.some(
      ({ window: { uid }, periods }) =>
        uid === window.uid && typeof periods === 'function' && periods(now).isInPeriod,
    );
  if (window.spec.action === 'Deny' && !timetables.some(isOn))
    return { ...counts, state: 'Idle', message: 'The freeze is not on.' };
  if (selected.length === 0)
    return { ...counts, state: shut ? 'Shut' : 'Open', message: 'It selects no cluster.' };
  if (!shut) return { ...counts, state: 'Open', message: 'Its clusters take changes.' };
  const message = `${selected.length - openClusters} of its clusters take no changes. For the first, ${describeShut(shut)}.`;
  return { ...counts, state: openClusters > 0 ? 'Partial' : 'Shut', message };
}
