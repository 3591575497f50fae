import { setTimeout as delay } from 'node:timers/promises';
import { SET_BINDINGS } from '../../dist/api/cluster-resources.js';
import { encodeJson } from '../../dist/api/json-codec.js';
import { EVENTS, NAMESPACES, POLICIES } from '../../dist/api/resources.js';
import { collectionPath } from '../../dist/kube/paths.js';
import { MEMBER, namespace, object, placement } from './objects.js';

/** One namespace on the hub and one of the same name on the member, with all that an input creates. */
export class Tenant {
  #created = [];

  constructor(name, hub, member) {
    Object.assign(this, { name, hub, member });
  }

  async open() {
    const selecting = (name) => placement(name, { labelSelector: { matchLabels: { group: name } } });
    await this.onMember(namespace(this.name));
    await this.onHub(
      namespace(this.name),
      object(SET_BINDINGS, 'global', { spec: { clusterSet: 'global' } }),
      selecting(MEMBER),
      selecting('fleet'),
    );
  }

  /** An object may have a `rewrite` for its JSON text, to send what no encoder here would. */
  onHub(...objects) {
    return this.#create(this.hub, objects.flat());
  }

  onMember(...objects) {
    return this.#create(this.member, objects.flat());
  }

  get(resource, name) {
    return this.hub.get(resource, { namespace: this.name, name });
  }

  replica(name, cluster = MEMBER) {
    return this.hub.get(POLICIES, { namespace: cluster, name: `${this.name}.${name}` });
  }

  /** It pauses first, since polling for this list would itself keep the hub busy. */
  async replicaCount() {
    await delay(1000);
    const policies = await this.hub.list(POLICIES, { metadataOnly: true });
    return policies.filter(({ metadata }) => metadata.name.startsWith(`${this.name}.`)).length;
  }

  /** The newest message of each of the policy's templates on the member. */
  async reports(name) {
    const details = (await this.replica(name))?.status?.details ?? [];
    return details.map(({ history }) => history?.[0]?.message).join('\n');
  }

  async warnings() {
    const events = await this.hub.list(EVENTS, { namespace: this.name });
    return events.flatMap(({ type, note }) => (type === 'Warning' ? note : [])).join('\n');
  }

  async conditions(resource, name) {
    const conditions = (await this.get(resource, name))?.status?.conditions ?? [];
    return conditions.map(({ message }) => message).join('\n');
  }

  async close() {
    for (const { client, resource, metadata } of this.#created.reverse())
      if (resource !== NAMESPACES) await client.delete(resource, metadata);
  }

  async #create(client, objects) {
    for (const { resource, body, rewrite = (text) => text } of objects) {
      const { apiVersion, kind, namespaced } = resource;
      const metadata = { ...(namespaced && { namespace: this.name }), ...body.metadata };
      const text = rewrite(encodeJson({ ...body, apiVersion, kind, metadata }));
      await client.request({
        method: 'POST',
        path: collectionPath(resource, metadata.namespace),
        body: text,
      });
      this.#created.push({ client, resource, metadata });
    }
  }
}
