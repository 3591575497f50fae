import { POLICIES } from '../../dist/api/resources.js';
import { readEvents } from '../../dist/kube/watch-stream.js';
import { ROOT_NAMESPACE } from './workload.js';

const SELECTION = { metadataOnly: true, fieldSelector: `metadata.namespace!=${ROOT_NAMESPACE}` };
const WATCH_SECONDS = 300;
const GONE = 410;

const keyOf = ({ namespace, name }) => `${namespace}/${name}`;

/** Follows the generation of every replica with one metadata-only watch. */
export class ReplicaWatch {
  #client;
  #waiter;
  #generations;
  #resourceVersion;
  #stopping = new AbortController();
  #following;

  static async start(client, waiter) {
    const watch = new ReplicaWatch(client, waiter);
    await watch.#list();
    watch.#following = watch.#follow().catch((error) => waiter.fail(error));
    return watch;
  }

  constructor(client, waiter) {
    this.#client = client;
    this.#waiter = waiter;
  }

  /** Runs `act`, then waits until each replica has been created or has had its spec changed. */
  async written(replicas, act) {
    const before = replicas.map((replica) => ({
      key: keyOf(replica),
      generation: this.#generations.get(keyOf(replica)) ?? 0,
    }));
    await act();
    await this.#waiter.untilEach(before, ({ key, generation }) => this.#generations.get(key) > generation);
  }

  /** Runs `act`, then waits until each replica is gone. */
  async deleted(replicas, act) {
    await act();
    await this.#waiter.untilEach(replicas, (replica) => !this.#generations.has(keyOf(replica)));
  }

  /** Waits until at least this many replicas exist. */
  reaches(size) {
    return this.#waiter.untilEach([size], () => this.#generations.size >= size);
  }

  stop() {
    this.#stopping.abort();
    return this.#following;
  }

  async #list() {
    const generations = new Map();
    for await (const page of this.#client.pages(POLICIES, { ...SELECTION, signal: this.#stopping.signal })) {
      for (const { metadata } of page.items) generations.set(keyOf(metadata), metadata.generation);
      this.#resourceVersion = page.resourceVersion;
    }
    this.#generations = generations;
  }

  async #follow() {
    const { signal } = this.#stopping;
    while (!signal.aborted) {
      try {
        const position = { resourceVersion: this.#resourceVersion, timeoutSeconds: WATCH_SECONDS };
        const stream = await this.#client.watch(POLICIES, { ...SELECTION, ...position, signal });
        await readEvents(stream, (event) => this.#apply(event));
      } catch (error) {
        if (error.status !== GONE) throw error;
        await this.#list();
      }
    }
  }

  #apply({ type, object: { metadata } }) {
    this.#resourceVersion = metadata.resourceVersion;
    if (type === 'DELETED') this.#generations.delete(keyOf(metadata));
    else if (type !== 'BOOKMARK') this.#generations.set(keyOf(metadata), metadata.generation);
  }
}
