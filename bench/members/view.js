import { keyOf } from '../../dist/api/object.js';
import { hasStatus } from '../../dist/kube/errors.js';
import { readEvents } from '../../dist/kube/watch-stream.js';

const WATCH_SECONDS = 3600;

/** Follows a resource by a watch, and keeps one value for each object. */
export class View {
  /** How often a value has changed. */
  changes = 0;
  #values = new Map();
  #abort = new AbortController();
  #running;

  constructor(client, resource, { labelSelector, valueOf, onFailure }) {
    this.#running = this.#follow(client, resource, labelSelector, valueOf).catch((error) => {
      if (!this.#abort.signal.aborted) onFailure(error);
    });
  }

  get({ namespace = '', name }) {
    return this.#values.get(keyOf({ namespace, name }));
  }

  async stop() {
    this.#abort.abort();
    await this.#running;
  }

  /** A busy server ends a watch that falls behind, so each round begins with a list. */
  async #follow(client, resource, labelSelector, valueOf) {
    const { signal } = this.#abort;
    const take = ({ type, object }) => {
      if (type === 'BOOKMARK') return;
      const key = keyOf({ namespace: '', ...object.metadata });
      const value = type === 'DELETED' ? undefined : valueOf(object);
      if (value !== this.#values.get(key)) this.changes++;
      this.#values.set(key, value);
    };
    while (!signal.aborted) {
      const options = { labelSelector, timeoutSeconds: WATCH_SECONDS, signal };
      for await (const { items, resourceVersion } of client.pages(resource, { labelSelector, signal })) {
        for (const object of items) take({ type: 'ADDED', object });
        options.resourceVersion = resourceVersion;
      }
      await readEvents(await client.watch(resource, options), take).catch((error) => {
        if (!hasStatus(error, 410)) throw error;
      });
    }
  }
}
