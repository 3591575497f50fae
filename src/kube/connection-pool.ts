import { createSecureContext, type SecureContext } from 'node:tls';
import { buildConnector, Pool, ProxyAgent, type Dispatcher } from 'undici';
import type { Credentials, Endpoint } from './connection.js';
import { proxyFor } from './proxy.js';
import { SparingPool } from './sparing-pool.js';
import { systemAuthorities } from './system-authorities.js';

interface PoolLimits {
  /** It bounds the requests in flight; `null` is no bound. */
  readonly connections: number | null;
  readonly maxResponseSize?: number;
  /** As in `Connection`. It has no effect through a proxy. */
  readonly isSparing?: boolean;
}

const trustsSystem = ({ server, ca, skipTlsVerify }: Endpoint): boolean =>
  server.startsWith('https:') && !skipTlsVerify && !ca;

/** As in Go, any certificate of the bundle is trusted, even an intermediate one whose root is not there. */
function secureContextOf(endpoint: Endpoint, { cert, key }: Partial<Credentials> = {}): SecureContext {
  const ca = trustsSystem(endpoint) ? systemAuthorities() : endpoint.ca;
  return createSecureContext({ ca, cert, key, allowPartialTrustChain: true });
}

/** Parsing the system's authorities takes time and megabytes, so all clients that can share the result do. */
let systemContext: SecureContext | undefined;

/** Without a client certificate a context holds no identity, so the pools for one endpoint share it. */
const endpointContexts = new WeakMap<Endpoint, SecureContext>();

function sharedContextOf(endpoint: Endpoint, credentials: Credentials): SecureContext {
  if (credentials.cert) return secureContextOf(endpoint, credentials);
  if (trustsSystem(endpoint)) return (systemContext ??= secureContextOf(endpoint));
  const context = endpointContexts.get(endpoint) ?? secureContextOf(endpoint);
  endpointContexts.set(endpoint, context);
  return context;
}

export function proxyOf({ server, proxyUrl }: Endpoint): string | undefined {
  return [proxyUrl].find(Boolean) ?? proxyFor(new URL(server), process.env);
}

/** A pool of kept-alive connections. */
export function createDispatcher(
  endpoint: Endpoint,
  credentials: Credentials,
  { isSparing, ...limits }: PoolLimits,
): Dispatcher {
  const server = new URL(endpoint.server);
  const tls = {
    secureContext: sharedContextOf(endpoint, credentials),
    servername: endpoint.serverName,
    rejectUnauthorized: !endpoint.skipTlsVerify,
  };
  const pool = { ...limits, keepAliveTimeout: 50_000 };
  const uri = proxyOf(endpoint);
  // One connector lets the spare connections resume the TLS session of the kept one.
  if (!uri && isSparing) return new SparingPool(server.origin, { ...pool, connect: buildConnector(tls) });
  if (!uri) return new Pool(server.origin, { ...pool, connect: tls });
  const proxyTls = uri.startsWith('https:')
    ? { secureContext: sharedContextOf({ server: uri }, { headers: {} }) }
    : undefined;
  return new ProxyAgent({ ...pool, uri, requestTls: tls, proxyTls });
}
