import { createSecureContext } from 'node:tls';
import pg from 'pg';
import { oncePer } from '../../api/memo.js';
import { systemAuthorities } from '../../kube/system-authorities.js';
import type { DatabaseSettings, Server } from './settings.js';

export interface ClientConfig extends pg.ClientConfig {
  readonly requireChannelBinding?: boolean;
}

/** `pg` can bind its login to the TLS channel, but cannot insist on that. */
export class Client extends pg.Client {
  constructor(config: ClientConfig = {}) {
    super(config);
    if (config.requireChannelBinding) insistOnChannelBinding(this.connection);
  }
}

/** These listeners come before those of `pg`, so the connection is cut before it sends a password or a query. */
function insistOnChannelBinding(connection: pg.Connection): void {
  let isBound = false;
  const refuse = (): void => {
    connection.emit('error', new Error('channel_binding is require, but the server did not offer it'));
    connection.stream.destroy();
  };
  connection
    .on('authenticationCleartextPassword', refuse)
    .on('authenticationMD5Password', refuse)
    .on('authenticationSASL', ({ mechanisms }: { mechanisms: readonly string[] }) => {
      if (!mechanisms.includes('SCRAM-SHA-256-PLUS')) refuse();
    })
    .on('authenticationSASLFinal', () => (isBound = true))
    .once('readyForQuery', () => {
      if (!isBound) refuse();
    });
}

/** As in libpq, `require` checks the certificate if there is a `ca`. */
const isVerified = ({ sslMode, ca }: DatabaseSettings): boolean =>
  sslMode.startsWith('verify') || (sslMode === 'require' && ca !== undefined);

/** Parsing the system's authorities is slow, so all connections share the result. */
const secureContextOf = oncePer((settings: DatabaseSettings) => {
  const { crl, cert, key, passphrase, minVersion, maxVersion } = settings;
  const ca = settings.ca ?? (isVerified(settings) ? systemAuthorities() : undefined);
  return createSecureContext({
    ca,
    crl,
    cert,
    key,
    passphrase,
    minVersion,
    maxVersion,
    allowPartialTrustChain: true,
  });
});

/** The configurations to try on one server, in order. */
export function clientConfigsOf(settings: DatabaseSettings, server: Server): ClientConfig[] {
  const { user, password, database, options, sslMode, channelBinding = 'disable' } = settings;
  const plain = {
    ...server,
    user,
    password,
    database,
    options,
    ssl: false,
    enableChannelBinding: channelBinding !== 'disable',
    requireChannelBinding: channelBinding === 'require',
    connectionTimeoutMillis: settings.connectTimeoutMs,
    application_name: settings.applicationName ?? 'policy-propagator',
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  };
  if (sslMode === 'disable') return [plain];
  const name = sslMode === 'verify-full' ? { host: server.host } : { checkServerIdentity: () => undefined };
  const ssl = { secureContext: secureContextOf(settings), rejectUnauthorized: isVerified(settings), ...name };
  const secure = { ...plain, ssl };
  if (sslMode === 'allow') return [plain, secure];
  return sslMode === 'prefer' ? [secure, plain] : [secure];
}
