import type { Dispatcher } from 'undici';
import { codeOf, messageOf } from '../api/errors.js';
import { decodeObject } from '../api/json-codec.js';
import { createDispatcher, proxyOf } from './connection-pool.js';
import type { Connection, Credentials } from './connection.js';
import { AnswerTooLargeError, ApiError, ConnectionError } from './errors.js';

/** For one answer, or one event of a watch. A server stores objects of 1.5 MiB by default. */
export const MAX_ANSWER_BYTES = 16 * 2 ** 20;
const MAX_REQUESTS_IN_FLIGHT = 64;
const MAX_RESENDS = 10;
const MAX_RESET_RETRIES = 2;
const MAX_RETRY_AFTER_MS = 60_000;
/** A little over the API server's own request timeout. */
const REQUEST_TIMEOUT_MS = 65_000;
const RESET_CODES = new Set(['ECONNRESET', 'EPIPE', 'UND_ERR_SOCKET']);

export type Method = 'GET' | 'POST' | 'PUT' | 'PATCH' | 'DELETE';

export interface Request {
  readonly method: Method;
  readonly path: string;
  readonly accept?: string;
  readonly contentType?: string;
  /** For this request only. They replace those of the client's credentials that have the same names. */
  readonly headers?: Readonly<Record<string, string>>;
  readonly body?: string;
  readonly signal?: AbortSignal;
}

export interface TransportOptions {
  /** Awaited before each request other than a watch. */
  readonly throttle?: (signal: AbortSignal | undefined) => Promise<void>;
  /** Asked at the last moment before each write, resends included. */
  readonly mayWrite?: () => boolean;
  /** Told of each answer. The status is 0 where none came. */
  readonly onResponse?: (method: Method, status: number) => void;
}

interface Pools {
  readonly credentials: Credentials;
  readonly requests: Dispatcher;
  /** Apart, because each watch holds a connection for minutes. */
  readonly streams: Dispatcher;
}

/** HTTP to one API server as one identity. It rejects with `ApiError` or `ConnectionError`. */
export class Transport {
  readonly #connection: Connection;
  readonly #options: TransportOptions;
  readonly #origin: string;
  /** For messages, so it has no password. */
  readonly #route: string;
  readonly #pathPrefix: string;
  readonly #retired = new Set<Dispatcher>();
  /** Each ends one wait for `Retry-After`. */
  readonly #waits = new Set<() => void>();
  #pools: Pools | undefined;
  #closed = false;

  constructor(connection: Connection, options: TransportOptions = {}) {
    const url = new URL(connection.endpoint.server);
    this.#connection = connection;
    this.#options = options;
    this.#origin = url.origin;
    const proxy = URL.parse(proxyOf(connection.endpoint) ?? '');
    this.#route = proxy ? `${url.origin} through the proxy ${proxy.host}` : url.origin;
    this.#pathPrefix = url.pathname.replace(/\/+$/, '');
  }

  async text(request: Request): Promise<string> {
    await this.#options.throttle?.(request.signal);
    for (let resets = 0; ; resets++) {
      try {
        return await (await this.#send(request, 'requests')).text();
      } catch (error) {
        // Only a read is repeated: a write may have landed before the connection broke.
        const repeatable = request.method === 'GET' && RESET_CODES.has(codeOf(error) ?? '');
        if (!repeatable || resets === MAX_RESET_RETRIES) throw this.#failure(request, error);
      }
    }
  }

  /** Resolves once the server has accepted the request. The body has no timeout: a quiet watch is healthy. */
  async stream(request: Request): Promise<AsyncIterable<Buffer>> {
    try {
      return this.#chunksOf(await this.#send(request, 'streams'));
    } catch (error) {
      throw this.#failure(request, error);
    }
  }

  /** Ends whatever is in flight. */
  async close(): Promise<void> {
    this.#closed = true;
    for (const end of this.#waits) end();
    await this.disconnect();
  }

  /** Fails whatever is in flight. Later requests make new connections. */
  async disconnect(): Promise<void> {
    const open = [...this.#retired, ...(this.#pools ? [this.#pools.requests, this.#pools.streams] : [])];
    this.#pools = undefined;
    await Promise.all(open.map((dispatcher) => dispatcher.destroy()));
  }

  async #send(request: Request, pool: 'requests' | 'streams'): Promise<Dispatcher.ResponseData['body']> {
    const { method, body, signal, accept = 'application/json', contentType = 'application/json' } = request;
    let refreshed = false;
    for (let resends = 0; ; resends++) {
      const credentials = await this.#connection.credentials.current();
      // Otherwise undici would wait for a connection first.
      signal?.throwIfAborted();
      if (method !== 'GET' && this.#options.mayWrite?.() === false)
        throw new Error('this process is not the leader');
      const response = await this.#poolsFor(credentials)[pool].request({
        origin: this.#origin,
        path: this.#pathPrefix + request.path,
        method,
        headers: {
          ...credentials.headers,
          ...(request.headers?.['impersonate-user'] === undefined && credentials.impersonation),
          ...request.headers,
          accept,
          'content-type': contentType,
          'user-agent': 'policy-propagator',
        },
        body,
        signal,
        // Otherwise undici closes the connection after each DELETE that has a body.
        reset: false,
        headersTimeout: REQUEST_TIMEOUT_MS,
        bodyTimeout: pool === 'streams' ? 0 : REQUEST_TIMEOUT_MS,
      });
      const status = response.statusCode;
      this.#options.onResponse?.(method, status);
      if (status < 300) return response.body;

      const error = errorOf(status, await startOf(response.body));
      const waitMs =
        status === 429 || status >= 500 ? retryAfterMs(response.headers['retry-after']) : undefined;
      if (waitMs !== undefined && resends < MAX_RESENDS) await this.#wait(waitMs, signal);
      else if (status === 401 && !refreshed && this.#connection.credentials.reject(credentials))
        refreshed = true;
      else throw error;
    }
  }

  /** Lets the reader tell a connection that broke from content that it cannot use. */
  async *#chunksOf(body: AsyncIterable<Buffer>): AsyncGenerator<Buffer> {
    try {
      yield* body;
    } catch (error) {
      throw new ConnectionError(`the stream from ${this.#origin} broke off: ${messageOf(error)}`, {
        cause: error,
      });
    }
  }

  async #wait(delayMs: number, signal: AbortSignal | undefined): Promise<void> {
    if (this.#closed) return;
    signal?.throwIfAborted();
    await new Promise<void>((resolve) => {
      const end = (): void => {
        clearTimeout(timeout);
        signal?.removeEventListener('abort', end);
        this.#waits.delete(end);
        resolve();
      };
      const timeout = setTimeout(end, delayMs);
      signal?.addEventListener('abort', end);
      this.#waits.add(end);
    });
    signal?.throwIfAborted();
  }

  /** A client certificate belongs to the connection, so a new one needs new pools. */
  #poolsFor(credentials: Credentials): Pools {
    if (this.#closed) throw new Error('the client is closed');
    const old = this.#pools;
    if (old && old.credentials.cert === credentials.cert) return old;
    for (const dispatcher of old ? [old.requests, old.streams] : []) {
      this.#retired.add(dispatcher);
      dispatcher.close(() => this.#retired.delete(dispatcher));
    }
    const { endpoint, isSparing } = this.#connection;
    return (this.#pools = {
      credentials,
      requests: createDispatcher(endpoint, credentials, {
        connections: MAX_REQUESTS_IN_FLIGHT,
        maxResponseSize: MAX_ANSWER_BYTES,
        isSparing,
      }),
      streams: createDispatcher(endpoint, credentials, { connections: null, isSparing }),
    });
  }

  #failure({ method, signal }: Request, error: unknown): unknown {
    if (error instanceof ApiError || signal?.aborted) return error;
    if (codeOf(error) === 'UND_ERR_RES_EXCEEDED_MAX_SIZE')
      return new AnswerTooLargeError('the answer', MAX_ANSWER_BYTES);
    this.#options.onResponse?.(method, 0);
    return new ConnectionError(`no answer from the API server at ${this.#route}: ${messageOf(error)}`, {
      cause: error,
    });
  }
}

/** The pool for watches sets no limit on an answer, and a refusal comes through it too. */
async function startOf(body: AsyncIterable<Buffer>): Promise<string> {
  const chunks: Buffer[] = [];
  let length = 0;
  for await (const chunk of body) {
    chunks.push(chunk);
    if ((length += chunk.length) > MAX_ANSWER_BYTES) break;
  }
  return Buffer.concat(chunks).toString();
}

function retryAfterMs(header: string | string[] | undefined): number | undefined {
  if (typeof header !== 'string' || !/^\d+$/.test(header)) return undefined;
  return Math.min(Number(header) * 1000, MAX_RETRY_AFTER_MS);
}

function errorOf(status: number, body: string): ApiError {
  try {
    return ApiError.fromStatus(decodeObject(body), status);
  } catch {
    return new ApiError(
      status,
      '',
      `the API server answered with status ${status}: ${body.trim().slice(0, 200)}`,
    );
  }
}
