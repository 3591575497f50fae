import { z } from 'zod';
import { requestText, withConnections, type LoopbackTls } from './loopback.js';

const Answer = z.object({ header: z.object({ revision: z.coerce.number() }) });
/** It is outside every API server's prefix. */
const SCRATCH_KEY = { key: btoa('/sandbox/revision') };
const WRITERS = 8;
const ALL_KEYS = { key: btoa('\0'), range_end: btoa('\0') };
/** etcd's default limit for one transaction. */
const MAX_OPERATIONS = 128;

const Range = z.object({
  kvs: z
    .array(z.object({ key: z.string(), value: z.string().optional(), mod_revision: z.string() }))
    .default([]),
});

/** Reads and changes etcd through its JSON gateway, so that no `etcdctl` is needed. */
export class EtcdGateway {
  readonly #url: string;
  readonly #tls: LoopbackTls;

  constructor(url: string, tls: LoopbackTls) {
    this.#url = url;
    this.#tls = tls;
  }

  revision(): Promise<number> {
    return this.#call('range', SCRATCH_KEY);
  }

  /** Each write makes one revision. */
  async advanceTo(revision: number): Promise<void> {
    let remaining = revision - (await this.revision());
    await withConnections({ tls: this.#tls }, async (request) => {
      const write = async (): Promise<void> => {
        while (remaining-- > 0) await request(`${this.#url}/v3/kv/put`, SCRATCH_KEY);
      };
      await Promise.all(Array.from({ length: WRITERS }, write));
    });
  }

  async compact(): Promise<void> {
    // The write makes a new revision, as compacting twice at the same one is an error.
    const revision = await this.#call('put', SCRATCH_KEY);
    await this.#call('compaction', { revision, physical: true });
  }

  /** Resolves to a function that puts every key back as it is now, by ordinary writes that watches report. */
  async saveKeys(): Promise<() => Promise<void>> {
    const saved = new Map((await this.#range(ALL_KEYS)).map((entry) => [entry.key, entry]));
    return async () => {
      const present = await this.#range({ ...ALL_KEYS, keys_only: true });
      const revisions = new Map(present.map(({ key, mod_revision: revision }) => [key, revision]));
      const operations = [
        ...present.filter(({ key }) => !saved.has(key)).map(({ key }) => ({ request_delete_range: { key } })),
        ...[...saved.values()]
          .filter(({ key, mod_revision: revision }) => revisions.get(key) !== revision)
          .map(({ key, value }) => ({ request_put: { key, value } })),
      ];
      while (operations.length > 0)
        await this.#call('txn', { success: operations.splice(0, MAX_OPERATIONS) });
    };
  }

  async #range(body: object): Promise<z.infer<typeof Range>['kvs']> {
    return Range.parse(JSON.parse(await requestText(`${this.#url}/v3/kv/range`, { tls: this.#tls, body })))
      .kvs;
  }

  /** Resolves to the revision after the call. */
  async #call(method: string, body: object): Promise<number> {
    const text = await requestText(`${this.#url}/v3/kv/${method}`, { tls: this.#tls, body });
    return Answer.parse(JSON.parse(text)).header.revision;
  }
}
