import type { JsonObject } from '../../api/json.js';
import { parseWindow } from '../../api/maintenance-window.js';
import type { ObjectName } from '../../api/object.js';
import { MAINTENANCE_WINDOWS } from '../../api/resources.js';
import { hasStatus } from '../../kube/errors.js';
import type { ShutWindow } from '../../placement/windows/timetable.js';
import { WindowSet } from '../../placement/windows/window-set.js';
import type { ObjectSource } from './object-source.js';

/** The maintenance windows at one moment, so that all parts of an answer agree on which are shut. */
export interface Windows {
  /** There are taken to be none unless they were `read`. */
  readonly access: 'read' | 'forbidden' | 'unserved';
  readonly isEmpty: boolean;
  readonly now: number;
  /** `undefined` while the cluster takes changes of the policy. Without a root, no policy counts as urgent. */
  readonly shutFor: (cluster: JsonObject | undefined, root?: ObjectName) => ShutWindow | undefined;
}

function windowsOf(objects: readonly JsonObject[], now: number): Windows {
  const set = new WindowSet(objects.map(parseWindow));
  return {
    access: 'read',
    isEmpty: objects.length === 0,
    now,
    shutFor: (cluster, root) => set.timetableOf(cluster, root)?.shutAt(now),
  };
}

export async function readWindows(source: Pick<ObjectSource, 'find'>, now = Date.now()): Promise<Windows> {
  try {
    return windowsOf(await source.find(MAINTENANCE_WINDOWS, {}), now);
  } catch (error) {
    if (!hasStatus(error, 403, 404)) throw error;
    return { ...windowsOf([], now), access: error.status === 403 ? 'forbidden' : 'unserved' };
  }
}
