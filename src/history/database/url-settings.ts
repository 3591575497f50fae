import { readFileSync } from 'node:fs';
import { parse as parseConnectionString } from 'pg-connection-string';
import { codeOf } from '../../api/errors.js';
import {
  CHANNEL_BINDINGS,
  DEFAULT_CONNECT_SECONDS,
  oneOf,
  serversOf,
  SESSION_TARGETS,
  SettingsError,
  SSL_MODES,
  type DatabaseSettings,
  type SslMode,
} from './settings.js';

const TLS_VERSIONS = ['TLSv1', 'TLSv1.1', 'TLSv1.2', 'TLSv1.3'] as const;
const UNPARSABLE = 'the URL cannot be parsed; escape any special characters in its password';

/** A parameter with such a name may say whom to trust or where to connect, even if it is misspelt. */
const BEARS_ON_SECURITY = /ssl|tls|gss|auth|channel|require|cert|scram|service|hostaddr|passfile/i;
/** These ask for no more than is done anyway. */
const HARMLESS =
  /^(gssencmode=(disable|prefer)|ssl(sni|compression)=[01]|sslnegotiation=postgres|sslcertmode=allow|gssdelegation=0|gsslib=.*|uselibpqcompat=.*)$/;
/** libpq's variables for these are `PG` and the name in capitals, with no underscores. */
const FROM_ENVIRONMENT = [
  'sslmode',
  'sslrootcert',
  'sslcert',
  'sslkey',
  'sslcrl',
  'sslcrldir',
  'sslcertmode',
  'ssl_min_protocol_version',
  'ssl_max_protocol_version',
  'channel_binding',
  'require_auth',
  'requirepeer',
  'gssencmode',
  'target_session_attrs',
];

/** Each parameter can be taken once, so those that nothing has taken are known at the end. */
class Parameters {
  readonly #left: Map<string, string>;

  constructor(query: string | undefined, env: NodeJS.ProcessEnv) {
    const given = [...new URLSearchParams(query)];
    // What follows a question mark in a password looks like a name, and must not be quoted as one.
    if (given.some(([name]) => !/^[\w.-]+$/.test(name))) throw new SettingsError(UNPARSABLE);
    const inherited = FROM_ENVIRONMENT.map((name): [string, string] => [
      name,
      env[`PG${name.replaceAll('_', '').toUpperCase()}`] ?? '',
    ]);
    this.#left = new Map([...inherited, ...given].filter(([, value]) => value !== ''));
  }

  take(name: string): string | undefined {
    const value = this.#left.get(name);
    this.#left.delete(name);
    return value;
  }

  takeOneOf<T extends string>(name: string, choices: readonly T[]): T | undefined {
    const value = this.take(name);
    return value === undefined ? undefined : oneOf(name, choices, value);
  }

  /** Gives the names of those that are left, unless it is unsafe to go on without one of them. */
  ignoreRest(): string[] {
    const names = [...this.#left].filter((pair) => !HARMLESS.test(pair.join('='))).map(([name]) => name);
    const refused = names.filter((name) => BEARS_ON_SECURITY.test(name));
    if (refused.length > 0)
      throw new SettingsError(`${refused.join(', ')} is not supported, and cannot safely be ignored`);
    return names;
  }
}

function fileOf(name: string, path: string | undefined): string | undefined {
  try {
    return path && readFileSync(path, 'utf8');
  } catch (error) {
    throw new SettingsError(
      `the file that ${name} names cannot be read (${codeOf(error) ?? 'unknown cause'})`,
    );
  }
}

/** The library takes one host, so it is given the address once for each. */
function parseAddress(address: string): ReturnType<typeof parseConnectionString>[] {
  const [, start = '', hosts = '', path = ''] = /^([a-z]+:\/\/(?:[^/]*@)?)([^/]*)(.*)$/s.exec(address) ?? [];
  try {
    return hosts.split(',').map((host) => parseConnectionString(start + host + path));
  } catch {
    throw new SettingsError(UNPARSABLE);
  }
}

function tlsOf(
  parameters: Parameters,
  defaultMode: SslMode,
): Pick<DatabaseSettings, 'sslMode'> & Partial<DatabaseSettings> {
  const rootCert = parameters.take('sslrootcert');
  const trustsSystem = rootCert === 'system';
  const isRequired = [
    parameters.takeOneOf('ssl', ['true', '1', 'false', '0']),
    parameters.take('requiressl'),
  ].some((value) => value === 'true' || value === '1');
  const sslMode =
    parameters.takeOneOf('sslmode', SSL_MODES) ??
    (trustsSystem ? 'verify-full' : isRequired ? 'require' : defaultMode);
  // A public authority signs for anyone, so only the name in the certificate tells this server from another.
  if (trustsSystem && sslMode !== 'verify-full')
    throw new SettingsError('sslrootcert=system needs sslmode=verify-full');
  return {
    sslMode,
    ca: trustsSystem ? undefined : fileOf('sslrootcert', rootCert),
    crl: fileOf('sslcrl', parameters.take('sslcrl')),
    cert: fileOf('sslcert', parameters.take('sslcert')),
    key: fileOf('sslkey', parameters.take('sslkey')),
    passphrase: parameters.take('sslpassword'),
    minVersion: parameters.takeOneOf('ssl_min_protocol_version', TLS_VERSIONS),
    maxVersion: parameters.takeOneOf('ssl_max_protocol_version', TLS_VERSIONS),
    channelBinding: parameters.takeOneOf('channel_binding', CHANNEL_BINDINGS),
  };
}

/** As for `psql`, variables such as `PGSSLMODE` fill in what the URL leaves out, and `sslmode` defaults to `prefer`. */
export function settingsFromUrl(
  url: string,
  env: NodeJS.ProcessEnv = process.env,
  defaultMode: SslMode = 'prefer',
): DatabaseSettings {
  const [, address, query] = /^(postgres(?:ql)?:\/\/[^?]*)(?:\?(.*))?$/s.exec(url.trim()) ?? [];
  if (!address) throw new SettingsError('the URL does not start with postgres:// or postgresql://');
  const parsed = parseAddress(address);
  const parameters = new Parameters(query, env);
  const setting = (name: string, fallback?: string | null): string | undefined =>
    [parameters.take(name), fallback].find(Boolean) ?? undefined;
  const listOf = (name: 'host' | 'port'): string => setting(name) ?? parsed.map((part) => part[name]).join();
  const seconds = setting('connect_timeout') ?? String(DEFAULT_CONNECT_SECONDS);
  if (!/^\d{1,6}$/.test(seconds)) throw new SettingsError('connect_timeout is not a number of seconds');
  const searchPath = setting('search_path')?.replace(/[\\\s]/g, '\\$&');
  const settings = {
    servers: serversOf(listOf('host'), listOf('port')),
    target: parameters.takeOneOf('target_session_attrs', SESSION_TARGETS),
    user: setting('user', parsed[0]?.user),
    password: setting('password', parsed[0]?.password),
    database: setting('dbname', parsed[0]?.database),
    options: [setting('options'), searchPath && `-c search_path=${searchPath}`].filter(Boolean).join(' '),
    applicationName: setting('application_name'),
    ...tlsOf(parameters, defaultMode),
    connectTimeoutMs: Number(seconds) * 1000,
  };
  return { ...settings, ignored: parameters.ignoreRest() };
}
