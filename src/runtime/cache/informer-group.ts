import { setImmediate as nextTurn } from 'node:timers/promises';
import type { ObjectVersion } from '../../api/object.js';
import type { Resource } from '../../api/resources.js';
import { deferred } from '../deferred.js';
import type { EventRecorder } from '../event-recorder.js';
import type { Runtime } from '../runtime.js';
import { sharedAbortController, whenAborted, withChildAbort } from '../signals.js';
import { Tasks } from '../tasks.js';
import { Informer, type InformerOptions } from './informer.js';
import type { RestoreDetector } from './restore-detector.js';
import type { VersionSource } from './restore-evidence.js';

export interface SyncFailure {
  readonly resource: Resource;
  readonly error: Error;
}

/** For the caches of a whole hub. */
interface HubGuards {
  readonly restores?: RestoreDetector;
  /** For a warning on each object that is set aside. */
  readonly events?: EventRecorder;
  readonly maxNamespaceBytes?: number;
}

/** The informers that live as long as the process. Each runs from the moment that it is added. */
export class InformerGroup {
  readonly #runtime: Runtime;
  readonly #tasks: Tasks;
  readonly #abort = sharedAbortController();
  readonly #informers: { readonly footprint: number }[] = [];
  readonly #firstRounds: Promise<void>[] = [];
  readonly #fatal = deferred<SyncFailure>();
  readonly #isFatal: (error: Error) => boolean;
  readonly #guards: HubGuards;

  /** `isFatal` picks the failures that end the wait for a first list. All others are retried. */
  constructor(runtime: Runtime, isFatal: (error: Error) => boolean, guards: HubGuards = {}) {
    this.#guards = guards;
    this.#runtime = runtime;
    this.#tasks = new Tasks(runtime.log);
    this.#isFatal = isFatal;
  }

  get footprint(): number {
    return this.#informers.reduce((sum, { footprint }) => sum + footprint, 0);
  }

  add<T extends ObjectVersion, I extends string = never>(options: InformerOptions<T, I>): Informer<T, I> {
    const { restores, events, maxNamespaceBytes } = this.#guards;
    const firstRound = deferred();
    const informer: Informer<T, I> = new Informer(this.#runtime, {
      ...options,
      maxNamespaceBytes,
      onUnreadable: (regarding, cause) =>
        events?.record({
          resource: options.resource,
          regarding,
          controller: 'policy-propagator',
          type: 'Warning',
          reason: 'Unreadable',
          note: `This version is set aside until the object changes, and nothing is deleted on its account: ${cause}`,
        }),
      onHealth: (error) => {
        if (!error) firstRound.resolve();
        else if (this.#isFatal(error)) this.#fatal.resolve({ resource: options.resource, error });
      },
      onInterrupted: () => restores?.expire(),
      onGone: (object) => restores?.noteDeletion({ source, object }),
    });
    const source: VersionSource = {
      resource: options.resource,
      store: informer.store,
      record: (object) => informer.record(object, { afterGap: true }),
    };
    restores?.follow(source);
    this.#informers.push(informer);
    this.#firstRounds.push(firstRound.promise);
    this.#tasks.add(nextTurn().then(() => informer.run(this.#abort.signal)));
    return informer;
  }

  /** Resolves to nothing once every cache is whole, or to the failure that stands in the way. */
  async whenSynced(signal: AbortSignal): Promise<SyncFailure | undefined> {
    const failure = await withChildAbort(signal, (waiting) =>
      Promise.race([Promise.all(this.#firstRounds), whenAborted(waiting.signal), this.#fatal.promise]),
    );
    signal.throwIfAborted();
    return failure && 'error' in failure ? failure : undefined;
  }

  async stop(): Promise<void> {
    this.#abort.abort();
    await this.#tasks.settled();
  }
}
