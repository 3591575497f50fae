import { withEnforcement, withoutEnforcement } from '../../api/enforcement.js';
import type { JsonObject } from '../../api/json.js';
import { metadataOf, nameFromKey, type ObjectName } from '../../api/object.js';
import { parsePolicy } from '../../api/policy.js';
import { MAINTENANCE_WINDOWS, MANAGED_CLUSTERS, POLICIES } from '../../api/resources.js';
import { formatTime } from '../../api/time.js';
import { LABELS } from '../../api/well-known.js';
import { windowNoteOf } from '../../api/window-note.js';
import { describeShut, type ShutWindow } from '../../placement/windows/timetable.js';
import { holdReasons, type HoldFacts } from '../../replicated-policy/decide/hold.js';
import { firstPoliciesSince, isRecentlyJoined } from '../../replicated-policy/decide/windows.js';
import type { HubView } from '../source/hub-view.js';
import { readWindows, type Windows } from '../source/windows.js';
import type { DiffFinding } from './groups.js';

interface Side {
  readonly view: HubView;
  readonly windows: Windows;
}

const RELEASED = 'the files open the cluster, so no maintenance window holds this any longer';
const RESUMED = 'it would enforce again, because no maintenance window suspends that any longer';

const shutOn = ({ view, windows }: Side, cluster: string, root?: ObjectName): ShutWindow | undefined =>
  windows.shutFor(view.clusters.get(cluster), root);

const suspends = (window: ShutWindow | undefined): boolean => window?.suspendsEnforcement === true;

/** A replica that cannot be read is reported as such elsewhere. */
function enforces(replica: JsonObject): boolean {
  try {
    const rendered = withEnforcement(parsePolicy(replica));
    return withoutEnforcement(rendered) !== rendered;
  } catch {
    return false;
  }
}

/** What maintenance windows do to a diff's findings at present, and what the files change about that. */
export class WindowHolds {
  readonly #after: Side;
  readonly #before: Side;
  readonly #firstPolicies = new Map<string, Promise<boolean>>();

  /** The two sides are with the files and without them. */
  constructor(after: Side, before: Side) {
    this.#after = after;
    this.#before = before;
  }

  static async read(view: HubView, base: HubView | undefined): Promise<WindowHolds> {
    const now = Date.now();
    const sideOf = async (one: HubView): Promise<Side> => ({
      view: one,
      windows: await readWindows(one.source, now),
    });
    const [after, before] = await Promise.all([sideOf(view), base && sideOf(base)]);
    return new WindowHolds(after, before ?? after);
  }

  /** What had to be assumed, and which clusters the files open or shut. */
  get notes(): string[] {
    const [{ view, windows }, { plural }] = [this.#after, MAINTENANCE_WINDOWS];
    if (windows.access === 'forbidden') return [`you may not list ${plural}, so what they hold is not shown`];
    if (windows.access === 'unserved')
      return view.files.has(MAINTENANCE_WINDOWS)
        ? [`the hub does not serve ${plural}, so those in the files would hold nothing back`]
        : [];
    const counts = new Map<string, number>();
    for (const cluster of view.clusters.keys()) {
      const [before, after] = [shutOn(this.#before, cluster), shutOn(this.#after, cluster)];
      const [was, is] = [before && describeShut(before), after && describeShut(after)];
      if (was === is) continue;
      const effect = is
        ? `take no change at present, because ${is}`
        : 'no longer be shut, and get what was held';
      counts.set(effect, (counts.get(effect) ?? 0) + 1);
    }
    return [...counts].map(([effect, count]) => `with the files, ${count} of the clusters would ${effect}`);
  }

  /** False where the files cannot open or shut any cluster. */
  get mayDiffer(): boolean {
    const [after, before] = [this.#after, this.#before];
    const hasAny = !after.windows.isEmpty || !before.windows.isEmpty;
    const { files } = after.view;
    return after !== before && hasAny && (files.has(MAINTENANCE_WINDOWS) || files.has(MANAGED_CLUSTERS));
  }

  /** Whether the files release what is held of the policy on the cluster, or switch its enforcement. */
  concerns(cluster: string, root: ObjectName): boolean {
    if (!this.mayDiffer) return false;
    const [before, after] = [shutOn(this.#before, cluster, root), shutOn(this.#after, cluster, root)];
    return (before !== undefined && !after) || suspends(before) !== suspends(after);
  }

  /** A note on the switch between enforce and inform that the files make. No gate holds that switch. */
  switchOf(cluster: string, root: ObjectName, replica: JsonObject): string | undefined {
    const after = shutOn(this.#after, cluster, root);
    if (suspends(shutOn(this.#before, cluster, root)) === suspends(after) || !enforces(replica))
      return undefined;
    return after?.suspendsEnforcement ? `it would only inform, because ${describeShut(after)}` : RESUMED;
  }

  /** Adds what the cluster's windows would do about the finding. They hold no stray. */
  async mark(cluster: string, finding: DiffFinding): Promise<DiffFinding> {
    const { action, notes, rollout } = finding;
    const root = nameFromKey(finding.policy);
    const isNoChange = action === 'unknown' || action === 'keep' || rollout?.holds.includes('rolled-back');
    if (isNoChange || !root.namespace) return finding;
    const window = shutOn(this.#after, cluster, root);
    if (!window)
      return shutOn(this.#before, cluster, root) ? { ...finding, notes: [...notes, RELEASED] } : finding;
    const isFirst = action === 'gain' && window.admitsNewCluster && (await this.#isNew(cluster));
    const change: HoldFacts['change'] = action === 'lose' ? { kind: 'removal' } : { kind: 'write', isFirst };
    if (holdReasons({ window, change }).length === 0) return finding;
    const { cause, windows: names, opensAt } = window;
    return {
      ...finding,
      notes: [...notes, `it is held, because ${describeShut(window)}`],
      window: { cause, names, nextOpening: opensAt === undefined ? undefined : formatTime(opensAt) },
    };
  }

  /** Whether the cluster would still be getting its first policies. */
  #isNew(cluster: string): Promise<boolean> {
    const { view, windows } = this.#before;
    if (!view.clusters.has(cluster)) return Promise.resolve(this.#after.view.clusters.has(cluster));
    if (!isRecentlyJoined(view.clusters.get(cluster), windows.now)) return Promise.resolve(false);
    const answer =
      this.#firstPolicies.get(cluster) ??
      view.source
        .find(POLICIES, { namespace: cluster, selector: LABELS.rootPolicy, metadataOnly: true })
        .then((replicas) => replicas.map((replica) => windowNoteOf(metadataOf(replica))))
        .then((notes) => firstPoliciesSince(notes, windows.now) !== undefined);
    this.#firstPolicies.set(cluster, answer);
    return answer;
  }
}
