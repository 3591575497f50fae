import type { SecureVersion } from 'node:tls';

export const SSL_MODES = ['disable', 'allow', 'prefer', 'require', 'verify-ca', 'verify-full'] as const;
export const CHANNEL_BINDINGS = ['disable', 'prefer', 'require'] as const;
export const SESSION_TARGETS = [
  'any',
  'read-write',
  'read-only',
  'primary',
  'standby',
  'prefer-standby',
] as const;
export const DEFAULT_CONNECT_SECONDS = 5;

export type SslMode = (typeof SSL_MODES)[number];
export type SessionTarget = (typeof SESSION_TARGETS)[number];
export type Server = Readonly<{ host?: string; port?: number }>;

/** How to reach the database. It holds a password, so it is never logged. */
export type DatabaseSettings = Readonly<{
  /** They are tried in this order. */
  servers: readonly Server[];
  target?: SessionTarget;
  user?: string;
  password?: string;
  database?: string;
  options?: string;
  applicationName?: string;
  sslMode: SslMode;
  /** Without it, the system's authorities count. */
  ca?: string;
  crl?: string;
  cert?: string;
  key?: string;
  passphrase?: string;
  minVersion?: SecureVersion;
  maxVersion?: SecureVersion;
  channelBinding?: (typeof CHANNEL_BINDINGS)[number];
  connectTimeoutMs: number;
  /** The names of the URL's parameters that have no effect. None of them bears on security. */
  ignored?: readonly string[];
}>;

/** Its message names the error, and never quotes a value. */
export class SettingsError extends Error {
  readonly code = 'ERR_DATABASE_SETTINGS';
}

export function oneOf<T extends string>(name: string, choices: readonly T[], text: string): T {
  const choice = choices.find((candidate) => candidate === text);
  if (!choice) throw new SettingsError(`${name} must be one of ${choices.join(', ')}`);
  return choice;
}

function portOf(text: string | undefined): number | undefined {
  if (!text) return undefined;
  if (!/^\d{1,5}$/.test(text) || Number(text) > 65_535)
    throw new SettingsError('the port is not a port number');
  return Number(text);
}

/** From libpq's lists with commas. One port stands for all hosts. */
export function serversOf(hostList: string, portList: string): Server[] {
  const itemsOf = (list: string): string[] => list.split(',').map((item) => item.trim());
  const [hosts, ports] = [itemsOf(hostList), itemsOf(portList)];
  if (ports.length !== 1 && ports.length !== hosts.length)
    throw new SettingsError('there must be one port, or one for each host');
  return hosts.map((host, index) => ({
    host: host.replace(/^\[(.*)\]$/, '$1') || undefined,
    port: portOf(ports[index] ?? ports[0]),
  }));
}
