import { setMaxListeners } from 'node:events';
import { messageOf, UserError } from '../../api/errors.js';
import type { JsonObject } from '../../api/json.js';
import { keyOf, versionOf } from '../../api/object.js';
import { NAMESPACES, type Resource } from '../../api/resources.js';
import { OWNER_LABEL } from '../../api/sync-target-names.js';
import type { CallOptions, KubeClient } from '../../kube/client.js';
import { ApiError, ConnectionError } from '../../kube/errors.js';
import { systemClock } from '../../runtime/clock.js';
import { sharedTimeout, withChildAbort } from '../../runtime/signals.js';
import { parseOwned } from '../sync-target/cache.js';

const CLEAN_UP_MS = 5000;

/** For requests that must still be made after an interruption. */
export function cleanUpOptions(): CallOptions {
  return { signal: sharedTimeout(CLEAN_UP_MS) };
}

/** Aborts the work at the limit, and waits for it to clean up. `what` begins the sentence that says so. */
export function withinLimit<T>(
  what: string,
  limitMs: number,
  parent: AbortSignal,
  work: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return withChildAbort(parent, async (child) => {
    const late = new UserError(
      `${what} did not end within ${limitMs / 1000} seconds. It is safe to try again.`,
    );
    const timer = systemClock.after(limitMs, () => child.abort(late));
    setMaxListeners(0, child.signal);
    try {
      return await work(child.signal);
    } finally {
      timer.cancel();
    }
  });
}

/** Resolves to the error to throw, which also says so if the undoing failed. */
export async function afterUndoing(error: unknown, undo: () => Promise<void>): Promise<unknown> {
  try {
    await undo();
    return error;
  } catch (failure) {
    return new UserError(
      `${messageOf(error)} (The account that was made for this join may be left: ${messageOf(failure)})`,
      { cause: error },
    );
  }
}

/** Turns a server's refusal or silence into a message that says what was being done. */
export async function explained<T>(doing: string, work: Promise<T>): Promise<T> {
  try {
    return await work;
  } catch (error) {
    if (error instanceof ApiError || error instanceof ConnectionError)
      throw new UserError(`Cannot ${doing}: ${messageOf(error)}`);
    throw error;
  }
}

export async function ensureNamespace(client: KubeClient, name: string, options: CallOptions): Promise<void> {
  if (await client.get(NAMESPACES, { name }, options)) return;
  await client.create(NAMESPACES, { metadata: { name } }, options).catch(async (error: unknown) => {
    if (!(await client.get(NAMESPACES, { name }, options))) throw error;
  });
}

export interface Placed {
  readonly resource: Resource;
  readonly namespace?: string;
  readonly name: string;
}

/** The objects that belong to one cluster on one server. Any other of the same name is left alone. */
export class OwnedObjects {
  constructor(
    readonly client: KubeClient,
    readonly cluster: string,
    readonly options: CallOptions,
  ) {}

  /** Rejects if the name is taken by an object that is not this cluster's. */
  async find({ resource, namespace, name }: Placed): Promise<JsonObject | undefined> {
    const existing = await this.client.get(resource, { namespace, name }, this.options);
    if (!existing || parseOwned(existing).owner === this.cluster) return existing;
    throw new UserError(
      `The ${resource.kind} ${keyOf(versionOf(existing))} at ${this.client.endpoint.server} was not made for the cluster ${this.cluster}. Delete it, or choose another name.`,
    );
  }

  async put(placed: Placed, content: JsonObject = {}, extraMetadata: JsonObject = {}): Promise<JsonObject> {
    const { resource, namespace, name } = placed;
    const existing = await this.find(placed);
    const metadata = { ...extraMetadata, namespace, name, labels: { [OWNER_LABEL]: this.cluster } };
    if (!existing) return this.client.create(resource, { ...content, metadata }, this.options);
    const patch = { ...content, metadata: { ...metadata, uid: versionOf(existing).uid } };
    return this.client.patch(resource, { namespace, name }, patch, this.options);
  }

  async remove({ resource, namespace, name }: Placed): Promise<void> {
    const existing = await this.client.get(resource, { namespace, name }, this.options);
    if (existing && parseOwned(existing).owner === this.cluster)
      await this.client.delete(resource, { namespace, name, uid: versionOf(existing).uid }, this.options);
  }
}
