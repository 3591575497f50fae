import { hash } from 'node:crypto';
import { z } from 'zod';
import { messageOf } from '../../api/errors.js';
import { decodeObject, encodeJson } from '../../api/json-codec.js';
import { jsonEqual, stringAt, type JsonObject } from '../../api/json.js';
import { jsonObjectSchema, parseWith, versionOf } from '../../api/object.js';
import { CONFIG_MAPS, NAMESPACES } from '../../api/resources.js';
import { LABELS, MEMBER_NAMESPACE } from '../../api/well-known.js';
import { isConflict, unlessNotFound } from '../../kube/errors.js';
import type { SyncerOptions } from './options.js';

const DATA_KEY = 'record.json';

const recordSchema = z.object({
  format: z.literal(1),
  /** The uid of the cluster's namespace on the hub. */
  membership: z.string(),
  id: z.string(),
  replica: z.string(),
  revision: z.string(),
  generation: z.number(),
  /** The generation that the hub has had a verdict on. */
  reported: z.number(),
  owned: z
    .array(
      z.object({
        apiVersion: z.string(),
        kind: z.string(),
        namespace: z.string(),
        name: z.string(),
        uid: z.string().min(1),
        created: z.boolean().optional(),
        nameIsSensitive: z.boolean().optional(),
      }),
    )
    .readonly(),
  state: jsonObjectSchema.optional(),
});

/** What is known on the member of one template: whose it is, and what goes with it. */
export type TemplateRecord = Readonly<z.infer<typeof recordSchema>>;

/**
 * Kept on the member, a ConfigMap for each template, so that pruning survives a restart with no finalizer on
 * the hub. Losing a record only ever means that less is deleted.
 */
export class Inventory {
  readonly #options: SyncerOptions;
  readonly #records = new Map<string, TemplateRecord>();
  readonly #stored = new Map<string, TemplateRecord>();
  #membership = '';

  constructor(options: SyncerOptions) {
    this.#options = options;
  }

  get size(): number {
    return this.#records.size;
  }

  get membership(): string {
    return this.#membership;
  }

  async load(membership: string, signal: AbortSignal): Promise<void> {
    const { member, cluster, runtime } = this.#options;
    const selection = { namespace: MEMBER_NAMESPACE, labelSelector: `${LABELS.inventory}=${cluster}` };
    for (const object of await member.list(CONFIG_MAPS, { ...selection, signal })) {
      try {
        const record = parseWith(
          recordSchema,
          decodeObject(stringAt(object, 'data', DATA_KEY) ?? ''),
          'the record',
        );
        this.#records.set(record.id, record);
        this.#stored.set(record.id, record);
      } catch (error) {
        const context = { cluster, configMap: versionOf(object).name, error: messageOf(error) };
        runtime.log.error(context, 'Ignoring an inventory record; nothing in it will be pruned');
      }
    }
    this.continues(membership);
  }

  /**
   * Whether this is the membership that was known. A cluster that joins again, or whose hub is restored, starts
   * with no replicas. None of them was withdrawn, so the earlier records give up what they own.
   */
  continues(membership: string): boolean {
    const isKnown = membership === this.#membership;
    this.#membership = membership;
    for (const record of this.#records.values())
      if (record.membership !== membership) this.set({ ...record, membership, owned: [] });
    return isKnown;
  }

  get(id: string): TemplateRecord | undefined {
    return this.#records.get(id);
  }

  all(): TemplateRecord[] {
    return [...this.#records.values()];
  }

  of(replica: string): TemplateRecord[] {
    return this.all().filter((record) => record.replica === replica);
  }

  replicas(): Set<string> {
    return new Set(this.all().map(({ replica }) => replica));
  }

  /** Not in the inventory until `set`. */
  newRecord(id: string, replica: string, revision: string): TemplateRecord {
    const membership = this.#membership;
    return { format: 1, membership, id, replica, revision, generation: 1, reported: 0, owned: [] };
  }

  /** In memory, until `save`. */
  set(record: TemplateRecord): void {
    this.#records.set(record.id, record);
  }

  async save(replica: string, signal: AbortSignal): Promise<void> {
    for (const record of this.of(replica)) {
      if (jsonEqual(record, this.#stored.get(record.id))) continue;
      const metadata = { ...this.#nameOf(record), labels: { [LABELS.inventory]: this.#options.cluster } };
      await this.#put({ metadata, data: { [DATA_KEY]: encodeJson(record) } }, signal);
      this.#stored.set(record.id, record);
    }
  }

  async remove(record: TemplateRecord, signal: AbortSignal): Promise<void> {
    await this.#options.member.delete(CONFIG_MAPS, this.#nameOf(record), { signal });
    this.#records.delete(record.id);
    this.#stored.delete(record.id);
  }

  #nameOf({ replica, id }: TemplateRecord): { namespace: string; name: string } {
    const name = `${this.#options.cluster}.${replica}.${hash('sha256', id).slice(0, 12)}`;
    return { namespace: MEMBER_NAMESPACE, name };
  }

  async #put(configMap: JsonObject, signal: AbortSignal): Promise<void> {
    const { member } = this.#options;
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
