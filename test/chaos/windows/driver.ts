import { setTimeout as delay } from 'node:timers/promises';
import { stringAt } from '../../../src/api/json.js';
import { metadataOf, versionOf } from '../../../src/api/object.js';
import { MAINTENANCE_WINDOWS, MANAGED_CLUSTERS, SECRETS } from '../../../src/api/resources.js';
import { KEY_SECRET_NAME } from '../../../src/api/well-known.js';
import { byName } from '../../../src/kube/paths.js';
import { contentOf, type Content } from '../content.js';
import { FAULTS, watchFaults, type Fault } from '../faults.js';
import { observePolicies } from '../observe.js';
import { GAPS_MS, type Run } from '../run.js';
import { Calendar } from './calendar.js';
import { CHANGES, open } from './changes.js';

const FAULT_CHANCE = 0.4;
const POLL_MS = 80;
const WINDOW_FAULTS = [...FAULTS, ...watchFaults([MAINTENANCE_WINDOWS, MANAGED_CLUSTERS])];

/** By "cluster/root", decrypted with the cluster's present key alone. `version` changes with the spec. */
export type Replicas = ReadonlyMap<string, Content & { readonly version: string }>;

/** The steps that a seed is made of. */
export class Driver {
  readonly calendar: Calendar;

  constructor(readonly run: Run) {
    this.calendar = new Calendar(run.inputs);
  }

  async do(name: string, change: Promise<string | undefined> | undefined): Promise<void> {
    const done = await change;
    this.run.log(`${name}: ${done ?? 'nothing to act on'}`);
    if (done !== undefined) this.run.count(`change: ${name}`);
  }

  /** Makes random changes under random faults, some of which last into the steps that follow. */
  async disturb(steps: number, fault?: Fault): Promise<void> {
    const { run } = this;
    const { random } = run;
    if (fault) await run.begin(fault);
    for (let step = 0; step < steps; step++) {
      if (random.chance(FAULT_CHANCE)) await run.begin(random.weighted(WINDOW_FAULTS));
      const { name, apply } = random.weighted(CHANGES);
      await this.do(name, apply(this.calendar, random.fork()));
      await delay(random.pick(GAPS_MS));
      run.age(1);
    }
  }

  async open(clusters: readonly string[], root: string): Promise<void> {
    const random = this.run.random.fork();
    // To delete a window for one cluster can shut another, whose only open window that was.
    for (;;) {
      const shut = clusters.find((cluster) => !this.calendar.access(cluster, root).isOpen);
      if (!shut) return;
      for (const line of await open(this.calendar, random, shut, root)) this.run.log(`open: ${line}`);
    }
  }

  /** Waits until `problemsIn` finds none. The faults that last are lifted one look after another. */
  async until(
    what: string,
    problemsIn: (replicas: Replicas) => Promise<string[]> | string[],
  ): Promise<Replicas> {
    const deadline = performance.now() + this.run.patienceMs;
    for (;;) {
      const replicas = await this.#look();
      const problems = await problemsIn(replicas);
      if (problems.length === 0) {
        this.run.log(`saw ${what}`);
        return replicas;
      }
      if (performance.now() > deadline) throw new Error(`Never saw ${what}:\n${problems.join('\n')}`);
      await delay(POLL_MS);
      this.run.age(1);
    }
  }

  async #look(): Promise<Replicas> {
    const { client, model } = this.run.inputs;
    const { replicas } = await observePolicies(client, model);
    const keys = await client.list(SECRETS, { fieldSelector: byName(KEY_SECRET_NAME) });
    return new Map(
      [...replicas].map(([name, replica]) => {
        const { namespace, uid } = versionOf(replica);
        const key = keys.find((secret) => versionOf(secret).namespace === namespace);
        const content = contentOf(replica, [stringAt(key, 'data', 'key') ?? '']);
        return [name, { ...content, version: `${uid} ${metadataOf(replica).generation}` }];
      }),
    );
  }
}
