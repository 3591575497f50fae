import { hash } from 'node:crypto';
import { encodeJson } from '../../api/json-codec.js';
import { jsonEqual, stringAt, type JsonObject } from '../../api/json.js';
import { versionOf } from '../../api/object.js';
import { CONFIG_MAPS, NAMESPACES } from '../../api/resources.js';
import { LABELS, MEMBER_NAMESPACE } from '../../api/well-known.js';
import { isConflict, unlessNotFound } from '../../kube/errors.js';
import { MultiMap } from '../../runtime/multi-map.js';
import type { SyncerOptions } from './options.js';

const DATA_KEY = 'record.json';
/** A ConfigMap holds 1 MiB. */
export const MAX_RECORD_BYTES = 2 ** 20 - 1024;

export function sizeOf(part: JsonObject): number {
  return Buffer.byteLength(encodeJson(part)) + 1;
}

type Location = Pick<SyncerOptions, 'member' | 'cluster'>;

/** The text of each record that the member holds for this cluster, by the name of its ConfigMap. */
export async function listRecords(
  { member, cluster }: Location,
  signal: AbortSignal,
): Promise<Map<string, string>> {
  const labelSelector = `${LABELS.inventory}=${cluster}`;
  const objects = await member.list(CONFIG_MAPS, { namespace: MEMBER_NAMESPACE, labelSelector, signal });
  return new Map(objects.map((object) => [versionOf(object).name, stringAt(object, 'data', DATA_KEY) ?? '']));
}

/** Records in memory, each of which `save` keeps in a ConfigMap on the member. */
export class RecordStore<T extends JsonObject & { readonly replica: string }> {
  readonly #location: Location;
  readonly #records = new Map<string, T>();
  readonly #stored = new Map<string, T>();
  /** Of both the records and those that have yet to be deleted from the member. */
  readonly #namesByReplica = new MultiMap<string>();
  readonly #shorten: (record: T) => T;

  /** `shorten` gives what is stored of a record that no ConfigMap can hold. */
  constructor(location: Location, shorten = (record: T): T => record) {
    this.#location = location;
    this.#shorten = shorten;
  }

  /** Also counts the records that have yet to be deleted from the member. */
  get size(): number {
    return Math.max(this.#records.size, this.#stored.size);
  }

  nameOf(replica: string, id: string): string {
    return `${this.#location.cluster}.${replica}.${hash('sha256', id).slice(0, 12)}`;
  }

  /** Takes a record that was read from the member. */
  load(name: string, record: T): void {
    this.set(name, record);
    this.#stored.set(name, record);
  }

  get(name: string): T | undefined {
    return this.#records.get(name);
  }

  entries(): [string, T][] {
    return [...this.#records];
  }

  entriesOf(replica: string): [string, T][] {
    return [...this.#namesByReplica.get(replica)].flatMap((name): [string, T][] => {
      const record = this.#records.get(name);
      return record ? [[name, record]] : [];
    });
  }

  set(name: string, record: T): void {
    this.#records.set(name, record);
    this.#namesByReplica.add(record.replica, name);
  }

  delete(name: string): void {
    const record = this.#records.get(name);
    this.#records.delete(name);
    if (record && !this.#stored.has(name)) this.#namesByReplica.delete(record.replica, name);
  }

  /** Writes what has changed for one replica. Two calls for one replica must not overlap. */
  async save(replica: string, signal: AbortSignal): Promise<void> {
    for (const [name, record] of this.entriesOf(replica)) {
      if (jsonEqual(record, this.#stored.get(name))) continue;
      await this.#put(name, record, signal);
      this.#stored.set(name, record);
      this.#namesByReplica.add(replica, name);
    }
    for (const name of [...this.#namesByReplica.get(replica)]) {
      if (this.#records.has(name)) continue;
      await this.#location.member.delete(CONFIG_MAPS, { namespace: MEMBER_NAMESPACE, name }, { signal });
      this.#stored.delete(name);
      if (!this.#records.has(name)) this.#namesByReplica.delete(replica, name);
    }
  }

  async #put(name: string, record: T, signal: AbortSignal): Promise<void> {
    const { member, cluster } = this.#location;
    const text = encodeJson(record);
    const configMap = {
      metadata: { namespace: MEMBER_NAMESPACE, name, labels: { [LABELS.inventory]: cluster } },
      data: {
        [DATA_KEY]: Buffer.byteLength(text) > MAX_RECORD_BYTES ? encodeJson(this.#shorten(record)) : text,
      },
    };
    if (await unlessNotFound(member.update(CONFIG_MAPS, configMap, { signal }))) return;
    if (await unlessNotFound(member.create(CONFIG_MAPS, configMap, { signal }))) return;
    await member
      .create(NAMESPACES, { metadata: { name: MEMBER_NAMESPACE } }, { signal })
      .catch((error: unknown) => {
        if (!isConflict(error)) throw error;
      });
    await member.create(CONFIG_MAPS, configMap, { signal });
  }
}
