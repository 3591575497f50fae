import type { PolicyAutomation } from '../api/automation.js';
import { jsonEqual } from '../api/json.js';
import { keyOf, nameFromKey } from '../api/object.js';
import type { CachedPolicy, CachedRoot } from '../hub/cached-policy.js';
import { MAX_RETRY_GAP_MS, type HubContext } from '../hub/hub-context.js';
import type { Change } from '../runtime/cache/store.js';
import { Component } from '../runtime/component.js';
import { Controller, DONE, requeueAfter, type Outcome } from '../runtime/controller.js';
import { Priority } from '../runtime/work-queue.js';
import { policyKeyOf, type Automations } from './cache.js';
import { isOwnedBy, violatingClusters } from './decide.js';
import { AutomationPass, type Memory } from './evaluation.js';

const CONCURRENCY = 10;

/** Creates the AnsibleJobs that PolicyAutomations ask for, one for each trigger. */
export class AutomationController extends Component {
  readonly #hub: HubContext;
  readonly #automations: Automations;
  readonly #memories = this.counted(new Map<string, Memory>());
  readonly #controller: Controller;

  constructor(hub: HubContext, automations: Automations) {
    super();
    this.#hub = hub;
    this.#automations = automations;
    this.#controller = this.own(
      new Controller(hub.runtime, {
        name: 'policy-automation',
        concurrency: CONCURRENCY,
        maxBackoffMs: MAX_RETRY_GAP_MS,
        reconcile: (key, { signal }) => this.#reconcile(key, signal),
      }),
    );
    this.listen(automations.store, (change) => this.#onAutomation(change), { replay: true });
    this.listen(hub.cache.policies.store, (change) => this.#onPolicy(change));
    this.listen(hub.cache.ownership, (root) => {
      for (const key of automations.store.keysBy('policy', keyOf(root))) this.#trigger(key, Priority.change);
    });
  }

  #onAutomation({ key, before, after, priority }: Change<PolicyAutomation>): void {
    if (!after) this.#memories.delete(key);
    else if (!before) this.#memories.set(key, { unfinished: new Map() });
    if (before?.generation !== after?.generation || after?.rerun) this.#trigger(key, priority);
  }

  #onPolicy({ key, before, after, priority }: Change<CachedPolicy>): void {
    const keys = this.#automations.store.keysBy('policy', key);
    if (keys.size === 0 || readsAlike(before, after)) return;
    for (const automationKey of keys) this.#trigger(automationKey, priority);
  }

  /** Fixes the clusters of a `once` job here, since the root's status may have moved on by the next turn. */
  #trigger(key: string, priority: number): void {
    this.#controller.queue.add(key, priority);
    const [automation, memory] = [this.#automations.store.get(key), this.#memories.get(key)];
    if (!automation || !memory) return;
    const { generation, spec } = automation;
    const root = this.#hub.cache.root(policyKeyOf(automation));
    if (spec.mode !== 'once' || !root || root.spec.disabled) {
      memory.armed = undefined;
    } else if (memory.armed?.generation !== generation) {
      const clusters = violatingClusters(root.status);
      memory.armed = clusters.length > 0 ? { generation, clusters } : undefined;
    }
  }

  async #reconcile(key: string, signal: AbortSignal): Promise<Outcome> {
    const hub = this.#hub;
    const automations = this.#automations;
    const [cached, memory] = [automations.store.get(key), this.#memories.get(key)];
    const cachedRoot = cached && hub.cache.root(policyKeyOf(cached));
    if (!cached || !memory || !cachedRoot || !hub.cache.owns(cachedRoot)) return DONE;
    const owned = isOwnedBy(cached, cachedRoot);
    if (owned && !cached.rerun && (cached.spec.mode === 'disabled' || cachedRoot.spec.disabled)) return DONE;
    const routine = owned && !cached.rerun && memory.settled === cached.generation;
    if (routine && cached.spec.mode === 'once' && !memory.armed) return DONE;

    try {
      // A job cannot be taken back, and an owner that is gone would have the automation collected.
      // Routine changes of the root's status are this operator's own writes, which the cache has.
      const [root] = await Promise.all([
        routine ? cachedRoot : this.#readRoot(policyKeyOf(cached), signal),
        automations.refresh(cached, signal),
      ]);
      const automation = automations.store.get(key);
      // What the read brought to light has queued the key again.
      if (automation?.uid !== cached.uid || automation.generation !== cached.generation) return DONE;
      if (!root || (automation.rerun && !cached.rerun)) return DONE;

      const wakeAt = await new AutomationPass({ hub, automations, automation, root, memory, signal }).run();
      if (!root.spec.disabled) memory.settled = automation.generation;
      return wakeAt === undefined ? DONE : requeueAfter(wakeAt - hub.runtime.clock.now());
    } catch (error) {
      memory.settled = undefined;
      throw error;
    }
  }

  async #readRoot(key: string, signal: AbortSignal): Promise<CachedRoot | undefined> {
    await this.#hub.cache.policies.refresh(nameFromKey(key), signal);
    return this.#hub.cache.root(key);
  }
}

function readsAlike(before: CachedPolicy | undefined, after: CachedPolicy | undefined): boolean {
  return (
    before?.kind === 'root' &&
    after?.kind === 'root' &&
    before.spec.disabled === after.spec.disabled &&
    jsonEqual(before.status?.status, after.status?.status)
  );
}
