import { POLICY_ROLLOUTS } from '../../../src/api/resources.js';
import {
  ROLLOUT_ANNOTATIONS,
  rolloutStatusSchema,
  type RolloutStatus,
} from '../../../src/api/rollout-status.js';
import { RolloutDriver } from '../../support/rollout.js';
import type { Content } from '../content.js';
import type { Fault } from '../faults.js';
import type { Inputs } from '../inputs.js';
import type { Random } from '../random.js';
import { editPolicy, editSource, freeze, tamper } from './changes.js';
import type { Driver, Replicas } from './driver.js';
import { describe, GOVERNED, isRenderOf, oldClusters, textOf } from './policies.js';

const VIOLATION = 'NonCompliant; violation - configmaps [app] found but not as specified';
const REQUESTS = { undo: ROLLOUT_ANNOTATIONS.undo, 'undo now': ROLLOUT_ANNOTATIONS.undoNow };

type Cause = 'halt' | keyof typeof REQUESTS;
/** By cluster. One that has no replica is left out. */
type Holdings = ReadonlyMap<string, Content>;

/** One rollback, as the seed brought it about. */
export interface Rollback {
  /** The step of the violation or the request. The model of that step gives the content that is undone. */
  readonly step: number;
  /** The number that the rollout gave the revision. */
  readonly revision: number;
  readonly restores: Holdings;
  /** The step of the next change or retry. */
  endStep: number;
  isRetried: boolean;
}

/**
 * Takes the governed policy through revisions, as its user and its agents. A revision completes only if the agents
 * let it, so the seed knows what each cluster last had from a completed one without asking the operator.
 */
export class Revisions {
  readonly rollbacks: Rollback[] = [];
  readonly #driver: Driver;
  readonly #inputs: Inputs;
  readonly #random: Random;
  readonly #rollout: RolloutDriver;
  /** The first is the canary. */
  readonly #clusters: readonly string[];
  readonly #reported = new Set<string>();
  #completed: Holdings = new Map();

  constructor(driver: Driver) {
    this.#driver = driver;
    this.#inputs = driver.run.inputs;
    this.#random = driver.run.random;
    this.#rollout = new RolloutDriver(this.#inputs.scene, GOVERNED);
    this.#clusters = oldClusters(this.#inputs.model);
  }

  /** Begins a revision. After a rollback, that may be a retry of the same content. */
  async change(): Promise<void> {
    const [inputs, last] = [this.#inputs, this.rollbacks.at(-1)];
    await this.#driver.disturb(2);
    const ended = last?.endStep === Infinity ? last : undefined;
    if (ended) ended.endStep = inputs.ledger.timeline.now + 1;
    if (ended && this.#random.chance(0.25)) {
      ended.isRetried = true;
      const step = this.#step('retry');
      await this.#rollout.annotate({ [ROLLOUT_ANNOTATIONS.retry]: String(step) });
    } else if (this.#random.chance(0.5))
      await this.#driver.do('edit the governed policy', editPolicy(inputs, GOVERNED));
    else await this.#driver.do('edit its Secret', editSource(inputs, 'secret'));
    await this.#driver.disturb(2);
  }

  /** Lets the revision get as far as one cluster, and has it rolled back from there. */
  async abort(fault?: Fault): Promise<void> {
    const [driver, random, canary] = [this.#driver, this.#random, this.#clusters[0]!];
    if (random.chance(0.25)) {
      await this.#reach(canary);
      driver.run.count('revision: superseded');
      await this.change();
    }
    if (random.chance(0.3)) {
      await this.#reach(canary);
      await driver.do('tamper during a revision', tamper(this.#inputs, random.fork(), GOVERNED));
    }
    const [last, cause] = [
      random.pick(this.#clusters),
      random.pick<Cause>(['halt', 'halt', 'undo', 'undo now']),
    ];
    await this.#reach(last);
    await driver.disturb(2, fault);
    driver.run.count(`revision: ${cause} under way${this.#completed.size > 0 ? '' : ', back to no replica'}`);
    await this.#rollBack(cause, last);
  }

  /** Lets the revision complete, and undoes it if asked to. */
  async complete({ isUndone = false } = {}): Promise<void> {
    await this.#driver.open(this.#clusters, GOVERNED);
    const replicas = await this.#driver.until('the revision complete', async (seen) => {
      const lacking = this.#lacking(seen, this.#clusters);
      await this.#comply(seen, this.#clusters, (cluster) => this.#hasRevision(seen, cluster));
      return [...lacking, ...(await this.#statusProblems(({ phase }) => phase === 'Complete'))];
    });
    this.#driver.run.count('revision: completed');
    if (!isUndone) {
      this.#completed = new Map(this.#clusters.map((one) => [one, replicas.get(`${one}/${GOVERNED}`)!]));
      return;
    }
    const cause = this.#random.pick<Cause>(['undo', 'undo now']);
    await this.#driver.disturb(2);
    this.#driver.run.count(`revision: ${cause} when complete`);
    await this.#rollBack(cause);
  }

  /** The cluster gets the revision and gives no verdict, so the revision cannot complete. */
  async #reach(cluster: string): Promise<void> {
    const before = this.#clusters.slice(0, 1).filter((canary) => canary !== cluster);
    await this.#driver.open([...before, cluster], GOVERNED);
    await this.#driver.until(`the revision on ${cluster}`, async (seen) => {
      await this.#comply(seen, before, (canary) => this.#hasRevision(seen, canary));
      return this.#lacking(seen, [cluster]);
    });
  }

  async #rollBack(cause: Cause, failing = ''): Promise<void> {
    const [driver, random] = [this.#driver, this.#random];
    // A violation of an enforced policy is no failure while a window keeps the agent from repairing it.
    const needsWindow = cause === 'halt' && this.#inputs.model.policies.get(GOVERNED)?.action === 'enforce';
    if (needsWindow) await driver.open([failing], GOVERNED);
    else if (random.chance(0.6)) await driver.do('freeze', freeze(driver.calendar, random.fork()));

    const { revision } = await this.#rollout.status();
    const step = this.#step(`${cause} of revision ${revision} ${failing}`);
    this.rollbacks.push({ step, revision, restores: this.#completed, endStep: Infinity, isRetried: false });
    if (cause === 'halt') await this.#rollout.report(failing, VIOLATION);
    else await this.#rollout.annotate({ [REQUESTS[cause]]: String(revision) });
    if (!needsWindow) await driver.disturb(2);
    await this.#untilRestored();

    await driver.disturb(3);
    if (random.chance(0.5))
      await driver.do('tamper after a rollback', tamper(this.#inputs, random.fork(), GOVERNED));
    if (random.chance(0.5)) await driver.open(this.#clusters, GOVERNED);
    await driver.disturb(1);
    await this.#untilRestored();
  }

  async #untilRestored(): Promise<void> {
    await this.#driver.until('the rollback settle', async (seen) => {
      const contentOn = (cluster: string) => seen.get(`${cluster}/${GOVERNED}`);
      const isRestored = (cluster: string) =>
        textOf(contentOn(cluster)) === textOf(this.#completed.get(cluster));
      await this.#comply(seen, [...this.#completed.keys()], isRestored);
      return [
        ...this.#clusters
          .filter((cluster) => !isRestored(cluster))
          .map((one) => `${one} has ${describe(contentOn(one))}, not ${describe(this.#completed.get(one))}`),
        ...(await this.#statusProblems(
          ({ phase, rollback }) => phase === 'RolledBack' && rollback?.pending === 0,
        )),
      ];
    });
  }

  /** Reports once for each spec, as an agent does. */
  async #comply(
    seen: Replicas,
    clusters: readonly string[],
    test: (cluster: string) => boolean,
  ): Promise<void> {
    for (const cluster of clusters.filter(test)) {
      const { version } = seen.get(`${cluster}/${GOVERNED}`)!;
      if (!this.#reported.has(version)) await this.#rollout.report(cluster);
      this.#reported.add(version);
    }
  }

  #hasRevision(seen: Replicas, cluster: string): boolean {
    return isRenderOf(this.#inputs.model, GOVERNED, seen.get(`${cluster}/${GOVERNED}`));
  }

  #lacking(seen: Replicas, clusters: readonly string[]): string[] {
    return clusters
      .filter((cluster) => !this.#hasRevision(seen, cluster))
      .map((cluster) => `${cluster} has ${describe(seen.get(`${cluster}/${GOVERNED}`))}`);
  }

  async #statusProblems(test: (status: RolloutStatus) => boolean): Promise<string[]> {
    const status = rolloutStatusSchema.parse(
      (await this.#inputs.scene.statusOf(POLICY_ROLLOUTS, GOVERNED)) ?? {},
    );
    return test(status) ? [] : [`the rollout's status is ${JSON.stringify(status)}`];
  }

  #step(what: string): number {
    const step = this.#inputs.ledger.timeline.record(this.#inputs.model);
    this.#driver.run.log(`#${step} ${what}`);
    return step;
  }
}
