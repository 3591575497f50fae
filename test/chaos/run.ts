import type pg from 'pg';
import { messageOf } from '../../src/api/errors.js';
import {
  MAINTENANCE_WINDOWS,
  MANAGED_CLUSTERS,
  POLICIES,
  ROLLOUT_SNAPSHOTS,
  SECRETS,
  type Resource,
} from '../../src/api/resources.js';
import { collectionPath } from '../../src/kube/paths.js';
import { Teardown } from '../../src/runtime/teardown.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { HubProxy, type Lift } from '../support/proxy.js';
import { Scene } from '../support/scene.js';
import { INPUT_RESOURCES, KILL, RESTART, type Fault } from './faults.js';
import { Inputs } from './inputs.js';
import { Ledger } from './ledger.js';
import { Model } from './model.js';
import { SupervisedOperator, type OperatorSite } from './operator.js';
import { Random } from './random.js';
import { Recorder } from './recorder.js';

const LONGEST_FAULT_STEPS = 8;
/** Of every so many seeds, one restarts the API server and one kills a real process. */
const COSTLY_EVERY = 20;
/** Of every so many seeds, one runs two shards. */
const SHARDED_EVERY = 3;
/** Beyond the longest back-off of a watch on the real clock. */
const CONVERGENCE_MS = { here: 30_000, asProcess: 90_000 };
/** Part of the input: changes come in bursts, and also with time for the operator to act in between. */
export const GAPS_MS = [0, 0, 0, 10, 40, 120];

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

/** What one kind of seed does with its run. */
export interface SeedKind {
  readonly clusters: number;
  new (run: Run): {
    play(rounds: number): Promise<void>;
    checkVersions(): Promise<string[]>;
  };
}

/** The seed fixes the changes and the faults. Timing decides which requests and replicas they meet. */
export async function runSeed(
  Kind: SeedKind,
  seed: number,
  rounds: number,
  lane: Lane,
  count: (kind: string) => void,
): Promise<SeedResult> {
  const teardown = new Teardown();
  const proxy = teardown.own(await HubProxy.start(lane.hub));
  const [asProcess, shards] = [seed % COSTLY_EVERY === 2, seed % SHARDED_EVERY === 0 ? 2 : 1];
  const run = teardown.own(new Run(seed, Kind.clusters, { ...lane, proxy, asProcess, shards }, count));
  const player = new Kind(run);
  const problems = await player.play(rounds).then(
    (): string[] => [],
    (error: unknown) => [messageOf(error)],
  );
  // An earlier version of a replica often shows why a seed did not converge, so these checks always run.
  problems.push(...(await player.checkVersions().catch((error: unknown) => [messageOf(error)])));
  const failure = problems.length > 0 ? problems.join('\n') : undefined;
  await teardown.run();
  return { steps: run.steps, logs: run.operator.logs, failure };
}

/** One seed's operator, objects, recorder and faults. */
export class Run {
  readonly steps: string[] = [];
  readonly operator: SupervisedOperator;
  readonly random: Random;
  readonly inputs: Inputs;
  readonly recorder: Recorder;
  #lasting: { readonly name: string; readonly lift: Lift; stepsLeft: number }[] = [];

  constructor(
    readonly seed: number,
    clusters: number,
    readonly site: OperatorSite & Lane,
    readonly count: (kind: string) => void,
  ) {
    const { client } = site.hub;
    const scene = new Scene(client, `seed${seed}`, clusters);
    this.inputs = new Inputs(client, scene, new Model(scene.namespace, scene.clusters), new Ledger());
    this.recorder = new Recorder(client, this.inputs.model, this.inputs.ledger.timeline);
    this.random = new Random(String(seed));
    this.operator = new SupervisedOperator(site);
  }

  get patienceMs(): number {
    return CONVERGENCE_MS[this.site.asProcess ? 'asProcess' : 'here'];
  }

  /** The fault that this seed is to meet once, if it has one. */
  get costlyFault(): Fault | undefined {
    return this.site.asProcess ? KILL : this.seed % COSTLY_EVERY === 1 ? RESTART : undefined;
  }

  /** Makes what has been written so far step 0. */
  async start(): Promise<void> {
    this.inputs.ledger.timeline.startOver();
    await this.recorder.start();
    this.log(`#0 start ${this.site.shards} shard(s)`);
    this.operator.start();
  }

  /** Leaves only the empty namespaces, which a hub without controllers cannot remove. */
  async stop(): Promise<void> {
    const { client, scene } = this.inputs;
    await Promise.all([this.operator.stop(), this.recorder.stop()]);
    const empty = (resource: Resource, where: string) =>
      client.request({ method: 'DELETE', path: collectionPath(resource, where) });
    await Promise.all([
      ...[...INPUT_RESOURCES, ROLLOUT_SNAPSHOTS].map((resource) => empty(resource, scene.namespace)),
      empty(MAINTENANCE_WINDOWS, ''),
      ...scene.clusters.flatMap((name) => [
        empty(POLICIES, name),
        empty(SECRETS, name),
        client.delete(MANAGED_CLUSTERS, { name }),
      ]),
    ]);
  }

  async begin(fault: Fault): Promise<void> {
    const name = fault === KILL && this.site.asProcess ? 'kill -9 the operator' : fault.name;
    const [random, stepsLeft] = [this.random.fork(), 1 + this.random.below(LONGEST_FAULT_STEPS)];
    const struck = (detail = ''): void => {
      this.log(`  ! ${name} ${detail}`);
      this.count(`fault: ${name}`);
    };
    this.log(`BEGIN ${name}`);
    const { operator, recorder, inputs } = this;
    const lift = await fault.begin({
      ...this.site,
      operator,
      ledger: inputs.ledger,
      recorder,
      random,
      struck,
    });
    if (lift) this.#lasting.push({ name, lift, stepsLeft });
  }

  /** Lifts the faults whose time is up after so many more steps. */
  age(steps: number): void {
    for (const fault of this.#lasting) {
      if ((fault.stepsLeft -= steps) > 0) continue;
      fault.lift();
      this.log(`END ${fault.name}`);
    }
    this.#lasting = this.#lasting.filter(({ stepsLeft }) => stepsLeft > 0);
  }

  log(line: string): void {
    this.steps.push(`${new Date().toISOString().slice(11, 23)} ${line}`);
  }
}
