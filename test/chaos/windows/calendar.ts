import { MAINTENANCE_WINDOWS, MANAGED_CLUSTERS } from '../../../src/api/resources.js';
import { manifest } from '../../support/objects.js';
import { current, later } from '../../support/windows.js';
import type { Inputs } from '../inputs.js';
import { accessOf, type Access, type ModelWindow } from './model.js';

/** No window selects it. */
export const NO_SITE = 'none';

/** The windows and the clusters' sites, from one step on. */
interface Entry {
  readonly step: number;
  readonly windows: ReadonlyMap<string, ModelWindow>;
  readonly sites: ReadonlyMap<string, string>;
  /** By `performance.now()`: when the hub had surely stored the next entry. */
  endedAt: number;
}

const PERIODS = { now: current, later, invalid: () => ({ schedule: '0 25 * * *', duration: '1h' }) };
const NO_PERIOD = { start: null, end: null, schedule: null, duration: null };

/** Writes windows and the labels that they select, and remembers each state that they went through. */
export class Calendar {
  readonly #entries: Entry[] = [{ step: 0, windows: new Map(), sites: new Map(), endedAt: Infinity }];

  constructor(readonly inputs: Inputs) {}

  get windows(): ReadonlyMap<string, ModelWindow> {
    return this.#entries.at(-1)!.windows;
  }

  siteOf(cluster: string, { sites } = this.#entries.at(-1)!): string {
    return sites.get(cluster) ?? NO_SITE;
  }

  access(cluster: string, root: string): Access {
    return accessOf(this.windows.values(), this.siteOf(cluster), root);
  }

  /**
   * Each view that an operator can have had between these steps, if it read nothing before `notBefore`. Windows and
   * labels are read apart, so they may be of different steps.
   */
  views(cluster: string, root: string, from: number, to: number, notBefore: number): Access[] {
    const entries = this.#entries.filter(
      ({ step, endedAt }, index) =>
        step <= to && (this.#entries[index + 1]?.step ?? Infinity) > from && endedAt >= notBefore,
    );
    return entries.flatMap(({ windows }) =>
      entries.map((entry) => accessOf(windows.values(), this.siteOf(cluster, entry), root)),
    );
  }

  /** `undefined` deletes. */
  setWindow(name: string, value: ModelWindow | undefined): Promise<string> {
    const { scene } = this.inputs;
    const [windows, exists] = [new Map(this.windows), this.windows.has(name)];
    if (value) windows.set(name, value);
    else windows.delete(name);
    return this.#enter({ windows }, `${name} ${value ? JSON.stringify(value) : 'deleted'}`, () => {
      if (!value) return scene.delete(MAINTENANCE_WINDOWS, name);
      const { sites, period, urgent, ...settings } = value;
      const spec = {
        ...settings,
        ...PERIODS[period](),
        clusterSelector: { matchExpressions: [{ key: 'site', operator: 'In', values: sites }] },
        urgentPolicies: urgent.map((root) => ({ namespace: scene.namespace, name: root })),
      };
      return exists
        ? scene.patch(MAINTENANCE_WINDOWS, name, { spec: { ...NO_PERIOD, ...spec } })
        : scene.create(manifest(MAINTENANCE_WINDOWS, name, { spec }));
    });
  }

  setSite(cluster: string, site: string): Promise<string> {
    const sites = new Map(this.#entries.at(-1)!.sites).set(cluster, site);
    return this.#enter({ sites }, `${cluster} is at ${site}`, () =>
      this.inputs.scene.patch(MANAGED_CLUSTERS, cluster, { metadata: { labels: { site } } }),
    );
  }

  async #enter(change: Partial<Entry>, what: string, write: () => Promise<unknown>): Promise<string> {
    const { ledger, model } = this.inputs;
    const [last, step] = [this.#entries.at(-1)!, ledger.timeline.record(model)];
    this.#entries.push({ ...last, ...change, step });
    await write();
    last.endedAt = performance.now();
    return `#${step} ${what}`;
  }
}
