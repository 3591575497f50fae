import {
  CONFIG_MAPS,
  MANAGED_CLUSTERS,
  NAMESPACES,
  PLACEMENT_BINDINGS,
  POLICIES,
} from '../../dist/api/resources.js';
import { decide, place } from '../fleet/placement.js';
import { bindingOf, DATA_BY_KIND, PLACEMENT, ROOT_NAMESPACE, rootPolicy, SITES } from '../fleet/workload.js';
import { expireKey, setStatus } from '../fleet/writes.js';

const FEW = { namespace: ROOT_NAMESPACE, name: 'few' };
const FEW_CLUSTERS = 3;
const PASSING_POLICIES = 3;

const pick = (items) => items[Math.floor(Math.random() * items.length)];
const inRoot = (name) => ({ namespace: ROOT_NAMESPACE, name });

/** Changes to the hub that use ever new names, and leave it the same size. */
export class Churn {
  #client;
  #roots;
  #clusters;
  #passing = [];
  #serial = 0;

  /** One round, as pairs of a name and a step. The steps that write to the whole fleet are the rarest. */
  round = [
    ['policies replaced', () => this.#replacePolicy()],
    ['reports', () => this.#report()],
    ['ConfigMap edits', () => this.#editKey()],
    ['decision changes', () => decide(this.#client, FEW, this.#few())],
    ['reports', () => this.#report()],
    ['policy edits', () => this.#edit(pick(this.#passing))],
    ['key rotations', () => expireKey(this.#client, pick(this.#clusters))],
    ['reports', () => this.#report()],
    ['binding changes', () => this.#toggleOverride()],
    ['clusters replaced', () => this.#replaceCluster()],
    ['reports', () => this.#report()],
    ['policy edits', () => this.#edit(pick(this.#roots).metadata.name)],
  ];

  constructor(client, { clusters, roots }) {
    this.#client = client;
    this.#roots = roots;
    this.#clusters = [...clusters];
  }

  async setUp() {
    await this.#client.create(PLACEMENT_BINDINGS, bindingOf(this.#roots));
    await place(this.#client, FEW, this.#few());
  }

  #few() {
    const first = Math.floor(Math.random() * this.#clusters.length);
    return [...this.#clusters.slice(first), ...this.#clusters.slice(0, first)].slice(0, FEW_CLUSTERS);
  }

  /** A passing policy has a binding and a ConfigMap of its own name, and also looks up one that is absent. */
  async #replacePolicy() {
    const serial = ++this.#serial;
    const name = `passing-${serial}`;
    const data = {
      ...pick(Object.values(DATA_BY_KIND)),
      own: `{{hub fromConfigMap "" "${name}" "value" hub}}`,
      absent: `{{hub empty (lookup "v1" "ConfigMap" "${ROOT_NAMESPACE}" "absent-${serial}") hub}}`,
    };
    const root = rootPolicy(serial, data, name);
    await this.#client.create(CONFIG_MAPS, { metadata: inRoot(name), data: { value: name } });
    await this.#client.create(POLICIES, root);
    await this.#client.create(PLACEMENT_BINDINGS, bindingOf([root], inRoot(name), FEW));
    this.#passing.push(name);
    if (this.#passing.length <= PASSING_POLICIES) return;
    const oldest = inRoot(this.#passing.shift());
    for (const resource of [POLICIES, PLACEMENT_BINDINGS, CONFIG_MAPS])
      await this.#client.delete(resource, oldest);
  }

  async #edit(name) {
    const { spec } = await this.#client.get(POLICIES, inRoot(name));
    const templates = structuredClone(spec['policy-templates']);
    templates[0].objectDefinition.metadata.labels = { revision: `r${++this.#serial}` };
    await this.#client.patch(POLICIES, inRoot(name), { spec: { 'policy-templates': templates } });
  }

  #editKey() {
    return this.#client.patch(CONFIG_MAPS, SITES, {
      data: { [pick(this.#clusters)]: `site-${++this.#serial}` },
    });
  }

  async #toggleOverride() {
    const ref = inRoot(pick(this.#passing));
    const { bindingOverrides } = await this.#client.get(PLACEMENT_BINDINGS, ref);
    await this.#client.patch(PLACEMENT_BINDINGS, ref, {
      bindingOverrides: bindingOverrides?.remediationAction ? null : { remediationAction: 'enforce' },
    });
  }

  #report() {
    const replica = {
      namespace: pick(this.#clusters),
      name: `${ROOT_NAMESPACE}.${pick(this.#roots).metadata.name}`,
    };
    return setStatus(this.#client, POLICIES, replica, { compliant: pick(['Compliant', 'NonCompliant']) });
  }

  async #replaceCluster() {
    const client = this.#client;
    const name = `joined-${++this.#serial}`;
    await client.create(NAMESPACES, { metadata: { name } });
    await client.create(MANAGED_CLUSTERS, {
      metadata: { name, labels: { region: name } },
      spec: { hubAcceptsClient: true },
    });
    const leaving = this.#clusters.shift();
    this.#clusters.push(name);
    await client.patch(CONFIG_MAPS, SITES, { data: { [name]: `site-${name}`, [leaving]: null } });
    await decide(client, PLACEMENT, this.#clusters);
    await decide(client, FEW, this.#few());
    await client.delete(MANAGED_CLUSTERS, { name: leaving });
    await client.delete(NAMESPACES, { name: leaving });
  }
}
