import { stringAt, type JsonObject } from '../../api/json.js';
import { versionOf } from '../../api/object.js';
import { LEASES, OWN_GROUP } from '../../api/resources.js';
import { CLUSTER_NAME_LABEL, HEARTBEAT_LEASE } from '../../api/sync-target-names.js';
import { hasStatus, unlessNotFound } from '../../kube/errors.js';
import type { EventRecorder } from '../../runtime/event-recorder.js';
import { Mutex } from '../../runtime/mutex.js';
import { readMembership } from './hub-check.js';
import type { SyncerOptions } from './options.js';
import type { Stamp } from './records.js';

const COUNT_ANNOTATION = `${OWN_GROUP}/checkpoint`;
const RESTORED_ANNOTATION = `${OWN_GROUP}/restored-at-checkpoint`;
const RESTORED =
  'The hub has gone back to an earlier state, as after a restore. What it has forgotten stays on the cluster, and is not pruned';

function numberAt(lease: JsonObject | undefined, annotation: string): number {
  const text = stringAt(lease, 'metadata', 'annotations', annotation) ?? '';
  return /^\d{1,15}$/.test(text) ? Number(text) : 0;
}

/**
 * Tells a hub that has forgotten a policy from one that has withdrawn it. A counter on the cluster's Lease rises
 * before the member acts on a new template, and the member's records hold its value. Only a restore can leave the
 * hub's counter below a record's, whatever has become of etcd's revision.
 */
export class Checkpoint {
  readonly #options: SyncerOptions;
  readonly #events: EventRecorder;
  readonly #onReset: () => void;
  readonly #mutex = new Mutex();
  #membership: string | undefined;
  #count = 0;
  /** Records with a lower count are from before a restore. */
  #restoredAt = 0;
  #isAheadOfTemplates = false;

  /** `onReset` is told when the hub turns out to have been restored, or the cluster to have joined again. */
  constructor(options: SyncerOptions, events: EventRecorder, onReset: () => void) {
    this.#options = options;
    this.#events = events;
    this.#onReset = onReset;
  }

  get membership(): string {
    return this.#membership ?? '';
  }

  /** Whether the hub may lack what a record follows from without having withdrawn it. */
  isForgotten({ membership, checkpoint = 0 }: Stamp): boolean {
    return membership !== this.#membership || checkpoint < this.#restoredAt;
  }

  /** A template has arrived that the counter may not yet cover. */
  noteNewTemplates(): void {
    this.#isAheadOfTemplates = false;
  }

  async load(stamps: readonly Stamp[], signal: AbortSignal): Promise<void> {
    this.#membership = await readMembership(this.#options, signal);
    if (!this.#membership) throw new Error('the cluster has no namespace on the hub');
    this.#count = stamps
      .filter(({ membership }) => membership === this.#membership)
      .reduce((highest, { checkpoint = 0 }) => Math.max(highest, checkpoint), 0);
    await this.verify(signal);
  }

  /** Brings `isForgotten` up to date. Resolves to false while the cluster is leaving the hub. */
  verify(signal: AbortSignal): Promise<boolean> {
    return this.#mutex.run(async () => {
      const membership = await readMembership(this.#options, signal);
      if (!membership) return false;
      if (membership !== this.#membership) {
        this.#membership = membership;
        this.#count = this.#restoredAt = 0;
        this.#isAheadOfTemplates = false;
        this.#onReset();
      }
      await this.#compareWithHub(signal);
      return true;
    });
  }

  /** A stamp that is later than every template that has arrived. Templates that arrive together share one write. */
  advance(signal: AbortSignal): Promise<Stamp> {
    return this.#mutex.run(async () => {
      if (!this.#isAheadOfTemplates) {
        this.#isAheadOfTemplates = true;
        try {
          await this.#write(await this.#compareWithHub(signal), this.#count + 1, signal);
        } catch (error) {
          this.#isAheadOfTemplates = false;
          throw error;
        }
      }
      return { membership: this.membership, checkpoint: this.#count };
    });
  }

  /** Resolves to the Lease as it then stands. */
  async #compareWithHub(signal: AbortSignal): Promise<JsonObject | undefined> {
    const lease = await this.#read(signal);
    const count = numberAt(lease, COUNT_ANNOTATION);
    this.#restoredAt = Math.max(this.#restoredAt, numberAt(lease, RESTORED_ANNOTATION));
    if (count >= this.#count) {
      this.#count = count;
      return lease;
    }
    // A new membership also has a new Lease, and `verify` takes that up.
    if ((await readMembership(this.#options, signal)) !== this.#membership)
      throw new Error("the cluster's namespace on the hub has been deleted");
    this.#restoredAt = this.#count + 1;
    const written = await this.#write(lease, this.#restoredAt, signal);
    this.#options.runtime.log.warn(RESTORED);
    this.#events.record({
      resource: LEASES,
      regarding: versionOf(written),
      controller: 'policy-syncer',
      type: 'Warning',
      reason: 'HubRestored',
      note: RESTORED,
    });
    this.#onReset();
    return written;
  }

  async #read(signal: AbortSignal): Promise<JsonObject | undefined> {
    const { hub, cluster: namespace } = this.#options;
    const target = { namespace, name: HEARTBEAT_LEASE };
    try {
      return await hub.get(LEASES, target, { signal });
    } catch (error) {
      // An agent may only patch its Lease. An empty patch changes nothing, and is answered with the object.
      if (hasStatus(error, 403)) return unlessNotFound(hub.patch(LEASES, target, {}, { signal }));
      throw error;
    }
  }

  async #write(lease: JsonObject | undefined, count: number, signal: AbortSignal): Promise<JsonObject> {
    const { hub, cluster: namespace } = this.#options;
    const target = { namespace, name: HEARTBEAT_LEASE };
    const annotations = {
      [COUNT_ANNOTATION]: String(count),
      [RESTORED_ANNOTATION]: this.#restoredAt > 0 ? String(this.#restoredAt) : undefined,
    };
    const written = await (lease
      ? hub.patch(
          LEASES,
          target,
          { metadata: { resourceVersion: versionOf(lease).resourceVersion, annotations } },
          { signal },
        )
      : hub.create(
          LEASES,
          { metadata: { ...target, labels: { [CLUSTER_NAME_LABEL]: namespace }, annotations } },
          { signal },
        ));
    this.#count = count;
    return written;
  }
}
