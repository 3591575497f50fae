import { keyOf, versionOf, type ObjectVersion } from '../../api/object.js';
import { SECRETS } from '../../api/resources.js';
import { KEY_SECRET_NAME } from '../../api/well-known.js';
import { parseKeySecret, type KeySecret } from '../../encryption/key-secret.js';
import type { Informer } from '../../runtime/informer.js';
import { appliedUsesKey } from '../providers/pass-through.js';
import type { Member } from '../providers/provider.js';
import type { Inventory, TemplateRecord } from './inventory.js';
import { providerFor, type SyncerOptions } from './options.js';
import type { Replica } from './replica.js';

/** The copy is in the inventory as if it were a replica's only template. A replica's name has a dot. */
export const KEY_COPY = KEY_SECRET_NAME;

/**
 * The cluster's key on the member, for the controllers of kinds that are passed through. Any Secret of its name
 * is kept current, but only one that was made here is ever deleted.
 */
export class KeyCopy {
  readonly #options: SyncerOptions;
  readonly #inventory: Inventory;
  readonly #keys: Informer<KeySecret>;
  #lastTurn: Promise<unknown> = Promise.resolve();

  constructor(options: SyncerOptions, inventory: Inventory, keys: Informer<KeySecret>) {
    this.#options = options;
    this.#inventory = inventory;
    this.#keys = keys;
  }

  keepCurrent(member: Member, signal: AbortSignal): Promise<void> {
    return this.#inTurn(async () => {
      const metadata = { namespace: this.#options.cluster, name: KEY_SECRET_NAME };
      const object = await member.watched.get(SECRETS, metadata);
      const copy = object && parseKeySecret(object);
      const due = (): KeySecret | undefined => unlessCopied(this.#keys.store.get(keyOf(metadata)), copy);
      if (!due()) return;
      // A hub can be its own member, and then a cache that lags would undo a rotation.
      await this.#keys.refresh(metadata, signal);
      const original = due();
      if (!original) return;
      const data = { key: original.key, previousKey: original.previousKey || undefined };
      if (object) await member.update(SECRETS, { ...object, data });
      else await this.#record(versionOf(await member.create(SECRETS, { metadata, data })), signal);
    });
  }

  /** Resolves to false if `withdraw` does, which is called only once nothing needs the key. */
  withdrawIfUnused(
    replicas: () => Iterable<Replica>,
    withdraw: (records: readonly TemplateRecord[]) => Promise<boolean>,
    signal: AbortSignal,
  ): Promise<boolean> {
    return this.#inTurn(async () => {
      await this.#inventory.save(KEY_COPY, signal);
      return this.#isNeeded([...replicas()]) || withdraw(this.#inventory.of(KEY_COPY));
    });
  }

  /** An object that is on its way out counts until it has gone, since its record stays for as long. */
  #isNeeded(replicas: readonly Replica[]): boolean {
    return (
      this.#inventory.all().some(({ state }) => appliedUsesKey(state)) ||
      replicas
        .flatMap(({ templates }) => templates)
        .some(
          (template) =>
            template.fault === undefined && template.isEncrypted && !providerFor(this.#options, template),
        )
    );
  }

  #record({ namespace, name, uid }: ObjectVersion, signal: AbortSignal): Promise<void> {
    const { apiVersion, kind } = SECRETS;
    const record = this.#inventory.newRecord(KEY_COPY, KEY_COPY, '');
    this.#inventory.set({ ...record, owned: [{ apiVersion, kind, namespace, name, uid }] });
    return this.#inventory.save(KEY_COPY, signal);
  }

  /** Replicas are handled side by side, and a removal must not cross with a new use. */
  #inTurn<T>(work: () => Promise<T>): Promise<T> {
    const turn = this.#lastTurn.then(work, work);
    this.#lastTurn = turn;
    return turn;
  }
}

function unlessCopied(original: KeySecret | undefined, copy: KeySecret | undefined): KeySecret | undefined {
  if (!original?.key || original.uid === copy?.uid) return undefined;
  return original.key === copy?.key && original.previousKey === copy.previousKey ? undefined : original;
}
