import type { JsonObject } from '../../src/api/json.js';
import { POLICIES } from '../../src/api/resources.js';
import { formatTime } from '../../src/api/time.js';
import type { Scene } from './scene.js';

let lastNanos = 0n;

/** Writes one replica's status as a cluster's agent does: newest first, and ten reports of each template. */
export class Agent {
  readonly #histories = new Map<string, JsonObject[]>();

  constructor(
    readonly scene: Scene,
    readonly root: string,
    readonly cluster: string = scene.a,
  ) {}

  /** Resolves to the report's time in nanoseconds. */
  async report(message: string, { template = 'settings', nanos = nextNanos() } = {}): Promise<bigint> {
    const entry = {
      eventName: `${this.scene.replicaName(this.root)}.${nanos.toString(16)}`,
      lastTimestamp: formatTime(Number(nanos / 1_000_000n)),
      message,
    };
    await this.write(template, [entry, ...(this.#histories.get(template) ?? [])].slice(0, 10));
    return nanos;
  }

  async write(template: string, history: JsonObject[]): Promise<void> {
    this.#histories.set(template, history);
    const details = [...this.#histories].map(([name, entries]) => ({
      templateMeta: { name },
      history: entries,
    }));
    await this.scene.replica(this.root, this.cluster);
    await this.scene.patchStatus(POLICIES, this.scene.replicaName(this.root), { details }, this.cluster);
  }
}

export function nextNanos(): bigint {
  const now = BigInt(Date.now()) * 1_000_000n;
  return (lastNanos = now > lastNanos + 100_000n ? now : lastNanos + 100_000n);
}
