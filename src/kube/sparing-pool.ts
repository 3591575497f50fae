import { Client, Dispatcher, type Pool } from 'undici';

/** Long enough for the next burst of the same piece of work. */
const SPARE_IDLE_MS = 1000;

/** Of two that are equally busy, the one that needs no handshake comes first. */
const costOf = ({ stats }: Client): number => stats.size + (stats.connected ? 0 : 0.5);

/**
 * Keeps one connection alive, and sends each request on it if it is free. Others are opened for requests that
 * overlap, and closed soon after. A plain pool would keep them all, use two even for requests in a row, and take
 * tens of kilobytes for its queue and its closed clients, which adds up over a thousand members.
 */
export class SparingPool extends Dispatcher {
  readonly #origin: string;
  readonly #options: Client.Options;
  readonly #limit: number;
  /** The first is the one that is kept. */
  readonly #clients: Set<Client>;
  #isClosed = false;

  constructor(origin: string, { connections, ...options }: Pool.Options) {
    super();
    this.#origin = origin;
    this.#options = options;
    this.#limit = connections ?? Infinity;
    this.#clients = new Set([new Client(origin, options)]);
  }

  override dispatch(options: Dispatcher.DispatchOptions, handler: Dispatcher.DispatchHandler): boolean {
    const leastBusy = [...this.#clients].reduce((best, one) => (costOf(one) < costOf(best) ? one : best));
    const needsSpare = leastBusy.stats.size > 0 && this.#clients.size < this.#limit && !this.#isClosed;
    return (needsSpare ? this.#openSpare() : leastBusy).dispatch(options, handler);
  }

  override async close(onClosed?: () => void): Promise<void> {
    this.#isClosed = true;
    // A client rejects if it is destroyed meanwhile, which closes it too.
    await Promise.allSettled([...this.#clients].map((client) => client.close()));
    onClosed?.();
  }

  override async destroy(): Promise<void> {
    this.#isClosed = true;
    await Promise.all([...this.#clients].map((client) => client.destroy()));
  }

  #openSpare(): Client {
    const spare = new Client(this.#origin, { ...this.#options, keepAliveTimeout: SPARE_IDLE_MS });
    // With no connection and no request, a client holds nothing that needs closing.
    const dropIfIdle = (): void => {
      if (spare.stats.size === 0) this.#clients.delete(spare);
    };
    this.#clients.add(spare.on('disconnect', dropIfIdle).on('connectionError', dropIfIdle));
    return spare;
  }
}
