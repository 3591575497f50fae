import { Client, Dispatcher, Pool } from 'undici';

/** Long enough for the next burst of the same piece of work. */
const SPARE_IDLE_MS = 1000;

/**
 * Keeps one connection alive, and sends each request on it if it is free. Others are opened for requests that
 * overlap, and closed soon after. A plain pool would keep them all, and use two even for requests in a row.
 */
export class SparingPool extends Dispatcher {
  readonly #kept: Client;
  readonly #spares: Pool;

  constructor(origin: string, { connections, ...options }: Pool.Options) {
    super();
    this.#kept = new Client(origin, options);
    this.#spares = new Pool(origin, {
      ...options,
      connections: connections && Math.max(connections - 1, 1),
      keepAliveTimeout: SPARE_IDLE_MS,
    });
  }

  override dispatch(options: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): boolean {
    return (this.#kept.stats.size === 0 ? this.#kept : this.#spares).dispatch(options, handler);
  }

  override async close(onClosed?: () => void): Promise<void> {
    // Either one rejects if it is destroyed meanwhile, which closes it too.
    await Promise.allSettled([this.#kept.close(), this.#spares.close()]);
    onClosed?.();
  }

  override async destroy(): Promise<void> {
    await Promise.all([this.#kept.destroy(), this.#spares.destroy()]);
  }
}
