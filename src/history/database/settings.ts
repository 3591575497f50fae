import { readFileSync } from 'node:fs';
import type { ClientConfig } from 'pg';
import { parse as parseConnectionString } from 'pg-connection-string';
import { codeOf } from '../../api/errors.js';

const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;
const DEFAULT_CONNECT_SECONDS = 5;

export type SslMode = (typeof SSL_MODES)[number];

/** How to reach the database. It holds a password, so it is never logged. */
export type DatabaseSettings = Readonly<{
  host?: string;
  port?: number;
  user?: string;
  password?: string;
  database?: string;
  options?: string;
  sslMode: SslMode;
  ca?: string;
  cert?: string;
  key?: string;
  connectTimeoutMs: number;
}>;

/** Its message names the error, and never quotes a value. */
export class SettingsError extends Error {
  readonly code = 'ERR_DATABASE_SETTINGS';
}

function sslModeOf(text: string): SslMode {
  const mode = SSL_MODES.find((candidate) => candidate === text);
  if (!mode) throw new SettingsError(`sslmode must be one of ${SSL_MODES.join(', ')}`);
  return mode;
}

function portOf(text: string | null | undefined): number | undefined {
  if (!text) return undefined;
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535)
    throw new SettingsError('the port is not a port number');
  return Number(text);
}

function fileNamedBy(parameters: URLSearchParams, name: string): string | undefined {
  const path = parameters.get(name);
  try {
    return path ? readFileSync(path, 'utf8') : undefined;
  } catch (error) {
    throw new SettingsError(
      `the file that ${name} names cannot be read (${codeOf(error) ?? 'unknown cause'})`,
    );
  }
}

/** Without `sslmode`, a URL from a flag means `prefer`, as for `psql`. */
export function settingsFromUrl(url: string, defaultMode: SslMode = 'prefer'): DatabaseSettings {
  const [, address, query] = /^(postgres(?:ql)?:\/\/[^?]*)(?:\?(.*))?$/s.exec(url.trim()) ?? [];
  if (!address) throw new SettingsError('the URL does not start with postgres:// or postgresql://');
  const parameters = new URLSearchParams(query);
  let parsed;
  try {
    parsed = parseConnectionString(address);
  } catch {
    throw new SettingsError('the URL cannot be parsed; escape any special characters in its password');
  }
  const setting = (name: string, fallback?: string | null): string | undefined =>
    [parameters.get(name), fallback].find(Boolean) ?? undefined;
  const seconds = setting('connect_timeout') ?? String(DEFAULT_CONNECT_SECONDS);
  if (!/^\d{1,6}$/.test(seconds)) throw new SettingsError('connect_timeout is not a number of seconds');
  const searchPath = setting('search_path')?.replace(/[\\\s]/g, '\\$&');
  return {
    host: setting('host', parsed.host)?.replace(/^\[(.*)\]$/, '$1'),
    port: portOf(setting('port', parsed.port)),
    user: setting('user', parsed.user),
    password: setting('password', parsed.password),
    database: setting('dbname', parsed.database),
    options: [setting('options'), searchPath && `-c search_path=${searchPath}`].filter(Boolean).join(' '),
    sslMode: sslModeOf(setting('sslmode') ?? defaultMode),
    ca: fileNamedBy(parameters, 'sslrootcert'),
    cert: fileNamedBy(parameters, 'sslcert'),
    key: fileNamedBy(parameters, 'sslkey'),
    connectTimeoutMs: Number(seconds) * 1000,
  };
}

/** From the decoded data of the database Secret. */
export function settingsFromSecret(data: Readonly<Record<string, string | undefined>>): DatabaseSettings {
  const { connectionURL, user, password, host, dbname, port, sslmode = '', ca } = data;
  if (connectionURL?.trim()) {
    const settings = settingsFromUrl(connectionURL, 'require');
    return ca ? { ...settings, ca } : settings;
  }
  const missing = Object.entries({ user, password, host, dbname }).flatMap(([name, value]) =>
    value ? [] : [name],
  );
  if (missing.length > 0) throw new SettingsError(`it has no connectionURL, and lacks ${missing.join(', ')}`);
  return {
    host: host?.trim(),
    port: portOf(port?.trim()) ?? 5432,
    user,
    password,
    database: dbname,
    sslMode: sslModeOf(sslmode.trim() || 'verify-full'),
    ca: ca === '' ? undefined : ca,
    connectTimeoutMs: DEFAULT_CONNECT_SECONDS * 1000,
  };
}

/** The configurations to try, in order. As in libpq, `require` checks the certificate if there is a `ca`. */
export function clientConfigsOf(settings: DatabaseSettings): ClientConfig[] {
  const { sslMode, ca, cert, key, connectTimeoutMs, ...address } = settings;
  const plain = {
    ...address,
    ssl: false,
    connectionTimeoutMillis: connectTimeoutMs,
    application_name: 'policy-propagator',
    keepAlive: true,
    keepAliveInitialDelayMillis: 10_000,
  };
  const rejectUnauthorized = sslMode.startsWith('verify') || (sslMode === 'require' && ca !== undefined);
  const anyName =
    sslMode === 'verify-full' ? { host: address.host } : { checkServerIdentity: () => undefined };
  const secure = { ...plain, ssl: { ca, cert, key, rejectUnauthorized, ...anyName } };
  if (sslMode === 'disable') return [plain];
  if (sslMode === 'allow') return [plain, secure];
  return sslMode === 'prefer' ? [secure, plain] : [secure];
}
