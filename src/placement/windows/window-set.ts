import { LRUCache } from 'lru-cache';
import { messageOf } from '../../api/errors.js';
import { stringAt, type JsonObject } from '../../api/json.js';
import { matchesLabels } from '../../api/label-selector.js';
import type { MaintenanceWindow } from '../../api/maintenance-window.js';
import { oncePer } from '../../api/memo.js';
import { compareNames, keyOf, labelsOf, type ObjectName } from '../../api/object.js';
import { periodsOf } from './periods.js';
import { Timetable, type WindowRule } from './timetable.js';

const MAX_REMEMBERED = 4096;

/** Stands for a cluster that has no ManagedCluster, and so has no labels. */
const UNREGISTERED: JsonObject = {};

/** A missing annotation is no reason to guess: UTC could open a shop's window in its trading hours. */
export function zoneOf({ spec }: MaintenanceWindow, cluster: JsonObject | undefined): string | undefined {
  const { timeZone, timeZoneAnnotation: key } = spec;
  if (key === undefined) return timeZone ?? 'UTC';
  return stringAt(cluster, 'metadata', 'annotations', key)?.trim() ?? timeZone;
}

/** The window as it applies to the clusters of one zone. */
export function ruleOf(window: MaintenanceWindow, zone: string | undefined): WindowRule {
  const { spec, errorMessage } = window;
  if (errorMessage !== undefined) return { window, periods: { errorMessage } };
  if (zone === undefined) {
    const lack = `the cluster lacks the annotation ${spec.timeZoneAnnotation ?? ''}, and there is no timeZone`;
    return { window, periods: { errorMessage: lack } };
  }
  try {
    return { window, periods: periodsOf(spec, zone) };
  } catch (error) {
    return { window, periods: { errorMessage: messageOf(error) } };
  }
}

function urgentUntil({ spec }: MaintenanceWindow, rootKey: string): number {
  const entries = spec.urgentPolicies.filter((entry) => keyOf(entry) === rootKey);
  return Math.max(...entries.map(({ until = Infinity }) => until));
}

/** All of a hub's windows. Clusters that have the same windows in the same zones share one timetable. */
export class WindowSet {
  readonly #windows: readonly MaintenanceWindow[];
  readonly #urgentRoots: ReadonlySet<string>;
  readonly #rules = new LRUCache<string, WindowRule>({ max: MAX_REMEMBERED });
  readonly #timetables = new LRUCache<string, Timetable>({ max: MAX_REMEMBERED });
  /** The key stands for the windows and their zones. */
  readonly #selectionOf = oncePer((cluster: JsonObject) => {
    const labels = labelsOf(cluster);
    const windows = this.#windows.filter(({ selector }) => matchesLabels(selector, labels));
    return { windows, key: JSON.stringify(windows.map((window) => [window.name, zoneOf(window, cluster)])) };
  });

  constructor(windows: Iterable<MaintenanceWindow>) {
    this.#windows = [...windows].sort(compareNames);
    this.#urgentRoots = new Set(this.#windows.flatMap(({ spec }) => spec.urgentPolicies.map(keyOf)));
  }

  /** `undefined` where no window selects the cluster. Without a root, no policy counts as urgent. */
  timetableOf(cluster: JsonObject = UNREGISTERED, root?: ObjectName): Timetable | undefined {
    if (this.#windows.length === 0) return undefined;
    const { windows, key } = this.#selectionOf(cluster);
    if (windows.length === 0) return undefined;
    const rootKey = root && this.#urgentRoots.has(keyOf(root)) ? keyOf(root) : '';
    let timetable = this.#timetables.get(rootKey + key);
    if (!timetable) {
      timetable = new Timetable(
        windows.map((window) => ({
          ...this.#ruleOf(window, zoneOf(window, cluster)),
          urgentUntil: urgentUntil(window, rootKey),
        })),
      );
      this.#timetables.set(rootKey + key, timetable);
    }
    return timetable;
  }

  #ruleOf(window: MaintenanceWindow, zone: string | undefined): WindowRule {
    const key = JSON.stringify([window.name, zone]);
    const rule = this.#rules.get(key) ?? ruleOf(window, zone);
    this.#rules.set(key, rule);
    return rule;
  }
}
