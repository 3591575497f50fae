import { jsonEqual } from '../../api/json.js';
import { keyOf, nameFromKey } from '../../api/object.js';
import type { PlacementRef } from '../../api/placement.js';
import type { PolicySet } from '../../api/policy-set.js';
import { POLICY_SETS } from '../../api/resources.js';
import { MAX_RETRY_GAP_MS, type HubContext } from '../../hub/hub-context.js';
import { writeStatus } from '../../hub/write-status.js';
import type { Plans } from '../../placement/plan.js';
import { Component } from '../../runtime/component.js';
import { Controller, DONE, type Outcome } from '../../runtime/controller.js';
import type { RecordedEvent } from '../../runtime/event-recorder.js';
import { setStatus, type SetMember } from './status.js';

const CONCURRENCY = 5;

type SetPlans = Plans & {
  selectionOf(namespace: string, ref: PlacementRef): ReadonlySet<string> | undefined;
};

/** Keeps each PolicySet's status, from its members' plans and their rolled-up compliance. */
export class PolicySetController extends Component {
  readonly #hub: HubContext;
  readonly #plans: SetPlans;

  constructor(hub: HubContext, plans: SetPlans) {
    super();
    const { sets, policies } = hub.cache;
    this.#hub = hub;
    this.#plans = plans;
    const controller = this.own(
      new Controller(hub.runtime, {
        name: 'policy-set',
        concurrency: CONCURRENCY,
        maxBackoffMs: MAX_RETRY_GAP_MS,
        tenantOf: (key) => nameFromKey(key).namespace,
        reconcile: (key, { signal }) => this.#reconcile(key, signal),
      }),
    );
    controller.watch(sets.store, ({ key }) => [key], { replay: true });
    controller.watch(plans, ({ rootKey }) => sets.store.keysBy('member', rootKey));
    controller.watch(policies.store, ({ key, latest }) =>
      latest.kind === 'root' ? sets.store.keysBy('member', key) : [],
    );
  }

  async #reconcile(key: string, signal: AbortSignal): Promise<Outcome> {
    const { cache, client } = this.#hub;
    const set = cache.sets.store.get(key);
    if (!set) return DONE;
    const { namespace, name } = set;
    const memberNamed = (member: string): SetMember | undefined =>
      this.#member(keyOf({ namespace, name: member }));
    const status = setStatus(set, {
      memberNamed,
      selectionOf: (ref) => this.#plans.selectionOf(namespace, ref),
    });
    if (Object.entries(status).every(([field, value]) => jsonEqual(value, set.status?.[field]))) return DONE;

    await writeStatus({ client, resource: POLICY_SETS, informer: cache.sets, signal }, set, status);
    this.#record(
      set,
      'Normal',
      'PolicySetStatusUpdate',
      `Status successfully updated for policySet ${name} in namespace ${namespace}`,
    );
    for (const member of set.members.filter((candidate) => !memberNamed(candidate))) {
      this.#record(
        set,
        'Warning',
        'PolicyNotFound',
        `Policy ${member} is in PolicySet ${name} but could not be found in namespace ${namespace}`,
      );
    }
    return DONE;
  }

  #member(rootKey: string): SetMember | undefined {
    const [plan, root] = [this.#plans.replanIfStale(rootKey), this.#hub.cache.root(rootKey)];
    return (
      plan &&
      root && {
        disabled: root.spec.disabled,
        entries: plan.placement.entries,
        rows: root.status?.status ?? [],
      }
    );
  }

  #record(set: PolicySet, type: RecordedEvent['type'], reason: string, note: string): void {
    this.#hub.events.record({
      resource: POLICY_SETS,
      regarding: set,
      controller: 'policy-set',
      type,
      reason,
      note,
    });
  }
}
