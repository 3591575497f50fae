import { setTimeout as delay } from 'node:timers/promises';
import { MAINTENANCE_WINDOWS, MANAGED_CLUSTERS } from '../../../src/api/resources.js';
import { namespace } from '../../support/objects.js';
import { labelByName, rollout, wave } from '../../support/rollout.js';
import type { ModelPolicy } from '../model.js';
import type { Run } from '../run.js';
import { NO_SITE } from './calendar.js';
import { editPolicy, editSource, freeze, SITES } from './changes.js';
import { Driver, type Replicas } from './driver.js';
import { ANCHOR, describe, FREE, GOVERNED, isRenderOf, oldClusters, pageOf } from './policies.js';
import { Revisions } from './revisions.js';
import { problemsInVersions } from './version-checks.js';

const REVISIONS_PER_ROUND = 3;
/** Part of the input: time for a write that must not happen. */
const UNSEEN_MS = 400;
/** Fresh reads serve for two seconds of the operator's time, and the rest is for the write and its watch event. */
const RACE_MS = { here: 2000, asProcess: 4000 };

/** Takes one policy through revisions and rollbacks, while windows open and shut on it and on others. */
export class WindowSeed {
  static readonly clusters = 4;
  readonly #run: Run;
  readonly #driver: Driver;
  readonly #revisions: Revisions;

  constructor(run: Run) {
    this.#run = run;
    this.#driver = new Driver(run);
    this.#revisions = new Revisions(this.#driver);
  }

  async play(rounds: number): Promise<void> {
    const [{ random, costlyFault }, driver, revisions] = [this.#run, this.#driver, this.#revisions];
    await this.#populate();
    if (random.chance(0.4)) await revisions.abort();
    else await revisions.complete();

    for (let round = 0; round < rounds; round++) {
      for (let index = 0; index < REVISIONS_PER_ROUND; index++) {
        await revisions.change();
        if (index === 0) await revisions.abort(round === 0 ? costlyFault : undefined);
        else if (random.chance(0.35)) await revisions.abort();
        else await revisions.complete({ isUndone: random.chance(0.7) });
        await this.#converge();
      }
      await this.#shutUnseen();
      await revisions.change();
      for (const name of driver.calendar.windows.keys())
        await driver.do('delete a window', driver.calendar.setWindow(name, undefined));
      await revisions.complete();
      await this.#converge();
    }
  }

  async checkVersions(): Promise<string[]> {
    const { inputs, recorder, site, count } = this.#run;
    const { timeline, byHand } = inputs.ledger;
    const evidence = {
      ...(await recorder.catchUp()),
      timeline,
      byHand,
      isSharded: site.shards > 1,
      calendar: this.#driver.calendar,
      rollbacks: this.#revisions.rollbacks,
      raceMs: RACE_MS[site.asProcess ? 'asProcess' : 'here'],
    };
    return problemsInVersions(evidence, count);
  }

  /** The governed policy comes last, so that its first delivery is a revision and meets windows. */
  async #populate(): Promise<void> {
    const [{ inputs, random }, driver] = [this.#run, this.#driver];
    const { scene, model } = inputs;
    await Promise.all([
      scene.create(namespace(scene.namespace)),
      ...scene.clusters.map((one) => scene.addCluster(one)),
    ]);
    await labelByName(scene);
    await editSource(inputs, 'secret');
    await editSource(inputs, 'configMap');
    await this.#place(ANCHOR, { reads: 'nothing' });
    for (const root of FREE)
      await this.#place(root, { reads: random.pick(['nothing', 'configMap'] as const) });
    const waves = [wave('canary', [scene.a])];
    await scene.create(rollout(GOVERNED, { waves, onFailure: 'Rollback', failureDelay: '1s' }));
    await this.#run.start();
    await this.#converge();

    for (const cluster of model.clusters)
      await driver.do('label a cluster', driver.calendar.setSite(cluster, random.pick(SITES)));
    await driver.do('freeze', freeze(driver.calendar, random.fork()));
    await driver.do('place a policy', inputs.page(pageOf(random.pick(FREE)), model.clusters));
    await this.#place(GOVERNED, { reads: 'secret', random: random.pick([undefined, 'protected'] as const) });
    await driver.disturb(2);
  }

  async #place(root: string, fields: Pick<ModelPolicy, 'reads' | 'random'>): Promise<void> {
    const { inputs, random } = this.#run;
    const action = random.pick(['inform', 'enforce'] as const);
    await inputs.placement(root, true);
    await inputs.page(pageOf(root), oldClusters(inputs.model));
    await inputs.binding(root, { placement: root, subjects: [root], enforces: false, restricted: false });
    this.#run.log(
      await inputs.policy(root, { ...fields, action, dialect: 'go', revision: 0, disabled: false }),
    );
  }

  /** Shuts a cluster while the watches lag, and then changes its policies. Random faults seldom line up so. */
  async #shutUnseen(): Promise<void> {
    const [{ inputs, random, site }, driver] = [this.#run, this.#driver];
    const [{ calendar }, cluster, root] = [driver, random.pick(oldClusters(inputs.model)), random.pick(FREE)];
    const label = (to: string) => driver.do('label a cluster', calendar.setSite(cluster, to));
    const isByLabel = random.chance(0.5);
    await driver.do('place a policy', inputs.page(pageOf(root), inputs.model.clusters));
    if (isByLabel) await driver.do('freeze', freeze(calendar, random.fork()));
    await label(NO_SITE);
    await this.#converge();

    const lifts = [MAINTENANCE_WINDOWS, MANAGED_CLUSTERS].map((resource) => site.proxy.holdWatches(resource));
    await label(random.pick(SITES));
    if (!isByLabel) await driver.do('freeze', freeze(calendar, random.fork()));
    await driver.do('edit a policy', editPolicy(inputs, ANCHOR));
    await driver.do('place a policy', inputs.page(pageOf(root), []));
    await delay(UNSEEN_MS);
    for (const lift of lifts) lift();
    await this.#converge();
  }

  /** With the windows as they are. */
  async #converge(): Promise<void> {
    this.#run.age(Infinity);
    await this.#driver.until('the other policies converge', (seen) => [...this.#problemsIn(seen)]);
  }

  *#problemsIn(seen: Replicas): Iterable<string> {
    const { model } = this.#run.inputs;
    for (const root of [ANCHOR, ...FREE]) {
      for (const cluster of model.clusters) {
        const [key, { isOpen, informs }] = [
          `${cluster}/${root}`,
          this.#driver.calendar.access(cluster, root),
        ];
        const [content, isWanted] = [seen.get(key), model.targets(root).includes(cluster)];
        if (isOpen && (isWanted ? !isRenderOf(model, root, content) : content))
          yield `${key} has ${describe(content)}, and its window is open`;
        // A new cluster's first policies enforce for a while, whatever the window says.
        const isSwitched = oldClusters(model).includes(cluster) || !informs;
        const action = informs ? 'inform' : model.policies.get(root)?.action;
        if (content && isSwitched && content.action !== action)
          yield `${key} has the action ${content.action}, not ${action}`;
      }
    }
  }
}
