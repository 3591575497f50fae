import { CONFIG_MAPS, MANAGED_CLUSTERS, NAMESPACES, PLACEMENTS, POLICIES } from '../../dist/api/resources.js';
import { USUAL_NAMESPACE } from '../../dist/api/well-known.js';
import { startHub } from '../../dist/sandbox/hub.js';
import { startMember } from '../../dist/sandbox/member.js';
import { waitFor } from '../../dist/sandbox/wait-for.js';
import { joinCluster } from '../../dist/standalone/membership/join.js';
import { binding, definition, FLEET, MEMBER, musthave, policy } from './objects.js';
import { Tenant } from './tenant.js';

export const OPERATOR_FLAGS = [
  '--standalone',
  `--operator-namespace=${USUAL_NAMESPACE}`,
  '--leader-elect=true',
];
export const OPERATOR_HEAP = '--max-old-space-size=1024';

/** A hub with one real member and a fleet of names, and a bystander who keeps a ConfigMap on that member. */
export class Stage {
  #tenants = 0;
  #edits = 0;
  #bystander;

  static async start(teardown) {
    const starting = [startHub(), startMember()].map(async (server) => teardown.own(await server));
    await Promise.allSettled(starting);
    const stage = new Stage(...(await Promise.all(starting)));
    await stage.#populate();
    return stage;
  }

  constructor(hub, member) {
    Object.assign(this, { hub, member });
  }

  /** The operator must be running. */
  async joinMember() {
    const [hub, member] = [this.hub.client, this.member.client];
    await joinCluster({ name: MEMBER, hub, member, labels: { group: MEMBER } });
    await this.editBystander();
  }

  async newTenant(name = `tenant-${++this.#tenants}`) {
    const tenant = new Tenant(name, this.hub.client, this.member.client);
    await tenant.open();
    return tenant;
  }

  /** Edits a policy and a Placement. Resolves once the member has the one and the scheduler has decided the other. */
  async editBystander() {
    const { name: namespace, hub, member } = this.#bystander;
    const edit = ++this.#edits;
    const numberOfClusters = 1 + (edit % 2);
    await Promise.all([
      hub.patch(POLICIES, { namespace, name: 'settings' }, { spec: this.#settings(edit).body.spec }),
      hub.patch(PLACEMENTS, { namespace, name: 'fleet' }, { spec: { numberOfClusters } }),
    ]);
    await waitFor("the bystander's edit", async () => {
      const map = await member.get(CONFIG_MAPS, { namespace, name: 'settings' });
      const { status } = await this.#bystander.get(PLACEMENTS, 'fleet');
      return map?.data.edit === String(edit) && status?.numberOfSelectedClusters === numberOfClusters;
    });
  }

  #settings(edit) {
    const metadata = { namespace: 'bystander', name: 'settings' };
    const map = { apiVersion: 'v1', kind: 'ConfigMap', metadata, data: { edit: String(edit) } };
    return policy('settings', [definition('bystander', musthave(map))], { remediationAction: 'enforce' });
  }

  async #populate() {
    const { client } = this.hub;
    for (const name of [USUAL_NAMESPACE, ...FLEET]) await client.create(NAMESPACES, { metadata: { name } });
    for (const name of FLEET) {
      const metadata = { name, labels: { group: 'fleet' } };
      await client.create(MANAGED_CLUSTERS, { metadata, spec: { hubAcceptsClient: true } });
    }
    this.#bystander = await this.newTenant('bystander');
    await this.#bystander.onHub(this.#settings(0), binding(MEMBER, 'settings'));
  }
}
