import { keyOf, versionOf, type ObjectVersion } from '../../api/object.js';
import { SECRETS } from '../../api/resources.js';
import { KEY_SECRET_NAME } from '../../api/well-known.js';
import { parseKeySecret, type KeySecret } from '../../encryption/key-secret.js';
import { Mutex } from '../../runtime/mutex.js';
import { appliedUsesKey } from '../providers/pass-through.js';
import type { Member } from '../providers/provider.js';
import type { SyncerContext } from './context.js';
import { hubHasOnly } from './hub-check.js';
import { newRecord } from './inventory.js';
import { providerFor } from './options.js';
import { deleteOwned } from './pruning/delete-owned.js';
import type { Replica } from './replica.js';

/** The copy is in the inventory as if it were a replica's only template. A replica's name has a dot. */
export const KEY_COPY = KEY_SECRET_NAME;

/**
 * The cluster's key on the member, for the controllers of kinds that are passed through. Any Secret of its name
 * is kept current, but only one that was made here is ever deleted.
 */
export class KeyCopy {
  readonly #context: SyncerContext;
  /** Replicas are handled side by side, and a removal must not cross with a new use. */
  readonly #mutex = new Mutex();

  constructor(context: SyncerContext) {
    this.#context = context;
  }

  keepCurrent(member: Member, signal: AbortSignal): Promise<void> {
    const { options, keys } = this.#context;
    return this.#mutex.run(async () => {
      const metadata = { namespace: options.cluster, name: KEY_SECRET_NAME };
      const object = await member.watched.get(SECRETS, metadata);
      const copy = object && parseKeySecret(object);
      const due = (): KeySecret | undefined => unlessCopied(keys.store.get(keyOf(metadata)), copy);
      if (!due()) return;
      // A hub can be its own member, and then a cache that lags would undo a rotation.
      await keys.refresh(metadata, signal);
      const original = due();
      if (!original) return;
      const data = { key: original.key, previousKey: original.previousKey || undefined };
      if (object) await member.update(SECRETS, { ...object, data });
      else await this.#record(versionOf(await member.create(SECRETS, { metadata, data })), signal);
    });
  }

  /** Resolves to false if the copy is not needed and yet has to stay for now. */
  withdrawIfUnused(signal: AbortSignal): Promise<boolean> {
    const { options, cache, inventory, checkpoint } = this.#context;
    return this.#mutex.run(async () => {
      await inventory.save(KEY_COPY, signal);
      const record = inventory.get(KEY_COPY);
      const replicas = [...this.#context.replicas.store.values()];
      if (!record || this.#isNeeded(replicas)) return true;
      if (!(await hubHasOnly(options, replicas, signal)) || !(await checkpoint.verify(signal))) return false;
      // A copy from an earlier membership is left to the objects that the member has kept.
      for (const copy of record.membership === checkpoint.membership ? record.owned : [])
        if (!(await deleteOwned(copy, cache.track(KEY_COPY, signal)))) return false;
      inventory.delete(record);
      await inventory.save(KEY_COPY, signal);
      return true;
    });
  }

  /** An object in the cluster's namespace that waits to be pruned may use the key until it has gone. */
  #isNeeded(replicas: readonly Replica[]): boolean {
    const { options, inventory } = this.#context;
    return (
      inventory.all().some(({ state }) => appliedUsesKey(state)) ||
      inventory.released.all().some(({ object }) => object.namespace === options.cluster) ||
      replicas
        .flatMap(({ templates }) => templates)
        .some(
          (template) =>
            template.errorMessage === undefined && template.isEncrypted && !providerFor(options, template),
        )
    );
  }

  #record({ namespace, name, uid }: ObjectVersion, signal: AbortSignal): Promise<void> {
    const { inventory, checkpoint } = this.#context;
    const { apiVersion, kind } = SECRETS;
    const record = newRecord({ membership: checkpoint.membership }, KEY_COPY, KEY_COPY, '');
    inventory.set({ ...record, owned: [{ apiVersion, kind, namespace, name, uid }] });
    return inventory.save(KEY_COPY, signal);
  }
}

function unlessCopied(original: KeySecret | undefined, copy: KeySecret | undefined): KeySecret | undefined {
  if (!original?.key || original.uid === copy?.uid) return undefined;
  return original.key === copy?.key && original.previousKey === copy.previousKey ? undefined : original;
}
