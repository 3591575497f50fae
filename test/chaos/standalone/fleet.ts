import { SET_BINDINGS } from '../../../src/api/cluster-resources.js';
import { objectAt, type JsonObject } from '../../../src/api/json.js';
import { versionOf } from '../../../src/api/object.js';
import {
  CONFIG_MAPS,
  CRDS,
  EVENTS,
  LEASES,
  MANAGED_CLUSTERS,
  NAMESPACES,
  PLACEMENT_BINDINGS,
  PLACEMENT_DECISIONS,
  PLACEMENTS,
  POLICIES,
  SECRETS,
  SYNC_TARGETS,
  type Resource,
} from '../../../src/api/resources.js';
import { LABELS, MEMBER_NAMESPACE, USUAL_NAMESPACE } from '../../../src/api/well-known.js';
import { KubeClient } from '../../../src/kube/client.js';
import { connectionFromToken } from '../../../src/kube/connection.js';
import { unlessNotFound } from '../../../src/kube/errors.js';
import { selectionPath, type ObjectSelection } from '../../../src/kube/paths.js';
import type { Hub } from '../../../src/sandbox/hub.js';
import { joinCluster } from '../../../src/standalone/membership/join.js';
import { binding, configMap, manifest, namespace, placement, type Manifest } from '../../support/objects.js';
import type { HubProxy } from '../../support/proxy.js';
import { Scene } from '../../support/scene.js';
import type { Catalog } from './catalog.js';
import { Ledger } from './ledger.js';
import { describePolicy, specOf, SWITCH } from './manifests.js';
import { MEMBERS, Model, type MemberName, type Policy } from './model.js';
import { observeObjects, type SeenObjects } from './observe.js';

const HEARTBEAT_SECONDS = 5;

export const SET_BINDING: Manifest = manifest(SET_BINDINGS, 'global', { spec: { clusterSet: 'global' } });
export const LOOKED_UP: Manifest = configMap(SWITCH, { on: 'yes' });
export const bindingOf = ({ name, placement }: Policy): Manifest => binding(name, placement, [name]);

/** The operator reaches each server through its proxy, and the seed reaches it directly. */
export type Servers = Readonly<
  Record<MemberName | 'hub', { readonly server: Hub; readonly proxy: HubProxy }>
>;

/** One seed's part of the servers. Each change goes to them, to the model and to the ledger. */
export class Fleet {
  readonly model: Model;
  readonly ledger: Ledger;
  /** How often each object was changed or deleted by hand. */
  readonly disturbances = new Map<string, number>();
  #names = 0;

  constructor(
    readonly servers: Servers,
    readonly catalog: Catalog,
    safeGapMs: number,
    readonly log: (line: string) => void,
  ) {
    this.model = new Model(catalog);
    this.ledger = new Ledger(this.model, safeGapMs);
  }

  clientOf(server: keyof Servers): KubeClient {
    return this.servers[server].server.client;
  }

  /** The seed's namespace on that server. */
  sceneOf(server: keyof Servers): Scene {
    return new Scene(this.clientOf(server), this.catalog.namespace, 0);
  }

  clusterOf(member: MemberName): string {
    return `${this.catalog.namespace}-${member}`;
  }

  newName(prefix: string): string {
    return `${prefix}${++this.#names}`;
  }

  async setUp(): Promise<void> {
    await Promise.all(
      (['hub', ...MEMBERS] as const).map((server) =>
        this.sceneOf(server).create(namespace(this.catalog.namespace), LOOKED_UP),
      ),
    );
    await this.sceneOf('hub').create(SET_BINDING, placement('all'));
    for (const member of MEMBERS) {
      const predicates = [{ requiredClusterSelector: { labelSelector: { matchLabels: { member } } } }];
      await this.sceneOf('hub').create(manifest(PLACEMENTS, member, { spec: { predicates } }));
      const { server, proxy } = this.servers[member];
      const client = new KubeClient(connectionFromToken({ server: proxy.url, token: server.token }));
      await joinCluster({
        name: this.clusterOf(member),
        hub: this.clientOf('hub'),
        member: client,
        labels: { member },
        heartbeatSeconds: HEARTBEAT_SECONDS,
      }).finally(() => client.close());
    }
  }

  /** Creates or replaces the policy. Its placement is fixed when it is created. */
  async apply(policy: Policy): Promise<void> {
    const [hub, spec] = [this.sceneOf('hub'), specOf(this.catalog, policy)];
    const startedAt = performance.now();
    if (this.model.policies.has(policy.name)) await hub.patch(POLICIES, policy.name, { spec });
    else await hub.create(bindingOf(policy), manifest(POLICIES, policy.name, { spec }));
    this.model.policies.set(policy.name, policy);
    this.ledger.noteChange(startedAt, performance.now());
    this.log(`  apply ${describePolicy(policy)}`);
  }

  async delete({ name }: Policy): Promise<void> {
    const startedAt = performance.now();
    await this.sceneOf('hub').delete(POLICIES, name);
    await this.sceneOf('hub').delete(PLACEMENT_BINDINGS, name);
    this.model.policies.delete(name);
    this.ledger.noteChange(startedAt, performance.now());
    this.log(`  delete ${name}`);
  }

  /** Deletes the object, and creates it again after `meanwhile`. */
  async without(server: keyof Servers, object: Manifest, meanwhile: () => Promise<void>): Promise<void> {
    const startedAt = performance.now();
    this.ledger.noteAbsence(startedAt);
    await this.sceneOf(server).delete(object.resource, object.metadata.name);
    this.log(`  delete ${object.resource.kind} ${object.metadata.name} on ${server}`);
    await meanwhile();
    await this.sceneOf(server).create(object);
    this.ledger.noteChange(startedAt, performance.now());
    this.log('  create it again');
  }

  async makeByHand(member: MemberName, id: string): Promise<void> {
    const { resource, namespace, name } = this.catalog.get(id);
    const made = await this.clientOf(member).create(resource, { metadata: { namespace, name } });
    this.ledger.noteHandMade(member, id, versionOf(made).uid);
    this.log(`  create ${id} on ${member} by hand`);
  }

  /** Spoils every value in the object, or deletes it. */
  async disturb(member: MemberName, id: string, how: 'drift' | 'delete'): Promise<void> {
    const { resource, namespace, name } = this.catalog.get(id);
    const client = this.clientOf(member);
    await this.look();
    this.disturbances.set(`${member}/${id}`, (this.disturbances.get(`${member}/${id}`) ?? 0) + 1);
    if (how === 'delete') {
      await client.delete(resource, { namespace, name });
      this.ledger.noteHandDeleted(member, id);
    } else {
      const keys = Object.keys(objectAt(await client.get(resource, { namespace, name }), 'data') ?? {});
      const data = Object.fromEntries([...keys, 'stray'].map((key) => [key, 'drifted']));
      await unlessNotFound(client.patch(resource, { namespace, name }, { data }));
    }
    this.log(`  ${how} ${id} on ${member} by hand`);
  }

  /** Reads the members, and throws if the ledger finds that something was wrongly deleted. */
  async look(): Promise<SeenObjects> {
    const objects = await observeObjects(this.catalog, (member) => this.clientOf(member));
    for (const gone of this.ledger.look(objects, performance.now())) this.log(`  (${gone} has gone)`);
    if (this.ledger.wrongDeletions.length > 0) throw new Error(this.ledger.wrongDeletions.join('\n'));
    return objects;
  }

  /** For when the operator has stopped. The hub has no controllers, so its namespaces are emptied here. */
  async stop(): Promise<void> {
    const hub = this.clientOf('hub');
    const clusters = MEMBERS.map((member) => this.clusterOf(member));
    const kinds = [
      POLICIES,
      PLACEMENT_BINDINGS,
      PLACEMENTS,
      PLACEMENT_DECISIONS,
      SET_BINDINGS,
      CONFIG_MAPS,
      LEASES,
      EVENTS,
    ];
    await Promise.all([
      ...[SYNC_TARGETS, MANAGED_CLUSTERS].map((resource) => deleteAll(hub, resource, {})),
      deleteAll(hub, SECRETS, { namespace: USUAL_NAMESPACE }),
      ...[this.catalog.namespace, ...clusters].map(async (name) => {
        await Promise.all(kinds.map((resource) => deleteAll(hub, resource, { namespace: name })));
        if (!(await hub.delete(NAMESPACES, { name }))) return;
        const body = JSON.stringify({ apiVersion: 'v1', kind: 'Namespace', metadata: { name }, spec: {} });
        await hub.request({ method: 'PUT', path: `/api/v1/namespaces/${name}/finalize`, body });
      }),
      ...MEMBERS.map(async (member) => {
        const client = this.clientOf(member);
        const labelSelector = `${LABELS.inventory}=${this.clusterOf(member)}`;
        await deleteAll(client, CONFIG_MAPS, { namespace: MEMBER_NAMESPACE, labelSelector });
        for (const { resource, name } of this.catalog.items)
          if (resource === CRDS) await client.delete(CRDS, { name });
      }),
    ]);
  }
}

function deleteAll(client: KubeClient, resource: Resource, selection: ObjectSelection): Promise<JsonObject> {
  return client.request({ method: 'DELETE', path: selectionPath(resource, selection, {}) });
}
