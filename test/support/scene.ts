import { expect } from 'vitest';
import { isJsonObject, objectAt, stringAt, type JsonObject } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import type { Compliance } from '../../src/api/policy.js';
import { EVENTS, PLACEMENT_DECISIONS, POLICIES, type Resource } from '../../src/api/resources.js';
import type { KubeClient } from '../../src/kube/client.js';
import { byName } from '../../src/kube/paths.js';
import { eventually } from './eventually.js';
import { binding, decisionStatus, managedCluster, namespace, selecting, type Manifest } from './objects.js';

/** One test's own policy namespace and clusters. Names are in that namespace unless another is given. */
export class Scene {
  readonly namespace: string;
  /** Names for clusters, in order. Only those that were asked for exist. */
  readonly a: string;
  readonly b: string;
  readonly c: string;
  readonly clusters: readonly string[];
  readonly #client: KubeClient;

  constructor(client: KubeClient, name: string, clusterCount: number) {
    const clusterName = (index: number): string => `${name}-c${String(index).padStart(2, '0')}`;
    this.#client = client;
    this.namespace = name;
    [this.a, this.b, this.c] = [clusterName(0), clusterName(1), clusterName(2)];
    this.clusters = Array.from({ length: clusterCount }, (_, index) => clusterName(index));
  }

  /** One after another, in the order given. */
  async create(...manifests: readonly (Manifest | readonly Manifest[])[]): Promise<void> {
    for (const { resource, metadata, body, status } of manifests.flat()) {
      const located = resource.namespaced ? { namespace: this.namespace, ...metadata } : metadata;
      await this.#client.create(resource, { ...body, metadata: located });
      if (status) await this.patchStatus(resource, located.name, status, located.namespace);
    }
  }

  addCluster(name: string): Promise<void> {
    return this.create(namespace(name), managedCluster(name));
  }

  /** Creates the policy, and a Placement, a decision and a binding that all have its name. */
  place(root: Manifest, clusters: readonly string[] = this.clusters): Promise<void> {
    const { name } = root.metadata;
    return this.create(selecting(name, clusters), binding(name, name, [name]), root);
  }

  get(resource: Resource, name: string, namespace = this.namespace): Promise<JsonObject | undefined> {
    return this.#client.get(resource, { namespace, name });
  }

  async statusOf(resource: Resource, name: string): Promise<JsonObject | undefined> {
    return objectAt(await this.get(resource, name), 'status');
  }

  patch(
    resource: Resource,
    name: string,
    patch: JsonObject,
    namespace = this.namespace,
  ): Promise<JsonObject> {
    return this.#client.patch(resource, { namespace, name }, patch);
  }

  patchStatus(
    resource: Resource,
    name: string,
    status: JsonObject,
    namespace = this.namespace,
  ): Promise<JsonObject> {
    return this.#client.patch(resource, { namespace, name, subresource: 'status' }, { status });
  }

  async delete(resource: Resource, name: string, namespace = this.namespace): Promise<void> {
    await this.#client.delete(resource, { namespace, name });
  }

  /** Rewrites one decision page, as the scheduler would. */
  async decide(page: string, clusters: readonly string[]): Promise<void> {
    await this.patchStatus(PLACEMENT_DECISIONS, page, decisionStatus(clusters));
  }

  replicaName(root: string): string {
    return `${this.namespace}.${root}`;
  }

  /** Waits for the replica to exist. */
  replica(root: string, cluster: string): Promise<JsonObject> {
    return eventually(async () => {
      const replica = await this.get(POLICIES, this.replicaName(root), cluster);
      if (!isJsonObject(replica)) throw new Error(`${root} has no replica on ${cluster}`);
      return replica;
    });
  }

  /** Those that exist now, by cluster. */
  async replicas(root: string): Promise<Record<string, JsonObject>> {
    const replicas = await this.#client.list(POLICIES, { fieldSelector: byName(this.replicaName(root)) });
    return Object.fromEntries(replicas.map((replica) => [versionOf(replica).namespace, replica]));
  }

  /** Waits until the root has replicas on exactly these clusters. */
  placedOn(root: string, clusters: readonly string[]): Promise<void> {
    return eventually(async () =>
      expect(Object.keys(await this.replicas(root)).sort()).toEqual(clusters.toSorted()),
    );
  }

  /** Waits until the root's replicas are exactly these, with these remediation actions. */
  actsAs(root: string, actions: Readonly<Record<string, string>>): Promise<void> {
    return eventually(async () => {
      const replicas = Object.entries(await this.replicas(root));
      const found = replicas.map(([cluster, replica]) => [
        cluster,
        stringAt(replica, 'spec', 'remediationAction'),
      ]);
      expect(Object.fromEntries(found)).toEqual(actions);
    });
  }

  /** Does what a cluster's agent does, once the replica exists. */
  async report(root: string, cluster: string, compliant: Compliance | null): Promise<void> {
    await this.replica(root, cluster);
    await this.patchStatus(POLICIES, this.replicaName(root), { compliant }, cluster);
  }

  async events(regarding: string): Promise<JsonObject[]> {
    const events = await this.#client.list(EVENTS, { namespace: this.namespace });
    return events.filter((event) => stringAt(event, 'regarding', 'name') === regarding);
  }
}
