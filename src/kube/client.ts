import { setImmediate as nextTurn } from 'node:timers/promises';
import { decodeObject, encodeJson } from '../api/json-codec.js';
import { heapSizeOf } from '../api/json-size.js';
import { stringAt, type JsonObject } from '../api/json.js';
import { versionOf } from '../api/object.js';
import type { Resource } from '../api/resources.js';
import type { Connection, CredentialSource, Endpoint } from './connection.js';
import { AnswerTooLargeError, unlessNotFound } from './errors.js';
import { readListText, type ListText } from './list-text.js';
import { PageSize } from './page-size.js';
import {
  collectionPath,
  objectPath,
  selectionPath,
  type ObjectSelection,
  type ObjectTarget,
} from './paths.js';
import { Transport, type Request, type TransportOptions } from './transport.js';

/** For a list that is held whole, and whose size one tenant chooses. */
const MAX_NAMESPACE_LIST_BYTES = 192 * 2 ** 20;
const metadataOnly = (kind: string): string =>
  `application/json;as=${kind};g=meta.k8s.io;v=v1,application/json`;

export interface CallOptions {
  readonly signal?: AbortSignal;
}

interface WriteOptions extends CallOptions {
  /** An unknown field is refused, and not dropped. */
  readonly strict?: boolean;
  readonly dryRun?: boolean;
}

interface DeleteOptions extends CallOptions {
  /** Without it, some kinds, such as Job, leave their dependents behind. */
  readonly propagationPolicy?: 'Background';
}

export interface ListOptions extends ObjectSelection, CallOptions {
  readonly metadataOnly?: boolean;
  readonly pageSize?: number;
  /** For a list's own requests, such as to impersonate someone. */
  readonly headers?: Request['headers'];
}

interface WatchOptions extends ListOptions {
  readonly resourceVersion: string;
  readonly timeoutSeconds: number;
}

export interface Page {
  /** At least this many items are still to come. The server does not say for a list with a selector. */
  readonly remaining?: number;
  readonly items: readonly JsonObject[];
  readonly resourceVersion: string;
}

/** The Kubernetes verbs over raw JSON, so that no field is lost to a generated model. */
export class KubeClient {
  readonly endpoint: Endpoint;
  readonly #transport: Transport;
  readonly #options: TransportOptions;

  constructor(connection: Connection, options: TransportOptions = {}) {
    this.endpoint = connection.endpoint;
    this.#transport = new Transport(connection, options);
    this.#options = options;
  }

  /** False once a client that is tied to a Lease has stopped leading. */
  get mayWrite(): boolean {
    return this.#options.mayWrite?.() ?? true;
  }

  /** A client for the same server that shares no credential and no connection with this one. */
  withCredentials(credentials: CredentialSource): KubeClient {
    return new KubeClient({ endpoint: this.endpoint, credentials }, this.#options);
  }

  async request(request: Request): Promise<JsonObject> {
    return decodeObject(await this.#transport.text(request));
  }

  /** For the few paths that do not answer in JSON, such as `/readyz` and `/metrics`. */
  text(path: string, { signal }: CallOptions = {}): Promise<string> {
    return this.#transport.text({ method: 'GET', path, accept: '*/*', signal });
  }

  /** `undefined` where there is no such object. */
  async get(
    resource: Resource,
    target: ObjectTarget,
    options: Pick<ListOptions, 'signal' | 'metadataOnly'> = {},
  ): Promise<JsonObject | undefined> {
    const accept = options.metadataOnly ? metadataOnly('PartialObjectMetadata') : undefined;
    const path = objectPath(resource, target);
    return unlessNotFound(this.request({ method: 'GET', path, accept, signal: options.signal }));
  }

  /** One consistent snapshot, a page at a time. It rejects with 410 if the snapshot expires on the way. */
  async *pages(resource: Resource, options: ListOptions = {}): AsyncGenerator<Page> {
    const accept = options.metadataOnly ? metadataOnly('PartialObjectMetadataList') : undefined;
    const { headers, signal } = options;
    const size = new PageSize(options.pageSize);
    const ask = async (next?: string): Promise<ListText> => {
      const path = selectionPath(resource, options, { limit: String(size.limit), continue: next });
      try {
        const text = await this.#transport.text({ method: 'GET', path, accept, headers, signal });
        size.noteLength(text.length);
        return await readListText(text, resource.plural);
      } catch (error) {
        if (error instanceof AnswerTooLargeError && size.shrink()) return ask(next);
        throw error;
      }
    };
    for (let coming: Promise<ListText> | undefined = ask(); coming;) {
      const { resourceVersion, next, remaining, parts }: ListText = await coming;
      coming = next ? ask(next) : undefined;
      // A reader that stops early has no use for its failure.
      coming?.catch(() => undefined);
      // The server works on the next page while this one is read, once the request has left. That takes undici a
      // turn of its own, which is queued behind our first.
      if (coming !== undefined) await nextTurn().then(() => nextTurn());
      let isFirst = true;
      for (const items of parts) {
        if (!isFirst) await nextTurn();
        isFirst = false;
        yield { items, resourceVersion, remaining };
      }
    }
  }

  async list(resource: Resource, options: ListOptions = {}): Promise<JsonObject[]> {
    const items: JsonObject[] = [];
    let bytes = 0;
    for await (const page of this.pages(resource, options)) {
      for (const item of page.items) items.push(item);
      if (options.namespace && (bytes += heapSizeOf(page.items)) > MAX_NAMESPACE_LIST_BYTES)
        throw new AnswerTooLargeError(
          `the list of ${resource.plural} in ${options.namespace}`,
          MAX_NAMESPACE_LIST_BYTES,
        );
    }
    return items;
  }

  /** Resolves once the watch is open. Read it with `readEvents`. */
  async watch(resource: Resource, options: WatchOptions): Promise<AsyncIterable<Buffer>> {
    const path = selectionPath(resource, options, {
      watch: 'true',
      allowWatchBookmarks: 'true',
      resourceVersion: options.resourceVersion,
      timeoutSeconds: String(options.timeoutSeconds),
    });
    const accept = options.metadataOnly ? metadataOnly('PartialObjectMetadata') : undefined;
    return this.#transport.stream({ method: 'GET', path, accept, signal: options.signal });
  }

  async create(resource: Resource, object: JsonObject, options: WriteOptions = {}): Promise<JsonObject> {
    const path = collectionPath(resource, stringAt(object, 'metadata', 'namespace')) + queryOf(options);
    return this.request({ method: 'POST', path, body: bodyOf(resource, object), signal: options.signal });
  }

  /** Posts to a subresource, such as a service account's `token`. */
  async createAt(
    resource: Resource,
    target: ObjectTarget,
    body: JsonObject,
    { signal }: CallOptions = {},
  ): Promise<JsonObject> {
    return this.request({
      method: 'POST',
      path: objectPath(resource, target),
      body: encodeJson(body),
      signal,
    });
  }

  /** Replaces the whole object, if its `metadata.resourceVersion` is still the stored one. */
  async update(resource: Resource, object: JsonObject, options: WriteOptions = {}): Promise<JsonObject> {
    const path = objectPath(resource, versionOf(object)) + queryOf(options);
    return this.request({ method: 'PUT', path, body: bodyOf(resource, object), signal: options.signal });
  }

  /** A merge patch: `null` deletes a member, and a list is replaced whole. */
  async patch(
    resource: Resource,
    target: ObjectTarget,
    patch: JsonObject,
    { signal }: CallOptions = {},
  ): Promise<JsonObject> {
    const path = objectPath(resource, target);
    const contentType = 'application/merge-patch+json';
    return this.request({ method: 'PATCH', path, contentType, body: encodeJson(patch), signal });
  }

  /**
   * Deletes only the object with the target's `uid` and `resourceVersion`, where it has them.
   * Resolves to the object if a finalizer holds it, and else, also if it was gone already, to `undefined`.
   */
  async delete(
    resource: Resource,
    target: ObjectTarget & { readonly uid?: string; readonly resourceVersion?: string },
    { signal, propagationPolicy }: DeleteOptions = {},
  ): Promise<JsonObject | undefined> {
    const preconditions = { uid: target.uid, resourceVersion: target.resourceVersion };
    const body = encodeJson({ preconditions, propagationPolicy });
    const answer = await unlessNotFound(
      this.request({ method: 'DELETE', path: objectPath(resource, target), body, signal }),
    );
    return stringAt(answer, 'metadata', 'deletionTimestamp') ? answer : undefined;
  }

  /** Fails whatever is in flight, including what waits for a connection and so does not heed its signal yet. */
  disconnect(): Promise<void> {
    return this.#transport.disconnect();
  }

  close(): Promise<void> {
    return this.#transport.close();
  }
}

function queryOf({ strict, dryRun }: WriteOptions): string {
  const terms = [strict && 'fieldValidation=Strict', dryRun && 'dryRun=All'].filter(Boolean);
  return terms.length > 0 ? `?${terms.join('&')}` : '';
}

function bodyOf({ apiVersion, kind }: Resource, object: JsonObject): string {
  return encodeJson({ ...object, apiVersion, kind });
}
