import { setTimeout as delay } from 'node:timers/promises';
import { versionOf } from '../../src/api/object.js';
import { namespace } from '../support/objects.js';
import { labelByName } from '../support/rollout.js';
import { approveAll } from './approvals.js';
import { CHANGES, populate } from './changes.js';
import { CHECKS, problemsIn } from './checks.js';
import { FAULTS, KILL } from './faults.js';
import type { Inputs } from './inputs.js';
import { observe, observePolicies, type Policies } from './observe.js';
import { awaitDecisions, createRollout, releaseRequirements, releaseRollouts } from './rollouts.js';
import { GAPS_MS, type Run } from './run.js';
import { Scenario } from './scenario.js';
import { SCENARIOS } from './scenarios.js';
import { problemsInVersions } from './version-checks.js';

const STEPS_PER_ROUND = 12;
const SCENARIOS_PER_ROUND = 2;
const FAULT_CHANCE = 0.5;
const POLL_MS = 300;
/** Part of the input: how long the gates stay as the changes left them, with every fault lifted. */
const HELD_MS = 600;

/** Plays scenarios, and then random changes to everything that places or gates a policy. */
export class HubSeed {
  static readonly clusters = 3;
  readonly #run: Run;
  readonly #inputs: Inputs;

  constructor(run: Run) {
    this.#run = run;
    this.#inputs = run.inputs;
  }

  /** Each round ends with every fault lifted and every check passing, as a later change could hide a flaw. */
  async play(rounds: number): Promise<void> {
    const { scene } = this.#inputs;
    const random = this.#run.random;
    await Promise.all([
      scene.create(namespace(scene.namespace)),
      ...scene.clusters.map((name) => scene.addCluster(name)),
    ]);
    await labelByName(scene);
    for (const line of await populate(this.#inputs, random.fork())) this.#run.log(line.replace(/^#\d+ /, ''));
    await this.#run.start();
    await this.#converge(1);

    const costly = this.#run.costlyFault;
    const costlyStep = random.below(STEPS_PER_ROUND);
    for (let round = 0; round < rounds; round++) {
      for (let index = 0; index < SCENARIOS_PER_ROUND; index++)
        await this.#playScenario(round * SCENARIOS_PER_ROUND + index);
      this.#run.log(
        `create a rollout: ${(await createRollout(this.#inputs, random.fork())) ?? 'none is free'}`,
      );
      for (let step = 0; step < STEPS_PER_ROUND; step++) {
        if (costly && round === 0 && step === costlyStep) await this.#run.begin(costly);
        else if (random.chance(FAULT_CHANCE)) await this.#run.begin(random.weighted(FAULTS));
        await this.#change();
        await this.#pause(random.pick(GAPS_MS));
        this.#run.age(1);
      }
      this.#run.age(Infinity);
      await this.#pause(HELD_MS);
      await awaitDecisions(this.#inputs, `round ${round}`, this.#run.patienceMs);
      for (const line of await releaseRollouts(this.#inputs, random.fork())) this.#run.log(line);
      for (const line of await releaseRequirements(this.#inputs, random.fork())) this.#run.log(line);
      await this.#converge(2);
    }
  }

  async checkVersions(): Promise<string[]> {
    const { timeline, byHand } = this.#inputs.ledger;
    const versions = await this.#run.recorder.catchUp();
    return problemsInVersions(
      { ...versions, timeline, byHand, isSharded: this.#run.site.shards > 1 },
      this.#run.count,
    );
  }

  async #playScenario(index: number): Promise<void> {
    const { name, play } = this.#run.random.pick(SCENARIOS);
    this.#run.log(`SCENARIO ${name}`);
    await play(
      new Scenario(index, {
        inputs: this.#inputs,
        random: this.#run.random.fork(),
        proxy: this.#run.site.proxy,
        timeoutMs: this.#run.patienceMs,
        log: (line) => this.#run.log(`  ${line}`),
        restart: async () => {
          await this.#run.begin(KILL);
          this.#run.age(Infinity);
          await this.#run.operator.ready();
        },
      }),
    );
    this.#run.count(`scenario: ${name}`);
  }

  async #change(): Promise<void> {
    const { name, apply } = this.#run.random.weighted(CHANGES);
    const done = await apply(this.#inputs, this.#run.random.fork());
    this.#run.log(`${name}: ${done ?? 'nothing to act on'}`);
    if (done !== undefined) this.#run.count(`change: ${name}`);
  }

  async #pause(gapMs: number): Promise<void> {
    if (gapMs === 0) return;
    await delay(gapMs);
    this.#sight(await observePolicies(this.#run.site.hub.client, this.#inputs.model, { metadataOnly: true }));
  }

  /** Waits for so many clean looks in a row, so that a state that the hub only passes through does not count. */
  async #converge(looks: number): Promise<void> {
    const { model, ledger } = this.#inputs;
    const deadline = performance.now() + this.#run.patienceMs;
    for (let clean = 0; clean < looks;) {
      for (const line of await approveAll(this.#inputs)) this.#run.log(`approve: ${line}`);
      await delay(POLL_MS);
      const evidence = { model, ledger, seen: await observe(this.#run.site, this.#run.site.database, model) };
      this.#sight(evidence.seen);
      const problems = problemsIn(evidence);
      clean = problems.length === 0 ? clean + 1 : 0;
      const isFinal =
        problemsIn(
          evidence,
          CHECKS.filter(({ final }) => final),
        ).length > 0;
      if (isFinal || (clean === 0 && performance.now() > deadline)) throw new Error(problems.join('\n'));
    }
    this.#run.log('converged');
  }

  #sight({ replicas }: Policies): void {
    this.#inputs.ledger.sight([...replicas].map(([key, replica]) => [key, versionOf(replica).uid] as const));
  }
}
