import { setTimeout as delay } from 'node:timers/promises';
import type pg from 'pg';
import { messageOf } from '../../src/api/errors.js';
import { versionOf } from '../../src/api/object.js';
import { MANAGED_CLUSTERS, POLICIES, SECRETS, type Resource } from '../../src/api/resources.js';
import { collectionPath } from '../../src/kube/paths.js';
import { Teardown } from '../../src/runtime/teardown.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { namespace } from '../support/objects.js';
import { HubProxy, type Lift } from '../support/proxy.js';
import { labelByName } from '../support/rollout.js';
import { Scene } from '../support/scene.js';
import { approveAll } from './approvals.js';
import { CHANGES, populate } from './changes.js';
import { CHECKS, problemsIn } from './checks.js';
import { FAULTS, INPUT_RESOURCES, KILL, RESTART, type Fault } from './faults.js';
import { Inputs } from './inputs.js';
import { Ledger } from './ledger.js';
import { Model } from './model.js';
import { observe, observePolicies, type Policies } from './observe.js';
import { SupervisedOperator, type OperatorSite } from './operator.js';
import { Random } from './random.js';
import { Recorder } from './recorder.js';
import { awaitDecisions, createRollout, releaseRequirements, releaseRollouts } from './rollouts.js';
import { Scenario } from './scenario.js';
import { SCENARIOS } from './scenarios.js';
import { problemsInVersions } from './version-checks.js';

const CLUSTERS = 3;
const STEPS_PER_ROUND = 12;
const SCENARIOS_PER_ROUND = 2;
const FAULT_CHANCE = 0.5;
const LONGEST_FAULT_STEPS = 8;
/** Part of the input: changes come in bursts, and also with time for the operator to act in between. */
const GAPS_MS = [0, 0, 0, 10, 40, 120];
/** Of every so many seeds, one restarts the API server and one kills a real process. */
const COSTLY_EVERY = 20;
/** Of every so many seeds, one runs two shards. */
const SHARDED_EVERY = 3;
const POLL_MS = 300;
/** Part of the input: how long the gates stay as the changes left them, with every fault lifted. */
const HELD_MS = 600;
/** Beyond the longest back-off of a watch on the real clock. */
const CONVERGENCE_MS = { here: 30_000, asProcess: 90_000 };

export interface Lane {
  readonly hub: Hub;
  readonly databaseUrl: string;
  readonly database: pg.Pool;
}

export interface SeedResult {
  readonly steps: readonly string[];
  readonly logs: readonly string[];
  readonly failure?: string;
}

/** The seed fixes the changes and the faults. Timing decides which requests and replicas they meet. */
export async function runSeed(
  seed: number,
  rounds: number,
  lane: Lane,
  count: (kind: string) => void,
): Promise<SeedResult> {
  const teardown = new Teardown();
  const proxy = teardown.own(await HubProxy.start(lane.hub));
  const [asProcess, shards] = [seed % COSTLY_EVERY === 2, seed % SHARDED_EVERY === 0 ? 2 : 1];
  const run = teardown.own(new SeedRun(seed, { ...lane, proxy, asProcess, shards }, count));
  const problems = await run.play(rounds).then(
    (): string[] => [],
    (error: unknown) => [messageOf(error)],
  );
  // An earlier version of a replica often shows why a seed did not converge, so these checks always run.
  problems.push(...(await run.checkVersions().catch((error: unknown) => [messageOf(error)])));
  const failure = problems.length > 0 ? problems.join('\n') : undefined;
  await teardown.run();
  return { steps: run.steps, logs: run.operator.logs, failure };
}

class SeedRun {
  readonly steps: string[] = [];
  readonly operator: SupervisedOperator;
  readonly #random: Random;
  readonly #inputs: Inputs;
  readonly #recorder: Recorder;
  #lasting: { readonly name: string; readonly lift: Lift; stepsLeft: number }[] = [];

  constructor(
    readonly seed: number,
    readonly site: OperatorSite & Lane,
    readonly count: (kind: string) => void,
  ) {
    const scene = new Scene(site.hub.client, `seed${seed}`, CLUSTERS);
    this.#inputs = new Inputs(
      site.hub.client,
      scene,
      new Model(scene.namespace, scene.clusters),
      new Ledger(),
    );
    this.#recorder = new Recorder(site.hub.client, this.#inputs.model, this.#inputs.ledger.timeline);
    this.#random = new Random(String(seed));
    this.operator = new SupervisedOperator(site);
  }

  /** Each round ends with every fault lifted and every check passing, as a later change could hide a flaw. */
  async play(rounds: number): Promise<void> {
    const { scene } = this.#inputs;
    const random = this.#random;
    await Promise.all([
      scene.create(namespace(scene.namespace)),
      ...scene.clusters.map((name) => scene.addCluster(name)),
    ]);
    await labelByName(scene);
    for (const line of await populate(this.#inputs, random.fork())) this.#log(line.replace(/^#\d+ /, ''));
    this.#inputs.ledger.timeline.startOver();
    await this.#recorder.start();
    this.#log(`#0 start ${this.site.shards} shard(s)`);
    this.operator.start();
    await this.#converge(1);

    const costly = this.site.asProcess ? KILL : this.seed % COSTLY_EVERY === 1 ? RESTART : undefined;
    const costlyStep = random.below(STEPS_PER_ROUND);
    for (let round = 0; round < rounds; round++) {
      for (let index = 0; index < SCENARIOS_PER_ROUND; index++)
        await this.#playScenario(round * SCENARIOS_PER_ROUND + index);
      this.#log(`create a rollout: ${(await createRollout(this.#inputs, random.fork())) ?? 'none is free'}`);
      for (let step = 0; step < STEPS_PER_ROUND; step++) {
        if (costly && round === 0 && step === costlyStep) await this.#begin(costly);
        else if (random.chance(FAULT_CHANCE)) await this.#begin(random.weighted(FAULTS));
        await this.#change();
        await this.#pause(random.pick(GAPS_MS));
        this.#age(1);
      }
      this.#age(Infinity);
      await this.#pause(HELD_MS);
      await awaitDecisions(this.#inputs, `round ${round}`, this.#patienceMs);
      for (const line of await releaseRollouts(this.#inputs, random.fork())) this.#log(line);
      for (const line of await releaseRequirements(this.#inputs, random.fork())) this.#log(line);
      await this.#converge(2);
    }
  }

  async checkVersions(): Promise<string[]> {
    const { timeline, byHand } = this.#inputs.ledger;
    const versions = await this.#recorder.catchUp();
    return problemsInVersions({ ...versions, timeline, byHand, isSharded: this.site.shards > 1 }, this.count);
  }

  /** Leaves only the empty namespaces, which a hub without controllers cannot remove. */
  async stop(): Promise<void> {
    const { client, scene } = this.#inputs;
    await Promise.all([this.operator.stop(), this.#recorder.stop()]);
    const empty = (resource: Resource, where: string) =>
      client.request({ method: 'DELETE', path: collectionPath(resource, where) });
    await Promise.all([
      ...INPUT_RESOURCES.map((resource) => empty(resource, scene.namespace)),
      ...scene.clusters.flatMap((name) => [
        empty(POLICIES, name),
        empty(SECRETS, name),
        client.delete(MANAGED_CLUSTERS, { name }),
      ]),
    ]);
  }

  get #patienceMs(): number {
    return CONVERGENCE_MS[this.site.asProcess ? 'asProcess' : 'here'];
  }

  async #playScenario(index: number): Promise<void> {
    const { name, play } = this.#random.pick(SCENARIOS);
    this.#log(`SCENARIO ${name}`);
    await play(
      new Scenario(index, {
        inputs: this.#inputs,
        random: this.#random.fork(),
        proxy: this.site.proxy,
        timeoutMs: this.#patienceMs,
        log: (line) => this.#log(`  ${line}`),
        restart: async () => {
          await this.#begin(KILL);
          this.#age(Infinity);
          await this.operator.ready();
        },
      }),
    );
    this.count(`scenario: ${name}`);
  }

  async #change(): Promise<void> {
    const { name, apply } = this.#random.weighted(CHANGES);
    const done = await apply(this.#inputs, this.#random.fork());
    this.#log(`${name}: ${done ?? 'nothing to act on'}`);
    if (done !== undefined) this.count(`change: ${name}`);
  }

  async #begin(fault: Fault): Promise<void> {
    const name = fault === KILL && this.site.asProcess ? 'kill -9 the operator' : fault.name;
    const [random, stepsLeft] = [this.#random.fork(), 1 + this.#random.below(LONGEST_FAULT_STEPS)];
    const struck = (detail = ''): void => {
      this.#log(`  ! ${name} ${detail}`);
      this.count(`fault: ${name}`);
    };
    this.#log(`BEGIN ${name}`);
    const [{ ledger }, recorder] = [this.#inputs, this.#recorder];
    const lift = await fault.begin({
      ...this.site,
      operator: this.operator,
      ledger,
      recorder,
      random,
      struck,
    });
    if (lift) this.#lasting.push({ name, lift, stepsLeft });
  }

  async #pause(gapMs: number): Promise<void> {
    if (gapMs === 0) return;
    await delay(gapMs);
    this.#sight(await observePolicies(this.site.hub.client, this.#inputs.model, { metadataOnly: true }));
  }

  #age(steps: number): void {
    for (const fault of this.#lasting) {
      if ((fault.stepsLeft -= steps) > 0) continue;
      fault.lift();
      this.#log(`END ${fault.name}`);
    }
    this.#lasting = this.#lasting.filter(({ stepsLeft }) => stepsLeft > 0);
  }

  /** Waits for so many clean looks in a row, so that a state that the hub only passes through does not count. */
  async #converge(looks: number): Promise<void> {
    const { model, ledger } = this.#inputs;
    const deadline = performance.now() + this.#patienceMs;
    for (let clean = 0; clean < looks;) {
      for (const line of await approveAll(this.#inputs)) this.#log(`approve: ${line}`);
      await delay(POLL_MS);
      const evidence = { model, ledger, seen: await observe(this.site, this.site.database, model) };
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
    this.#log('converged');
  }

  #sight({ replicas }: Policies): void {
    this.#inputs.ledger.sight([...replicas].map(([key, replica]) => [key, versionOf(replica).uid] as const));
  }

  #log(line: string): void {
    this.steps.push(`${new Date().toISOString().slice(11, 23)} ${line}`);
  }
}
