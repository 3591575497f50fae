import { withConditions } from '../../api/conditions.js';
import { jsonEqual, valueAt } from '../../api/json.js';
import { compareNames, keyOf } from '../../api/object.js';
import { MAINTENANCE_WINDOWS } from '../../api/resources.js';
import { parseTime } from '../../api/time.js';
import { MAX_RETRY_GAP_MS, type HubContext } from '../../hub/hub-context.js';
import { writeStatus } from '../../hub/write-status.js';
import { Component } from '../../runtime/component.js';
import { Controller, DONE, requeueAfter, type Outcome } from '../../runtime/controller.js';
import { TokenBucket } from '../../runtime/token-bucket.js';
import { reportWindowStates } from './metrics.js';
import { windowStatusOf } from './status.js';
import { WindowSet } from './window-set.js';

/** The wall clock can jump, so no timer is trusted for longer. */
const MAX_SLEEP_MS = 60_000;

/** Keeps each MaintenanceWindow's status. No gate reads that status, so a late one lets nothing through. */
export class WindowStatusController extends Component {
  readonly #hub: HubContext;
  /** A pass looks at every cluster, so a fleet that joins shares passes. */
  readonly #allowance = new TokenBucket(20, 100);
  #windows: WindowSet | undefined;

  constructor(hub: HubContext) {
    super();
    const { windows, clusters } = hub.cache;
    this.#hub = hub;
    this.own(reportWindowStates(hub));
    const controller = this.own(
      new Controller(hub.runtime, {
        name: 'maintenance-window',
        concurrency: 1,
        maxBackoffMs: MAX_RETRY_GAP_MS,
        reconcile: (key, { signal }) => this.#reconcile(key, signal),
      }),
    );
    this.listen(
      windows.store,
      ({ key, before, after }) => {
        const isEdit = before?.uid !== after?.uid || before?.generation !== after?.generation;
        if (isEdit) this.#windows = undefined;
        for (const one of isEdit ? windows.store.keys() : [key]) controller.queue.add(one);
      },
      { replay: true },
    );
    controller.watch(clusters.store, ({ before, after }) => {
      const isSame = ['name', 'labels', 'annotations'].every((field) =>
        jsonEqual(valueAt(before?.object, 'metadata', field), valueAt(after?.object, 'metadata', field)),
      );
      return isSame ? [] : windows.store.keys();
    });
  }

  async #reconcile(key: string, signal: AbortSignal): Promise<Outcome> {
    const { cache, client, runtime, events } = this.#hub;
    const { clock } = runtime;
    const window = cache.windows.store.get(key);
    if (!window) return DONE;
    if (!this.#allowance.tryTake(clock.monotonic()))
      return requeueAfter(this.#allowance.waitMs(clock.monotonic()));
    this.#windows ??= new WindowSet(cache.windows.store.values());
    const clusters = [...cache.clusters.store.values()].sort(compareNames).map(({ object }) => object);
    const status = windowStatusOf(window, this.#windows, clusters, clock.now());
    const [{ generation: observedGeneration }, isValid] = [window, status.state !== 'Invalid'];
    const valid = {
      type: 'Valid',
      status: isValid ? 'True' : 'False',
      reason: isValid ? 'Valid' : 'Invalid',
      message: isValid ? 'Its times can be read for every cluster.' : status.message,
      observedGeneration,
    } as const;
    const fields = {
      ...status,
      observedGeneration,
      conditions: withConditions(window.conditions, [valid], clock.now()),
    };
    if (!jsonEqual(fields, window.status)) {
      await writeStatus(
        { client, resource: MAINTENANCE_WINDOWS, informer: cache.windows, signal },
        window,
        fields,
      );
      if (!isValid && window.status?.message !== status.message) {
        const event = { type: 'Warning', reason: 'InvalidWindow', note: status.message } as const;
        events.record({
          resource: MAINTENANCE_WINDOWS,
          regarding: window,
          controller: 'maintenance-window',
          ...event,
        });
        runtime.log.warn({ window: keyOf(window) }, status.message);
      }
    }
    const times = [status.nextOpening, status.nextClosing].map((time) => parseTime(time) ?? Infinity);
    return requeueAfter(Math.max(Math.min(MAX_SLEEP_MS, ...times.map((time) => time - clock.now())), 100));
  }
}
