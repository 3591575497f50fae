import { z } from 'zod';
import { requestText, withConnections, type LoopbackTls } from './loopback.js';

const Answer = z.object({ header: z.object({ revision: z.coerce.number() }) });
/** It is outside every API server's prefix. */
const SCRATCH_KEY = { key: btoa('/sandbox/revision') };
const WRITERS = 8;

/** Reads and moves etcd's revision through its JSON gateway, so that no `etcdctl` is needed. */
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

  /** Resolves to the revision after the call. */
  async #call(method: string, body: object): Promise<number> {
    const text = await requestText(`${this.#url}/v3/kv/${method}`, { tls: this.#tls, body });
    return Answer.parse(JSON.parse(text)).header.revision;
  }
}
