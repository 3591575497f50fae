import { setTimeout as delay } from 'node:timers/promises';
import { messageOf } from '../../src/api/errors.js';
import { connectionFromToken } from '../../src/kube/connection.js';
import { startOperator } from '../../src/operator/operator.js';
import { DEFAULT_OPTIONS, type OperatorOptions } from '../../src/operator/options.js';
import { systemClock, type Clock } from '../../src/runtime/clock.js';
import { createLogger } from '../../src/runtime/logger.js';
import { sharedAbortController } from '../../src/runtime/signals.js';
import type { Hub } from '../../src/sandbox/hub.js';
import { formatKubeconfig } from '../../src/sandbox/kubeconfig.js';
import { startOperatorProcess } from '../../src/sandbox/operator-process.js';
import type { HubProxy } from '../support/proxy.js';

export const SPEED = 10;
const RESTART_DELAY_MS = 100;

/** Holds, graces and back-offs pass ten times as fast. The time of day stays true, as the hub shares it. */
const fastClock: Clock = {
  now: systemClock.now,
  monotonic: () => systemClock.monotonic() * SPEED,
  after: (delayMs, callback) => systemClock.after(delayMs / SPEED, callback),
};

export interface OperatorSite {
  readonly hub: Hub;
  readonly proxy: HubProxy;
  readonly databaseUrl?: string;
  /** The built command on the real clock, in place of an operator in this process. */
  readonly asProcess: boolean;
  /** All shards start and stop together. */
  readonly shards: number;
  /** These two are for an operator in this process. */
  readonly clock?: Clock;
  readonly options?: Partial<OperatorOptions>;
}

type Kill = () => Promise<unknown>;

/** Keeps an operator going as a kubelet would: a start that fails is tried again. */
export class SupervisedOperator {
  readonly logs: string[] = [];
  readonly #site: OperatorSite;
  #life: { readonly abort: AbortController; readonly started: Promise<Kill | undefined>[] } | undefined;

  constructor(site: OperatorSite) {
    this.#site = site;
  }

  get isAlive(): boolean {
    return this.#life !== undefined;
  }

  /** Does not wait for it to be ready, which faults may put off. */
  start(): void {
    const abort = sharedAbortController();
    this.#life ??= {
      abort,
      started: Array.from({ length: this.#site.shards }, (_, shard) => this.#keepTrying(shard, abort.signal)),
    };
  }

  /** Resolves once every shard is ready. A fault may put that off for as long as it lasts. */
  async ready(): Promise<void> {
    await Promise.all(this.#life?.started ?? []);
  }

  /** The hub hears nothing more of it, not even the rest of a request. */
  async stop(): Promise<void> {
    const life = this.#life;
    if (!life) return;
    this.#life = undefined;
    const reconnect = this.#site.proxy.sever();
    life.abort.abort();
    await Promise.all(life.started.map(async (started) => (await started)?.()));
    reconnect();
  }

  async #keepTrying(shard: number, signal: AbortSignal): Promise<Kill | undefined> {
    while (!signal.aborted) {
      try {
        return await (this.#site.asProcess
          ? this.#startProcess(shard, signal)
          : this.#startHere(shard, signal));
      } catch (error) {
        this.logs.push(`Did not start: ${messageOf(error)}`);
        await delay(RESTART_DELAY_MS);
      }
    }
    return undefined;
  }

  async #startHere(shard: number, signal: AbortSignal): Promise<Kill> {
    const { hub, proxy, databaseUrl, shards, clock = fastClock, options } = this.#site;
    const destination = { write: (line: string) => void this.logs.push(line.trimEnd()) };
    const operator = await startOperator(
      {
        connection: connectionFromToken({ server: proxy.url, token: hub.token }),
        log: createLogger({ level: 'debug', encoder: 'json', destination }),
        clock,
        signal,
      },
      {
        ...DEFAULT_OPTIONS,
        sharding: { shards, shard },
        history: { secretNamespace: 'unused', databaseUrl },
        ...options,
      },
    );
    return () => operator.stop();
  }

  async #startProcess(shard: number, signal: AbortSignal): Promise<Kill> {
    const { hub, proxy, databaseUrl, shards } = this.#site;
    const kubeconfig = formatKubeconfig({
      server: proxy.url,
      ca: hub.ca,
      name: 'chaos',
      user: { token: hub.token },
    });
    const operator = await startOperatorProcess({
      kubeconfigPath: hub.folder.write('chaos.kubeconfig', kubeconfig),
      args: [
        ...(databaseUrl ? [`--database-url=${databaseUrl}`] : []),
        `--shards=${shards}`,
        `--shard=${shard}`,
      ],
      signal,
    });
    return async () => {
      await operator.stop('SIGKILL');
      this.logs.push(...operator.logs().split('\n'));
    };
  }
}
