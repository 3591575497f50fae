/** How to reach an API server. It says nothing of who is calling. */
export interface Endpoint {
  /** May have a path prefix. */
  readonly server: string;
  readonly ca?: string;
  readonly serverName?: string;
  readonly skipTlsVerify?: boolean;
  readonly proxyUrl?: string;
}

export interface Credentials {
  readonly headers: Readonly<Record<string, string>>;
  /** The `Impersonate-` headers, of which some can repeat. A request that names a user of its own gets none of them. */
  readonly impersonation?: Readonly<Record<string, string | string[]>>;
  readonly cert?: string;
  readonly key?: string;
}

export interface CredentialSource {
  /** Called for every request, so it caches. */
  current(): Credentials | Promise<Credentials>;
  /** The server answered 401 to these. Returns whether asking again may give better ones. */
  reject(credentials: Credentials): boolean;
}

export interface Connection {
  readonly endpoint: Endpoint;
  readonly credentials: CredentialSource;
  /** For one of many clients that are mostly idle: only one connection is kept alive between requests. */
  readonly isSparing?: boolean;
}

/** A bearer token and nothing else: no client certificate goes with it. */
export function bearerCredentials(token: () => string): CredentialSource {
  return {
    current: () => ({ headers: { authorization: `Bearer ${token()}` } }),
    reject: () => false,
  };
}

export function connectionFromToken({
  token,
  ...endpoint
}: Endpoint & { readonly token: string }): Connection {
  return { endpoint, credentials: bearerCredentials(() => token) };
}
