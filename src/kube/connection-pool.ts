import { createSecureContext } from 'node:tls';
import { EnvHttpProxyAgent, Pool, ProxyAgent, type Dispatcher } from 'undici';
import type { Credentials, Endpoint } from './connection.js';

const LOOPBACK = /^(localhost|127\.\d+\.\d+\.\d+|\[::1\])$/;

interface PoolLimits {
  /** It bounds the requests in flight; `null` is no bound. */
  readonly connections: number | null;
  readonly maxResponseSize?: number;
}

/** A pool of kept-alive connections. */
export function createDispatcher(
  endpoint: Endpoint,
  { cert, key }: Credentials,
  limits: PoolLimits,
): Dispatcher {
  const { origin, hostname } = new URL(endpoint.server);
  const tls = {
    secureContext: createSecureContext({ ca: endpoint.ca, cert, key }),
    servername: endpoint.serverName,
    rejectUnauthorized: !endpoint.skipTlsVerify,
  };
  const pool = { ...limits, keepAliveTimeout: 50_000 };
  if (endpoint.proxyUrl) return new ProxyAgent({ ...pool, uri: endpoint.proxyUrl, requestTls: tls });
  // As with kubectl, the proxy variables do not apply to loopback.
  if ((process.env.HTTPS_PROXY ?? process.env.https_proxy) && !LOOPBACK.test(hostname)) {
    return new EnvHttpProxyAgent({ ...pool, connect: tls, requestTls: tls });
  }
  return new Pool(origin, { ...pool, connect: tls });
}
