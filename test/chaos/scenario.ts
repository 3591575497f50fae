import { setTimeout as delay } from 'node:timers/promises';
import { metadataOf } from '../../src/api/object.js';
import { POLICIES, POLICY_ROLLOUTS } from '../../src/api/resources.js';
import { rolloutStatusSchema, type RolloutStatus } from '../../src/api/rollout-status.js';
import { waitFor } from '../../src/sandbox/wait-for.js';
import type { HubProxy } from '../support/proxy.js';
import { anyPolicy, editPolicy } from './changes.js';
import { contentOf } from './content.js';
import type { Inputs } from './inputs.js';
import { SET_NAMES, type ModelPolicy, type ModelRollout } from './model.js';
import type { Random } from './random.js';
import { OPEN } from './rollouts.js';

/** Part of the input: time for a write that must not happen, where the hub shows no sign that it was refused. */
const GAP_MS = 150;

export interface ScenarioSite {
  readonly inputs: Inputs;
  readonly random: Random;
  readonly proxy: HubProxy;
  readonly timeoutMs: number;
  readonly log: (line: string) => void;
  readonly restart: () => Promise<void>;
}

/** The objects of one scenario, and its steps. They stay, for the random changes that follow to act on. */
export class Scenario {
  readonly policy: string;
  readonly set: string;
  /** The name of its rollout, and of what that governs: the policy, or a set that has it. */
  readonly target: string;
  readonly clusters: readonly string[];
  readonly #placement: string;

  constructor(
    index: number,
    readonly site: ScenarioSite,
  ) {
    [this.policy, this.set, this.#placement] = [`q${index}`, `s${SET_NAMES.length + index}`, `y${index}`];
    this.target = site.random.chance(0.35) ? this.set : this.policy;
    this.clusters = site.inputs.model.clusters;
  }

  async do(change: Promise<string | undefined>): Promise<void> {
    this.site.log((await change) ?? 'nothing to act on');
  }

  /** Creates all but the policy, which the binding will place on every cluster. */
  async bind(subject = this.target): Promise<void> {
    const { inputs } = this.site;
    const placement = this.#placement;
    await this.do(inputs.placement(placement, true));
    await this.select(this.clusters);
    if ([subject, this.target].includes(this.set))
      await this.do(inputs.set(this.set, { members: [this.policy], exclusions: {} }));
    const binding = { placement, subjects: [subject], enforces: false, restricted: false };
    await this.do(inputs.binding(`b-${this.policy}`, binding));
  }

  /** It reads only a source that exists, since a cluster with a template error gets an edit without approval. */
  createPolicy(fields: Partial<ModelPolicy> = {}): Promise<void> {
    const { inputs, random } = this.site;
    const policy = anyPolicy(random);
    const reads =
      policy.reads !== 'nothing' && inputs.model.sources.has(policy.reads) ? policy.reads : 'nothing';
    return this.do(inputs.policy(this.policy, { ...policy, reads, ...fields }));
  }

  async place(fields?: Partial<ModelPolicy>): Promise<void> {
    await this.bind();
    await this.createPolicy(fields);
    await this.untilDelivered(this.clusters);
  }

  select(clusters: readonly string[]): Promise<void> {
    return this.do(this.site.inputs.page(`${this.#placement}-0`, clusters));
  }

  edit(): Promise<void> {
    return this.do(editPolicy(this.site.inputs, this.site.random, this.policy));
  }

  async createRollout(fields: Partial<ModelRollout>): Promise<void> {
    await this.do(this.site.inputs.rollout(this.target, { ...OPEN, ...fields }));
    await this.untilStatus('show the policy');
  }

  deleteRollout(): Promise<void> {
    return this.do(this.site.inputs.rollout(this.target, undefined));
  }

  gap(): Promise<void> {
    return delay(GAP_MS);
  }

  until<T>(what: string, probe: () => Promise<T | false>): Promise<T> {
    return waitFor(what, probe, { timeoutMs: this.site.timeoutMs });
  }

  /** Waits for a status that describes the policy's present spec, and passes the test. */
  async untilStatus(
    what: string,
    test: (status: RolloutStatus) => boolean = () => true,
  ): Promise<RolloutStatus> {
    const { scene } = this.site.inputs;
    const root = await scene.get(POLICIES, this.policy);
    const generation = root && metadataOf(root).generation;
    return this.until(`the rollout ${this.target} to ${what}`, async () => {
      const status = rolloutStatusSchema.parse((await scene.statusOf(POLICY_ROLLOUTS, this.target)) ?? {});
      return (
        !!status.observedPolicies?.some((one) => one.generation === generation) && test(status) && status
      );
    });
  }

  /** Waits until each of these clusters has the policy's latest edit. */
  async untilDelivered(clusters: readonly string[]): Promise<void> {
    const { scene, model } = this.site.inputs;
    const revision = model.policies.get(this.policy)?.revision;
    await this.until(`${this.policy} to reach ${clusters.join()}`, async () => {
      const replicas = await scene.replicas(this.policy);
      return clusters.every((one) => contentOf(replicas[one] ?? {}, []).revision === revision);
    });
  }

  async untilWithdrawn(clusters: readonly string[]): Promise<void> {
    await this.until(`${this.policy} to leave ${clusters.join()}`, async () => {
      const replicas = await this.site.inputs.scene.replicas(this.policy);
      return clusters.every((cluster) => !(cluster in replicas));
    });
  }
}
