import {
  DEFAULT_CONNECT_SECONDS,
  oneOf,
  serversOf,
  SettingsError,
  SSL_MODES,
  type DatabaseSettings,
} from './settings.js';
import { settingsFromUrl } from './url-settings.js';

/** From the decoded data of the database Secret. */
export function settingsFromSecret(data: Readonly<Record<string, string | undefined>>): DatabaseSettings {
  const { connectionURL, user, password, host = '', dbname, port = '', sslmode = '', ca } = data;
  if (connectionURL?.trim()) {
    const settings = settingsFromUrl(connectionURL, {}, 'require');
    return ca ? { ...settings, ca } : settings;
  }
  const missing = Object.entries({ user, password, host, dbname }).flatMap(([name, value]) =>
    value ? [] : [name],
  );
  if (missing.length > 0) throw new SettingsError(`it has no connectionURL, and lacks ${missing.join(', ')}`);
  return {
    servers: serversOf(host, port.trim() || '5432'),
    user,
    password,
    database: dbname,
    sslMode: oneOf('sslmode', SSL_MODES, sslmode.trim() || 'verify-full'),
    ca: ca === '' ? undefined : ca,
    connectTimeoutMs: DEFAULT_CONNECT_SECONDS * 1000,
  };
}
