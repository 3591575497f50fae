import { SECRETS } from '../../api/resources.js';
import { KEY_SECRET_NAME } from '../../api/well-known.js';
import { parseKeySecret, type KeySecret } from '../../encryption/key-secret.js';
import { byName } from '../../kube/paths.js';
import { Informer } from '../../runtime/cache/informer.js';
import { deferred } from '../../runtime/deferred.js';
import { sharedAbortController, unlessAborted } from '../../runtime/signals.js';
import type { SyncerOptions } from './options.js';
import type { Replica } from './replica.js';

/** A provider of another kind may come from a program, which is promised the keys. */
function mayUseKey(template: Replica['templates'][number]): boolean {
  return (
    template.errorMessage === undefined && (template.isEncrypted || template.kind !== 'ConfigurationPolicy')
  );
}

/** Follows the cluster's key from the first template that may use it. Until then it needs no connection. */
export class KeyWatch {
  readonly informer: Informer<KeySecret>;
  readonly #abort = sharedAbortController();
  readonly #listed = deferred();
  #running: Promise<void> | undefined;

  constructor({ runtime, hub, cluster }: SyncerOptions) {
    this.informer = new Informer(runtime, {
      client: hub,
      namespace: cluster,
      resource: SECRETS,
      fieldSelector: byName(KEY_SECRET_NAME),
      transform: parseKeySecret,
      onHealth: (failure) => {
        if (!failure) this.#listed.resolve();
      },
    });
  }

  startIfUsedBy({ templates }: Replica): void {
    if (templates.some(mayUseKey)) this.#running ??= this.informer.run(this.#abort.signal);
  }

  /** Resolves at once if no template has needed the key. */
  async whenSynced(signal: AbortSignal): Promise<void> {
    if (this.#running) await unlessAborted(this.#listed.promise, signal);
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    await this.#running;
  }
}
