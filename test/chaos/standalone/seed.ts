import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../../src/api/errors.js';
import { USUAL_NAMESPACE } from '../../../src/api/well-known.js';
import { systemClock, type Clock } from '../../../src/runtime/clock.js';
import { Teardown } from '../../../src/runtime/teardown.js';
import type { Snapshot } from '../../../src/sandbox/etcd.js';
import type { Hub } from '../../../src/sandbox/hub.js';
import { removeFolder } from '../../../src/sandbox/scratch-folder.js';
import { HubProxy } from '../../support/proxy.js';
import { SupervisedOperator } from '../operator.js';
import { Random } from '../random.js';
import type { SeedResult } from '../run.js';
import { Catalog } from './catalog.js';
import { CHANGES, disturb, populate, type ChangeContext } from './changes.js';
import { falseCompliants, idleWrites, missingPrunes, unfinishedWork, type Evidence } from './checks.js';
import { MEMBER_FAULTS, type Lift } from './faults.js';
import { Fleet, type Servers } from './fleet.js';
import { MEMBERS, Model, type MemberName, type Policy } from './model.js';
import { observeReplicas } from './observe.js';

const SPEED = 5;
/** The operator's default, in real time. */
const PRUNE_DELAY_MS = 15_000 / SPEED;
/** Longer than the prune delay and the wait for a retry, so that whatever is due happens within it. */
const IDLE_MS = PRUNE_DELAY_MS + 600;
const PATIENCE_MS = 40_000;
const POLL_MS = 300;
const STEPS_PER_ROUND = 8;
/** Part of the input: the time between two changes, or between the halves of one. */
const GAPS_MS = [0, 0, 30, 150, 400];
const RESTART_CHANCE = 0.12;
const MEMBER_FAULT_CHANCE = 0.7;
/** Of every so many seeds, one restores the hub, with and without a bumped revision in turn. */
const RESTORE_EVERY = 5;
const CRD_EVERY = 3;
const SERVERS = ['hub', ...MEMBERS] as const;

export type StandaloneLane = Readonly<Record<keyof Servers, Hub>>;

/** The time of day runs fast too, since the prune delay is kept across restarts. */
function fastClock(): Clock {
  const origin = Date.now();
  return {
    now: () => origin + (Date.now() - origin) * SPEED,
    monotonic: () => systemClock.monotonic() * SPEED,
    after: (delayMs, callback) => systemClock.after(delayMs / SPEED, callback),
  };
}

/** The seed fixes the changes and the faults, but not their timing. */
export async function runStandaloneSeed(
  seed: number,
  rounds: number,
  lane: StandaloneLane,
  count: (kind: string) => void,
): Promise<SeedResult> {
  const teardown = new Teardown();
  const reach = async (server: Hub) => ({ server, proxy: teardown.own(await HubProxy.start(server)) });
  const servers = { hub: await reach(lane.hub), east: await reach(lane.east), west: await reach(lane.west) };
  const run = teardown.own(new SeedRun(seed, servers, count));
  const failure = await run.play(rounds).then(() => undefined, messageOf);
  const logs = [...run.operator.logs];
  await teardown.run();
  return { steps: run.steps, logs, failure };
}

class SeedRun {
  readonly steps: string[] = [];
  readonly operator: SupervisedOperator;
  readonly #random: Random;
  readonly #fleet: Fleet;
  #lift: Lift | undefined;

  constructor(
    readonly seed: number,
    readonly servers: Servers,
    readonly count: (kind: string) => void,
  ) {
    const catalog = new Catalog(`seed${seed}`, { withCrd: seed % CRD_EVERY === 1 });
    this.#random = new Random(`standalone ${seed}`);
    // The other half of the delay is the operator's, to carry a change from the hub to the member.
    this.#fleet = new Fleet(servers, catalog, PRUNE_DELAY_MS / 2, (line) => this.#log(line));
    this.operator = new SupervisedOperator({
      hub: servers.hub.server,
      proxy: servers.hub.proxy,
      asProcess: false,
      shards: 1,
      clock: fastClock(),
      options: { standalone: { namespace: USUAL_NAMESPACE } },
    });
  }

  async play(rounds: number): Promise<void> {
    const fleet = this.#fleet;
    await fleet.setUp();
    await populate(this.#context());
    this.operator.start();
    await this.#settle({ isFirst: true });

    const backup = this.seed % RESTORE_EVERY === 2 ? await this.#backUp() : undefined;
    for (let round = 0; round < rounds; round++) await this.#playRound(STEPS_PER_ROUND);
    if (backup) {
      await this.#restore(backup.snapshot, backup.policies);
      if (this.#random.chance(0.5)) await this.#settle();
      await this.#playRound(STEPS_PER_ROUND / 2);
    }

    this.#log('delete every policy');
    for (const policy of [...fleet.model.policies.values()]) await fleet.delete(policy);
    if (this.#random.chance(0.3)) {
      await delay(this.#random.below(PRUNE_DELAY_MS));
      await this.#restart();
    }
    await this.#settle();
  }

  async stop(): Promise<void> {
    await this.operator.stop();
    await this.#lift?.();
    await this.#fleet.stop();
  }

  async #playRound(steps: number): Promise<void> {
    const random = this.#random;
    const member = random.pick(MEMBERS);
    const faultStep = random.chance(MEMBER_FAULT_CHANCE) ? random.below(steps) : undefined;
    for (let step = 0; step < steps; step++) {
      if (step === faultStep) await this.#beginFault(member);
      const { name, apply } = random.weighted(CHANGES);
      const isUnattended = random.chance(RESTART_CHANCE / 2);
      if (isUnattended) await this.#kill();
      this.#log(name);
      if ((await apply(this.#context())) !== false) this.count(`change: ${name}`);
      this.operator.start();
      await this.#context().gap();
      await this.#fleet.look();
    }
    if (this.#lift) {
      // Otherwise every Compliant might still be true.
      await disturb(this.#context(), member, random.pick(['drift', 'delete'] as const));
      await this.#until('under the fault', async () => falseCompliants(await this.#observe()));
      await this.#lift();
      this.#lift = undefined;
      this.#log('END of the fault');
    }
    await this.#settle();
  }

  #context(): ChangeContext {
    const random = this.#random.fork();
    const gap = async (): Promise<void> => {
      await delay(random.pick(GAPS_MS));
      if (random.chance(RESTART_CHANCE)) await this.#restart();
    };
    return { fleet: this.#fleet, random, gap };
  }

  async #beginFault(member: MemberName): Promise<void> {
    const { name, begin } = this.#random.weighted(MEMBER_FAULTS);
    this.#lift = await begin(this.#fleet, member);
    this.#log(`BEGIN ${name}: ${member}`);
    this.count(`fault: ${name}`);
  }

  /** No server hears any more of it. */
  async #kill(): Promise<void> {
    if (!this.operator.isAlive) return;
    const reconnections = MEMBERS.map((member) => this.servers[member].proxy.sever());
    await this.operator.stop();
    for (const reconnect of reconnections) reconnect();
    this.#log('KILL the operator');
    this.count('fault: kill the operator');
  }

  async #restart(): Promise<void> {
    await this.#kill();
    this.operator.start();
  }

  async #backUp(): Promise<{ snapshot: Snapshot; policies: Map<string, Policy> }> {
    this.#log('BACK UP the hub');
    return {
      snapshot: await this.servers.hub.server.snapshot(),
      policies: new Map(this.#fleet.model.policies),
    };
  }

  async #restore(snapshot: Snapshot, policies: Map<string, Policy>): Promise<void> {
    const { model, ledger } = this.#fleet;
    const bumpRevision = Math.floor(this.seed / RESTORE_EVERY) % 2 === 1;
    const name = `restore the hub ${bumpRevision ? 'with' : 'without'} a bumped revision`;
    if (this.#random.chance(0.25)) await this.#kill();
    this.#log(`BEGIN ${name}`);
    await this.servers.hub.server.restore(snapshot, { bumpRevision });
    removeFolder(snapshot.path);
    const lost = Object.assign(new Model(model.catalog), { policies: model.policies });
    model.policies = policies;
    ledger.noteRestore((member, id) => lost.isNamed(member, id), performance.now());
    this.operator.start();
    this.#log('END of the restore');
    this.count(`fault: ${name}`);
  }

  /** Waits until every check has passed, and no server has been written to, for a whole idle period. */
  async #settle({ isFirst = false } = {}): Promise<void> {
    const { ledger } = this.#fleet;
    for (const due of ledger.duePrunes()) {
      this.#log(`  (${due} must go)`);
      this.count('check: a prune was due');
    }
    // At first nothing is due for pruning, so it is enough for the last records to be written.
    const idleMs = isFirst ? POLL_MS : IDLE_MS;
    let idleSince = performance.now();
    let lastProblems: string[] = [];
    await this.#until('with no fault', async () => {
      const evidence = await this.#observe();
      const problems = [
        ...[falseCompliants, unfinishedWork, missingPrunes].flatMap((check) => check(evidence)),
        ...SERVERS.flatMap((name) => idleWrites(evidence, name, this.servers[name].proxy.requests.splice(0))),
      ];
      if (problems.length > 0) [idleSince, lastProblems] = [performance.now(), problems];
      return performance.now() - idleSince >= idleMs ? [] : ['The last that was wrong:', ...lastProblems];
    });
    ledger.noteSettled({ isFirst }, performance.now());
    this.#log('settled');
  }

  async #until(when: string, problemsNow: () => Promise<string[]>): Promise<void> {
    const deadline = performance.now() + PATIENCE_MS;
    for (let problems = await problemsNow(); problems.length > 0; problems = await problemsNow()) {
      if (performance.now() > deadline)
        throw new Error([`The fleet did not settle ${when}.`, ...problems].join('\n'));
      await delay(POLL_MS);
    }
  }

  async #observe(): Promise<Evidence> {
    const fleet = this.#fleet;
    const [objects, replicas] = await Promise.all([
      fleet.look(),
      observeReplicas(fleet.clientOf('hub'), (member) => fleet.clusterOf(member)),
    ]);
    return { model: fleet.model, ledger: fleet.ledger, objects, replicas };
  }

  #log(line: string): void {
    this.steps.push(`${new Date().toISOString().slice(11, 23)} ${line}`);
  }
}
