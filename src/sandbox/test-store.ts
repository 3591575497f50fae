import { encodeJson } from '../api/json-codec.js';
import { isJsonArray, objectAt, valueAt, type Json, type JsonObject } from '../api/json.js';
import { compareNames, isTerminating, metadataOf, versionOf, type ObjectName } from '../api/object.js';
import { CRDS, NAMESPACES, type Resource } from '../api/resources.js';
import type { MemberStore } from '../inspect/policy-test/member/backend.js';
import { groupKindOf, isOfKind, resourcesOfCrd } from '../inspect/policy-test/member/kinds.js';
import type { KubeClient } from '../kube/client.js';
import { Discovery, type ServedResource } from '../kube/discovery.js';
import { ApiError, unlessNotFound } from '../kube/errors.js';
import { objectPath } from '../kube/paths.js';
import { asSeen } from '../standalone/member-cache/member-feed.js';
import { isEstablished } from './crds.js';
import { waitFor } from './wait-for.js';

function hasRefusedNames(crd: JsonObject | undefined): boolean {
  const conditions = valueAt(crd, 'status', 'conditions');
  const isRefusal = (one: Json): boolean =>
    valueAt(one, 'type') === 'NamesAccepted' && valueAt(one, 'status') === 'False';
  return isJsonArray(conditions) && conditions.some(isRefusal);
}

/** A sandbox's API server as the member of one test case. A write resolves once its consequences are in place. */
export class ServerStore implements MemberStore {
  /** The kinds that have been written to, by group and kind. */
  readonly #written = new Map<string, Resource>();
  readonly #defined: Resource[] = [];
  readonly #discovery: Discovery;

  constructor(
    private readonly client: KubeClient,
    private readonly signal: AbortSignal,
  ) {
    this.#discovery = new Discovery(client);
  }

  get isChanged(): boolean {
    return this.#written.size > 0;
  }

  resourceOf(apiVersion: string, kind: string): Promise<ServedResource | undefined> {
    return this.#discovery.find(apiVersion, kind);
  }

  async get(resource: Resource, name: ObjectName): Promise<JsonObject | undefined> {
    const object = await this.client.get(resource, name, { signal: this.signal });
    return object && asSeen(resource, object);
  }

  async list(resource: Resource, namespace: string): Promise<readonly JsonObject[]> {
    const objects = await this.client.list(resource, { namespace, signal: this.signal });
    return objects
      .map((object) => asSeen(resource, object))
      .sort((left, right) => compareNames(versionOf(left), versionOf(right)));
  }

  async managedFieldsOf(resource: Resource, name: ObjectName): Promise<readonly Json[]> {
    const object = await this.client.get(resource, name, { signal: this.signal });
    const managedFields = valueAt(object, 'metadata', 'managedFields');
    return isJsonArray(managedFields) ? managedFields : [];
  }

  create(resource: Resource, object: JsonObject, { dryRun = false } = {}): Promise<JsonObject> {
    return this.#write('create', resource, object, dryRun);
  }

  update(resource: Resource, object: JsonObject, { dryRun = false } = {}): Promise<JsonObject> {
    return this.#write('update', resource, object, dryRun);
  }

  async delete(
    resource: Resource,
    { namespace, name, uid, resourceVersion }: Parameters<MemberStore['delete']>[1],
  ): Promise<boolean> {
    const { client, signal } = this;
    this.#written.set(groupKindOf(resource), resource);
    const held = await client.delete(
      resource,
      { namespace, name, uid, resourceVersion },
      { signal, propagationPolicy: 'Background' },
    );
    if (!held) return true;
    if (isOfKind(resource, NAMESPACES)) await this.#finalize(held);
    else if (isOfKind(resource, CRDS)) await this.#awaitRemoval(held);
    // No kubelet ends a Pod that has a node.
    else if (!metadataOf(held).finalizers?.length)
      await client.request({
        method: 'DELETE',
        path: `${objectPath(resource, { namespace, name })}?gracePeriodSeconds=0`,
        signal,
      });
    return (await this.get(resource, { namespace, name })) === undefined;
  }

  /** Resolves once the server has dropped the kinds of this case's CRDs, which must have been removed. */
  async awaitKindsGone(): Promise<void> {
    for (const resource of this.#defined) await this.#awaitServed(resource, false);
  }

  async #write(
    verb: 'create' | 'update',
    resource: Resource,
    object: JsonObject,
    dryRun: boolean,
  ): Promise<JsonObject> {
    if (!dryRun) this.#written.set(groupKindOf(resource), resource);
    const answer = await this.client[verb](resource, object, { signal: this.signal, strict: true, dryRun });
    if (!dryRun && isOfKind(resource, CRDS)) await this.#awaitEstablished(answer);
    return asSeen(resource, answer);
  }

  async #awaitEstablished(crd: JsonObject): Promise<void> {
    const { name } = versionOf(crd);
    const isDecided = async (): Promise<JsonObject | undefined> => {
      const current = await this.get(CRDS, { namespace: '', name });
      return isEstablished(current) || hasRefusedNames(current) ? current : undefined;
    };
    if (!isEstablished(await waitFor(`the CRD ${name}`, isDecided, { signal: this.signal })))
      throw new ApiError(422, 'Invalid', `the names of the CRD ${name} are taken`);
    for (const resource of resourcesOfCrd(crd)) {
      this.#defined.push(resource);
      await this.#awaitServed(resource, true);
    }
  }

  async #awaitServed({ apiVersion, kind }: Resource, served: boolean): Promise<void> {
    const isSo = async (): Promise<boolean> => {
      this.#discovery.forget(apiVersion);
      return ((await this.resourceOf(apiVersion, kind)) !== undefined) === served;
    };
    await waitFor(`the server to ${served ? 'serve' : 'drop'} ${kind}`, isSo, { signal: this.signal });
  }

  /** The server removes a CRD's objects and then the CRD, unless a finalizer holds one of them. */
  async #awaitRemoval(crd: JsonObject): Promise<void> {
    const resources = resourcesOfCrd(crd);
    const objects = (await (resources[0] && unlessNotFound(this.list(resources[0], '')))) ?? [];
    const finalizers = [crd, ...objects].flatMap((object) => metadataOf(object).finalizers ?? []);
    if (finalizers.some((name) => name !== 'customresourcecleanup.apiextensions.k8s.io')) return;
    for (const resource of resources) await this.#awaitServed(resource, false);
    const isGone = async (): Promise<boolean> => (await this.get(CRDS, versionOf(crd))) === undefined;
    await waitFor('a CRD to go', isGone, { signal: this.signal });
  }

  /** Does the work of the namespace controller, which does not run here. */
  async #finalize(namespace: JsonObject): Promise<void> {
    const { name } = versionOf(namespace);
    for (const resource of [...this.#written.values()].filter(({ namespaced }) => namespaced)) {
      for (const object of (await unlessNotFound(this.list(resource, name))) ?? [])
        if (isTerminating(object) || !(await this.delete(resource, versionOf(object)))) return;
    }
    const path = objectPath(NAMESPACES, { name, subresource: 'finalize' });
    const body = encodeJson({ ...namespace, spec: { ...objectAt(namespace, 'spec'), finalizers: [] } });
    await this.client.request({ method: 'PUT', path, body, signal: this.signal });
  }
}
