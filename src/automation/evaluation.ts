import {
  ANSIBLE_JOBS,
  parseAutomation,
  POLICY_AUTOMATIONS,
  RERUN_ANNOTATION,
  type PolicyAutomation,
} from '../api/automation.js';
import type { JsonObject } from '../api/json.js';
import { keyOf, ordinalOf } from '../api/object.js';
import { POLICIES } from '../api/resources.js';
import type { CachedRoot } from '../hub/cached-policy.js';
import type { HubContext } from '../hub/hub-context.js';
import { unlessNotFound } from '../kube/errors.js';
import type { Automations } from './cache.js';
import { decideEveryEvent, firedAt, isOwnedBy, violatingClusters, type EventChanges } from './decide.js';
import { RERUN_REMOVED, runRecorded, wasFollowedUp, type FollowUp } from './follow-up.js';
import { gatherFacts } from './gather.js';
import { buildJob, controllerReference, jobNameOf, type JobKind } from './job.js';
import { latestJob, listPastJobs, readClusters, type PastJob } from './past-jobs.js';

/** What is kept of one automation between evaluations. A restart may lose all of it. */
export interface Memory {
  /** What a `once` job is to name: the first violators seen in this generation. */
  armed?: { readonly generation: number; readonly clusters: readonly string[] };
  /** The generation for which no job is known to lack its follow-up. */
  settled?: number;
  /** Jobs whose follow-up is still to be written. They count even if someone has deleted them. */
  readonly unfinished: Map<JobKind, PastJob>;
}

interface EvaluationInput {
  readonly hub: HubContext;
  readonly automations: Automations;
  readonly automation: PolicyAutomation;
  readonly root: CachedRoot;
  readonly memory: Memory;
  readonly signal: AbortSignal;
}

/**
 * One run through an automation's steps. Each job comes before the write that uses up its trigger, and
 * each write holds only for the version that was decided on. After a throw, the next run finds the job.
 */
export class AutomationPass {
  readonly #input: EvaluationInput;
  #automation: PolicyAutomation;
  #listed: readonly PastJob[] | undefined;

  constructor(input: EvaluationInput) {
    this.#input = input;
    this.#automation = input.automation;
  }

  /** Resolves to the time of the next evaluation, if a delay calls for one. */
  async run(): Promise<number | undefined> {
    const { root } = this.#input;
    // A policy that is being deleted may be shedding its dependents on purpose.
    if (!isOwnedBy(this.#automation, root) && !root.terminating)
      await this.#write({ metadata: { ownerReferences: [controllerReference(POLICIES, root)] } });
    if (this.#automation.rerun) await this.#rerun();
    if (root.spec.disabled) return undefined;
    const { mode } = this.#automation.spec;
    if (mode === 'once') await this.#once();
    return mode === 'everyEvent' ? this.#everyEvent() : undefined;
  }

  async #rerun(): Promise<void> {
    const { root, memory } = this.#input;
    const last = latestJob(await this.#jobs(), 'manual');
    if (!last || (await this.#wasFollowedUp(last, RERUN_REMOVED)))
      await this.#launch('manual', violatingClusters(root.status));
    await this.#write({ metadata: { annotations: { [RERUN_ANNOTATION]: null } } });
    memory.unfinished.delete('manual');
  }

  async #once(): Promise<void> {
    const { memory } = this.#input;
    const { armed, unfinished } = memory;
    const { generation } = this.#automation;
    // Arming again takes two edits, so a single one since our job is still the same trigger.
    const spent =
      unfinished.get('once')?.generation === generation - 1 ||
      (await this.#jobs()).some((job) => job.kind === 'once' && job.generation === generation);
    if (!spent) {
      if (armed?.generation !== generation) return;
      await this.#launch('once', armed.clusters);
    }
    await this.#write({ spec: { mode: 'disabled' } });
    unfinished.delete('once');
  }

  async #everyEvent(): Promise<number | undefined> {
    const { hub, root, memory } = this.#input;
    if (memory.settled !== this.#automation.generation) await this.#recordLastJob();
    const now = hub.runtime.clock.now();
    const { fire, changes, wakeAt } = decideEveryEvent(this.#automation, violatingClusters(root.status), now);
    if (fire.length > 0) await this.#launch('everyevent', fire, now);
    if (changes.size > 0) await this.#writeEvents(changes);
    memory.unfinished.delete('everyevent');
    return wakeAt;
  }

  /** A write of its own, so that it shows in the automation's versions even if the clusters have recovered. */
  async #recordLastJob(): Promise<void> {
    const { hub, signal } = this.#input;
    const last = latestJob(await this.#jobs(), 'everyevent');
    if (!last) return;
    const clusters = await readClusters(hub.client, this.#automation.namespace, last, signal);
    if (!(await this.#wasFollowedUp(last, runRecorded(clusters))))
      await this.#writeEvents(firedAt(clusters, last.createdAt));
  }

  async #jobs(): Promise<PastJob[]> {
    const { hub, memory, signal } = this.#input;
    this.#listed ??= await listPastJobs(hub.client, this.#automation, signal);
    return [...memory.unfinished.values(), ...this.#listed];
  }

  #wasFollowedUp(job: PastJob, followUp: FollowUp): Promise<boolean> {
    const { hub, signal } = this.#input;
    return wasFollowedUp(hub.client, this.#automation, job, followUp, signal);
  }

  async #launch(
    kind: JobKind,
    clusters: readonly string[],
    createdAt: number = this.#input.hub.runtime.clock.now(),
  ): Promise<void> {
    const { hub, root, memory, signal } = this.#input;
    const automation = this.#automation;
    const request = { kind, automation, root, clusters };
    const job = buildJob(request, await gatherFacts(hub.client, request, signal));
    const created = await unlessNotFound(hub.client.create(ANSIBLE_JOBS, job, { signal }));
    if (!created) throw new Error('the hub has no AnsibleJob CRD: install the Ansible resource operator');
    const name = jobNameOf(automation, kind);
    const { generation, resourceVersion } = automation;
    const version = ordinalOf(resourceVersion);
    memory.unfinished.set(kind, { name, kind, generation, version, createdAt, clusters });
    hub.runtime.log.info(
      { automation: keyOf(automation), job: name, clusters: clusters.length },
      'Created an AnsibleJob',
    );
  }

  #writeEvents(changes: EventChanges): Promise<void> {
    const remaining = new Map([...this.#automation.events, ...changes]);
    const clustersWithEvent = [...remaining.values()].some(Boolean) ? Object.fromEntries(changes) : null;
    return this.#write({ status: { clustersWithEvent } });
  }

  async #write(patch: Readonly<Partial<Record<'metadata' | 'spec' | 'status', JsonObject>>>): Promise<void> {
    const { hub, automations, signal } = this.#input;
    const { namespace, name, resourceVersion } = this.#automation;
    const written = await hub.client.patch(
      POLICY_AUTOMATIONS,
      { namespace, name, subresource: patch.status && 'status' },
      { ...patch, metadata: { ...patch.metadata, resourceVersion } },
      { signal },
    );
    automations.record(written);
    this.#automation = parseAutomation(written);
  }
}
