import type { Condition } from '../../api/conditions.js';
import { SYNC_TARGETS } from '../../api/resources.js';
import type { SyncTarget } from '../../api/sync-target.js';
import type { HubContext } from '../../hub/hub-context.js';
import { writeStatus } from '../../hub/write-status.js';
import { Mutex } from '../../runtime/mutex.js';
import { UNRECORDED, type SyncTargetCache } from './cache.js';
import {
  decideAdmission,
  decisiveNames,
  duplicateCondition,
  duplicateConditionOf,
  memberIdOf,
  warningOf,
  type Admission,
} from './duplicates.js';
import type { Identity } from './identity.js';
import type { Observation } from './observation.js';

interface Checked {
  /** With the id that was recorded, if any. */
  readonly target: SyncTarget;
  readonly admission: Admission;
  readonly condition: Condition;
}

/** A member that is not admitted is never ready. Its facts are left out, since new claims could withdraw policies. */
export function observationUnder(admission: Admission, observed: Observation): Observation {
  if (admission.action !== 'hold' && admission.action !== 'wait') return observed;
  const { state, message, heardAt } = observed;
  if (state !== 'Ready') return { state, message, heardAt };
  return admission.action === 'hold'
    ? { state: 'Duplicate', message: admission.message, heardAt }
    : { state: 'Connecting', message: "Waiting to read the member's namespace kube-system.", heardAt };
}

function besides({ name }: SyncTarget, targets: readonly SyncTarget[]): SyncTarget[] {
  return targets.filter((other) => other.name !== name);
}

/** Records which cluster each name stands for, and keeps a new name off a cluster that has one. */
export class DuplicateGuard {
  readonly #hub: HubContext;
  readonly #targets: SyncTargetCache['targets'];
  /** Ids are recorded one at a time, so that of two new names the second sees the first. */
  readonly #mutex = new Mutex();
  /** The `decisiveNames` of each cluster that has several, by id. They serve only the condition, never an admission. */
  readonly #targetsById = new Map<string, readonly SyncTarget[]>();

  constructor(hub: HubContext, { targets }: SyncTargetCache) {
    this.#hub = hub;
    this.#targets = targets;
  }

  /** For any change to a ManagedCluster, and any to a SyncTarget but a heartbeat. */
  noteChange(): void {
    this.#targetsById.clear();
  }

  async check(seen: SyncTarget, identity: Identity, signal: AbortSignal): Promise<Checked> {
    const { client } = this.#hub;
    const decide = (): Admission =>
      decideAdmission(seen, identity, (id) => besides(seen, this.#targetsWith(id)));
    let [target, admission] = [seen, decide()];
    if (admission.action === 'record') {
      await this.#mutex.run(async () => {
        admission = decide();
        if (admission.action !== 'record') return;
        const write = { client, resource: SYNC_TARGETS, informer: this.#targets, signal };
        await writeStatus(write, seen, { memberId: admission.id });
        if (seen.memberId !== undefined)
          this.#warn(
            seen,
            'MemberChanged',
            `The kubeconfig now leads to another cluster, whose id is ${admission.id}. That one gets the policies, and the earlier one keeps what it has.`,
          );
        const stored = this.#targets.store.get(seen.name);
        if (stored?.uid === seen.uid && stored.generation === seen.generation) target = stored;
      });
    }
    const id = identity.kind === 'known' ? identity.id : this.#idOf(target);
    const others = id === undefined ? undefined : besides(target, this.#rememberedTargetsWith(id));
    return { target, admission, condition: duplicateCondition(target, admission, others) };
  }

  /** Logs a warning and records an Event, unless the target's status had the same warning already. */
  announce({ target, condition }: Checked): void {
    const note = warningOf(condition)?.message;
    if (note === undefined || note === duplicateConditionOf(target)?.message) return;
    this.#warn(target, 'DuplicateCluster', note);
  }

  #warn(target: SyncTarget, reason: string, note: string): void {
    this.#hub.runtime.log.warn({ cluster: target.name }, note);
    this.#hub.events.record({
      resource: SYNC_TARGETS,
      regarding: target,
      controller: 'sync-target',
      type: 'Warning',
      reason,
      note,
    });
  }

  #idOf(target: SyncTarget): string | undefined {
    return target.memberId ?? memberIdOf(target, this.#hub.cache.clusters.store.get(target.name)?.object);
  }

  #targetsWith(id: string): SyncTarget[] {
    const { store } = this.#targets;
    return [...store.by('member', id), ...store.by('member', UNRECORDED)].filter(
      (target) => !target.deleting && this.#idOf(target) === id,
    );
  }

  #rememberedTargetsWith(id: string): readonly SyncTarget[] {
    const targets = this.#targetsById.get(id) ?? decisiveNames(this.#targetsWith(id));
    if (targets.length > 1) this.#targetsById.set(id, targets);
    return targets;
  }
}
