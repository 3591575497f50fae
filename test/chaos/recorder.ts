import { createInterface } from 'node:readline';
import { Readable } from 'node:stream';
import { messageOf } from '../../src/api/errors.js';
import type { JsonObject } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import { POLICIES, POLICY_ROLLOUTS, SECRETS, type Resource } from '../../src/api/resources.js';
import { KEY_SECRET_NAME, LABELS } from '../../src/api/well-known.js';
import type { KubeClient } from '../../src/kube/client.js';
import { byName, type ObjectSelection } from '../../src/kube/paths.js';
import { waitFor } from '../../src/sandbox/wait-for.js';
import type { Model } from './model.js';
import type { Timeline } from './timeline.js';

const WATCH_SECONDS = 24 * 3600;

export interface Version {
  readonly object: JsonObject;
  readonly isDeleted: boolean;
  /** The step during which the watch brought it. It was stored no later. */
  readonly step: number;
  /** By `performance.now()`. */
  readonly at: number;
}

/** Each list is in the order in which the hub stored it. */
export interface Versions {
  readonly replicas: readonly Version[];
  readonly rollouts: readonly Version[];
  readonly keys: readonly Version[];
}

const numberOf = (object: JsonObject): number => Number(versionOf(object).resourceVersion);

/** Keeps every version of some objects, from a watch that no fault of the proxy reaches. */
class VersionLog {
  readonly versions: Version[] = [];
  /** By uid. */
  readonly #latest = new Map<string, Version>();
  #watch: { readonly abort: AbortController; readonly ended: Promise<void> } | undefined;
  #error: string | undefined;

  constructor(
    readonly client: KubeClient,
    readonly timeline: Timeline,
    readonly resource: Resource,
    readonly selection: ObjectSelection,
  ) {}

  /** What changed since `stop` counts as one version of each object. */
  async start(): Promise<void> {
    const { items, resourceVersion } = await this.#list();
    for (const { object } of this.#goneFrom(items, Infinity)) this.#add(object, true);
    for (const object of items.toSorted((left, right) => numberOf(left) - numberOf(right)))
      if (!this.#has(object)) this.#add(object, false);
    const abort = new AbortController();
    const options = {
      ...this.selection,
      resourceVersion,
      timeoutSeconds: WATCH_SECONDS,
      signal: abort.signal,
    };
    const ended = this.#read(await this.client.watch(this.resource, options))
      .then(() => 'the hub closed it', messageOf)
      .then((reason) => void (abort.signal.aborted || (this.#error = reason)));
    this.#watch = { abort, ended };
  }

  async stop(): Promise<void> {
    this.#watch?.abort.abort();
    await this.#watch?.ended;
  }

  /** Resolves to the versions so far, once they include all that the hub holds now. */
  async catchUp(): Promise<Version[]> {
    const { items, resourceVersion } = await this.#list();
    await waitFor(`the watch of ${this.resource.plural} to catch up`, () => {
      if (this.#error) throw new Error(`The test's watch of ${this.resource.plural} ended: ${this.#error}`);
      return (
        items.every((one) => this.#has(one)) && this.#goneFrom(items, Number(resourceVersion)).length === 0
      );
    });
    return [...this.versions];
  }

  async #list(): Promise<{ items: JsonObject[]; resourceVersion: string }> {
    const list = { items: [] as JsonObject[], resourceVersion: '' };
    for await (const { items, resourceVersion } of this.client.pages(this.resource, this.selection)) {
      list.items.push(...items);
      list.resourceVersion = resourceVersion;
    }
    return list;
  }

  async #read(chunks: AsyncIterable<Buffer>): Promise<void> {
    for await (const line of createInterface({ input: Readable.from(chunks) })) {
      const { type, object }: { type: string; object: JsonObject } = JSON.parse(line);
      if (type === 'ERROR') throw new Error(line);
      if (type !== 'BOOKMARK') this.#add(object, type === 'DELETED');
    }
  }

  #add(object: JsonObject, isDeleted: boolean): void {
    const version = { object, isDeleted, step: this.timeline.now, at: performance.now() };
    this.versions.push(version);
    this.#latest.set(versionOf(object).uid, version);
  }

  #has(object: JsonObject): boolean {
    const latest = this.#latest.get(versionOf(object).uid);
    return latest !== undefined && numberOf(latest.object) >= numberOf(object);
  }

  /** Those that are not known to be deleted, and that a list made at this resource version lacks. */
  #goneFrom(items: readonly JsonObject[], listedAt: number): Version[] {
    const listed = new Set(items.map((object) => versionOf(object).uid));
    return [...this.#latest].flatMap(([uid, version]) =>
      version.isDeleted || listed.has(uid) || numberOf(version.object) > listedAt ? [] : [version],
    );
  }
}

/** Keeps every version of one seed's replicas, rollouts and keys. */
export class Recorder {
  readonly #logs: Readonly<Record<keyof Versions, VersionLog>>;

  constructor(client: KubeClient, { namespace }: Model, timeline: Timeline) {
    this.#logs = {
      replicas: new VersionLog(client, timeline, POLICIES, { labelSelector: LABELS.rootPolicy }),
      rollouts: new VersionLog(client, timeline, POLICY_ROLLOUTS, { namespace }),
      keys: new VersionLog(client, timeline, SECRETS, { fieldSelector: byName(KEY_SECRET_NAME) }),
    };
  }

  async start(): Promise<void> {
    await Promise.all(Object.values(this.#logs).map((log) => log.start()));
  }

  async stop(): Promise<void> {
    await Promise.all(Object.values(this.#logs).map((log) => log.stop()));
  }

  /** The replicas come first, so that the key and the status behind each of their versions are included. */
  async catchUp(): Promise<Versions> {
    const replicas = await this.#logs.replicas.catchUp();
    const [rollouts, keys] = await Promise.all([this.#logs.rollouts.catchUp(), this.#logs.keys.catchUp()]);
    return { replicas, rollouts, keys };
  }
}
