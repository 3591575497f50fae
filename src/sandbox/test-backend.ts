import { messageOf } from '../api/errors.js';
import { objectAt, type JsonObject } from '../api/json.js';
import { isTerminating, metadataOf, versionOf, without } from '../api/object.js';
import { NAMESPACES, namespaced, type Resource } from '../api/resources.js';
import type { MemberBackend } from '../inspect/policy-test/member/backend.js';
import { INITIAL_NAMESPACES } from '../inspect/policy-test/member/given-objects.js';
import { isCrd, isOfKind, kindOf } from '../inspect/policy-test/member/kinds.js';
import { errorAt } from '../inspect/policy-test/spec.js';
import type { Manifest } from '../inspect/source/manifests/manifest.js';
import type { KubeClient } from '../kube/client.js';
import { ApiError, unlessNotFound } from '../kube/errors.js';
import { withTeardown } from '../runtime/teardown.js';
import { withoutQuotedObjects } from '../standalone/providers/configuration-policy/quoted-objects.js';
import { startMember } from './member.js';
import { ServerStore } from './test-store.js';
import { waitFor } from './wait-for.js';

const SERVICES = namespaced('v1', 'Service', 'services');
const SERVER_FIELDS =
  'uid resourceVersion generation creationTimestamp managedFields deletionTimestamp deletionGracePeriodSeconds'.split(
    ' ',
  );
/**
 * Each of these calls out to an address that a case gives, waits for a controller that does not run here, or acts on
 * a cache that could still hold an earlier case's objects.
 */
const DISABLED_ADMISSION = [
  'LimitRanger',
  'MutatingAdmissionWebhook',
  'ResourceQuota',
  'ServiceAccount',
  'StorageObjectInUseProtection',
  'TaintNodesByCondition',
  'ValidatingAdmissionPolicy',
  'ValidatingAdmissionWebhook',
];

export interface ServerBackend extends MemberBackend {
  readonly stop: () => Promise<void>;
}

/** An object that is given as terminating needs a finalizer to stay so. A Namespace has one of its own. */
function forSending(object: JsonObject): JsonObject {
  const needsFinalizer =
    isTerminating(object) && !isOfKind(kindOf(object), NAMESPACES) && !metadataOf(object).finalizers?.length;
  const metadata = without(objectAt(object, 'metadata') ?? {}, ...SERVER_FIELDS);
  return {
    ...object,
    metadata: needsFinalizer ? { ...metadata, finalizers: ['policy-propagator.io/test'] } : metadata,
  };
}

async function addObjects(store: ServerStore, client: KubeClient, given: readonly Manifest[]): Promise<void> {
  const forEach = async (step: (resource: Resource, object: JsonObject) => Promise<void>): Promise<void> => {
    for (const manifest of given) {
      const { apiVersion, kind } = kindOf(manifest.object);
      const resource = await store.resourceOf(apiVersion, kind);
      if (!resource) throw errorAt(manifest, ['kind'], `the server serves no ${kind} in ${apiVersion}`);
      await step(resource, manifest.object).catch((error: unknown) => {
        if (!(error instanceof ApiError || error instanceof RangeError)) throw error;
        throw errorAt(
          manifest,
          [],
          `the server refuses this object: ${withoutQuotedObjects(messageOf(error))}`,
        );
      });
    }
  };
  await forEach(async (resource, object) => {
    const exists = (await store.get(resource, versionOf(object))) !== undefined;
    await store[exists ? 'update' : 'create'](resource, forSending(object));
  });
  // These come last, since nothing can be created in a Namespace that is terminating.
  await forEach(async (resource, object) => {
    const { namespace, name } = versionOf(object);
    if (isTerminating(object)) await client.delete(resource, { namespace, name });
    // A kind with no status subresource has kept the status that it was created with.
    if (object.status !== undefined && !isCrd(object))
      await unlessNotFound(
        client.patch(resource, { namespace, name, subresource: 'status' }, { status: object.status }),
      );
  });
}

/** Starts one API server for all cases, and puts its objects back after each. */
export function startServerBackend(signal: AbortSignal): Promise<ServerBackend> {
  return withTeardown(async (teardown) => {
    const apiServerFlags = [`--disable-admission-plugins=${DISABLED_ADMISSION.join(',')}`];
    const { client, saveObjects, stop } = await startMember({ apiServerFlags, signal });
    teardown.add(stop);
    const hasInitialObjects = async (): Promise<boolean> =>
      (await client.list(NAMESPACES)).length === INITIAL_NAMESPACES.length &&
      (await client.get(SERVICES, { namespace: 'default', name: 'kubernetes' })) !== undefined;
    await waitFor("the server's own objects", hasInitialObjects, { signal });
    const reset = await saveObjects();
    let last: ServerStore | undefined;
    return {
      isServer: true,
      stop,
      async withMember(objects, use) {
        if (last?.isChanged) {
          await reset();
          await last.awaitKindsGone();
          await waitFor("the server's own objects", hasInitialObjects, { signal });
        }
        last = new ServerStore(client, signal);
        await addObjects(last, client, objects);
        return use(last);
      },
    };
  });
}
