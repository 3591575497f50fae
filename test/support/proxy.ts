import { once } from 'node:events';
import { createServer, type IncomingMessage, type ServerResponse } from 'node:http';
import { Agent, request as forward } from 'node:https';
import { buffer } from 'node:stream/consumers';
import { setTimeout as delay } from 'node:timers/promises';
import { createSecureContext } from 'node:tls';
import type { Resource } from '../../src/api/resources.js';
import { LOOPBACK } from '../../src/sandbox/loopback.js';

export type Verb = 'get' | 'list' | 'watch' | 'create' | 'update' | 'patch' | 'delete';

/** A request in the API server's terms. Parts that it lacks are empty. */
export interface ApiRequest {
  readonly verb: Verb;
  readonly plural: string;
  readonly namespace: string;
  /** Of a create too. */
  readonly name: string;
  readonly subresource: string;
  readonly url: string;
}

/** The parts that must be equal, or a test of the whole. */
export type Match = Partial<ApiRequest> | ((request: ApiRequest) => boolean);

/** Ends a fault. */
export type Lift = () => void;

interface Gate {
  readonly match: Match;
  /** Resolves when what arrives now may pass. */
  readonly passage: () => Promise<unknown>;
}

const WRITE_VERBS: Readonly<Record<string, Verb>> = {
  POST: 'create',
  PUT: 'update',
  PATCH: 'patch',
  DELETE: 'delete',
};

export const isWrite = ({ verb }: ApiRequest): boolean => Object.values(WRITE_VERBS).includes(verb);

function matches(match: Match, request: ApiRequest): boolean {
  if (typeof match === 'function') return match(request);
  const parts: Readonly<Record<string, string>> = { ...request };
  return Object.entries(match).every(([part, value]) => parts[part] === value);
}

function describeRequest({ method = 'GET', url = '/' }: IncomingMessage, body: Buffer): ApiRequest {
  const { pathname, searchParams } = new URL(url, `http://${LOOPBACK}`);
  const segments = pathname
    .split('/')
    .slice(pathname.startsWith('/apis/') ? 4 : 3)
    .map(decodeURIComponent);
  const namespace =
    segments[0] === 'namespaces' && segments.length > 2 ? (segments.splice(0, 2)[1] ?? '') : '';
  const [plural = '', pathName = '', subresource = ''] = segments;
  const verb = WRITE_VERBS[method] ?? (searchParams.has('watch') ? 'watch' : pathName ? 'get' : 'list');
  const name: string =
    pathName || (verb === 'create' ? (JSON.parse(body.toString()).metadata?.name ?? '') : '');
  return { verb, plural, namespace, name, subresource, url };
}

/**
 * Stands on loopback between a client and a hub, to count requests and to stage faults. It speaks plain HTTP
 * to the client and hands on its bearer token, so each identity stays what it is.
 */
export class HubProxy {
  /** In order of arrival, those that were made to fail included. */
  readonly requests: ApiRequest[] = [];
  readonly #upstream: string;
  readonly #agent: Agent;
  readonly #server = createServer({ maxHeaderSize: 64 * 1024 }, (request, response) => {
    this.#handle(request, response).catch(() => this.#cut(response));
  });
  readonly #failures = new Set<{
    readonly match: Match;
    readonly status: number;
    readonly message: string;
  }>();
  readonly #lostReplies = new Set<{ readonly match: Match }>();
  readonly #requestGates = new Set<Gate>();
  readonly #eventGates = new Set<Gate>();
  readonly #silenced = new WeakSet<ServerResponse>();
  readonly #watches = new Map<ServerResponse, ApiRequest>();

  private constructor({ server, ca }: { readonly server: string; readonly ca: string }) {
    this.#upstream = server;
    this.#agent = new Agent({ secureContext: createSecureContext({ ca }), keepAlive: true });
    this.#server.keepAliveTimeout = 0;
  }

  static async start(hub: { readonly server: string; readonly ca: string }): Promise<HubProxy> {
    const proxy = new HubProxy(hub);
    await once(proxy.#server.listen(0, LOOPBACK), 'listening');
    return proxy;
  }

  get url(): string {
    const address = this.#server.address();
    if (address === null || typeof address === 'string') throw new Error('The proxy is not listening.');
    return `http://${LOOPBACK}:${address.port}`;
  }

  seen(match: Match): ApiRequest[] {
    return this.requests.filter((request) => matches(match, request));
  }

  count(match: Match): number {
    return this.seen(match).length;
  }

  openWatches(match: Match = {}): ApiRequest[] {
    return [...this.#watches.values()].filter((request) => matches(match, request));
  }

  /** Answers with this status, and tells the hub nothing. */
  fail(match: Match, status = 500, message = 'staged failure'): Lift {
    return enlist(this.#failures, { match, status, message });
  }

  /** Lets the hub carry the request out, then cuts the connection in place of the answer. */
  loseReplies(match: Match): Lift {
    return enlist(this.#lostReplies, { match });
  }

  /** Cuts every connection, and each that brings a request until lifted, as if the client had died. */
  sever(): Lift {
    const cut = ({ socket }: IncomingMessage): void => void socket.destroy();
    this.#server.prependListener('request', cut).closeAllConnections();
    return () => void this.#server.off('request', cut);
  }

  /** Keeps requests from the hub until lifted. */
  holdRequests(match: Match): Lift {
    return hold(this.#requestGates, match);
  }

  /** Keeps back the events of open and future watches. Once lifted, they arrive in order. */
  holdWatches({ plural }: Resource): Lift {
    return hold(this.#eventGates, { plural });
  }

  /** Makes each event late, and keeps their order. */
  delayWatches({ plural }: Resource, delayMs: number): Lift {
    return enlist(this.#eventGates, { match: { plural }, passage: () => delay(delayMs) });
  }

  /** Cuts the connections, as a failing load balancer would. */
  dropWatches(match: Match = {}): void {
    for (const [response, request] of this.#watches) if (matches(match, request)) response.destroy();
  }

  /** The open watches deliver nothing more and never end, as when a partition swallows their connections. */
  silenceWatches(): void {
    for (const response of this.#watches.keys()) this.#silenced.add(response);
  }

  /** Until lifted, no request is answered and no event arrives, but every connection stays open. */
  freeze(): Lift {
    const lifts = [hold(this.#requestGates, {}), hold(this.#eventGates, {})];
    return () => lifts.forEach((lift) => lift());
  }

  async stop(): Promise<void> {
    const closed = once(this.#server.close(), 'close');
    this.#server.closeAllConnections();
    this.#agent.destroy();
    await closed;
  }

  #cut(response: ServerResponse): void {
    if (!this.#silenced.has(response)) response.destroy();
  }

  async #handle(incoming: IncomingMessage, response: ServerResponse): Promise<void> {
    const body = await buffer(incoming);
    const request = describeRequest(incoming, body);
    this.requests.push(request);
    await passageThrough(this.#requestGates, request);
    if (response.destroyed || incoming.socket.destroyed) return;

    const failure = [...this.#failures].find(({ match }) => matches(match, request));
    if (failure) {
      const status = { kind: 'Status', status: 'Failure', code: failure.status, message: failure.message };
      response.writeHead(failure.status, { 'content-type': 'application/json' }).end(JSON.stringify(status));
      return;
    }

    const headers = { ...incoming.headers, host: new URL(this.#upstream).host };
    const outgoing = forward(this.#upstream, {
      path: request.url,
      method: incoming.method,
      headers,
      agent: this.#agent,
    });
    outgoing.on('error', () => this.#cut(response));
    response.once('close', () => {
      this.#watches.delete(response);
      if (!response.writableEnded) outgoing.destroy();
    });
    const answer = await new Promise<IncomingMessage>((resolve, reject) =>
      outgoing.once('error', reject).end(body).once('response', resolve),
    );
    if ([...this.#lostReplies].some(({ match }) => matches(match, request))) {
      response.destroy();
      return;
    }
    response.writeHead(answer.statusCode ?? 502, answer.headers).flushHeaders();
    const isWatch = request.verb === 'watch';
    if (isWatch && !response.destroyed) this.#watches.set(response, request);

    // The hub ends the watch of a slow reader, so held events are read at once and wait here.
    let delivered: Promise<unknown> = Promise.resolve();
    for await (const chunk of answer) {
      if (this.#silenced.has(response)) continue;
      const passage = isWatch ? passageThrough(this.#eventGates, request) : undefined;
      delivered = Promise.all([delivered, passage]).then(() => response.write(chunk));
    }
    await delivered;
    if (!this.#silenced.has(response)) response.end();
  }
}

function enlist<T>(list: Set<T>, item: T): Lift {
  list.add(item);
  return () => void list.delete(item);
}

function hold(gates: Set<Gate>, match: Match): Lift {
  let open: () => void;
  const opened = new Promise<void>((resolve) => (open = resolve));
  const remove = enlist(gates, { match, passage: () => opened });
  return () => {
    remove();
    open();
  };
}

function passageThrough(gates: ReadonlySet<Gate>, request: ApiRequest): Promise<unknown> {
  return Promise.all(
    [...gates].filter(({ match }) => matches(match, request)).map(({ passage }) => passage()),
  );
}
