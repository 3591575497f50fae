import type { SecureContextOptions, SecureVersion } from 'node:tls';

export const TLS_VERSIONS: ReadonlyMap<string, SecureVersion> = new Map([
  ['VersionTLS10', 'TLSv1'],
  ['VersionTLS11', 'TLSv1.1'],
  ['VersionTLS12', 'TLSv1.2'],
  ['VersionTLS13', 'TLSv1.3'],
]);

/** As in Go, these are always on: only the suites of TLS 1.2 and earlier can be chosen. */
const TLS_13_SUITES: readonly string[] = [
  'TLS_AES_128_GCM_SHA256',
  'TLS_AES_256_GCM_SHA384',
  'TLS_CHACHA20_POLY1305_SHA256',
];
const IANA_SUITE =
  /^TLS_(?:(ECDHE_(?:RSA|ECDSA))|RSA)_WITH_(AES_128_(?:GCM_SHA256|CBC_SHA|CBC_SHA256)|AES_256_(?:GCM_SHA384|CBC_SHA)|CHACHA20_POLY1305(?:_SHA256)?)$/;

/** What a listener accepts. The suites have OpenSSL's names; none means its defaults. */
export interface TlsPolicy {
  readonly minVersion: SecureVersion;
  readonly suites: readonly string[];
}

export const DEFAULT_TLS_POLICY: TlsPolicy = { minVersion: 'TLSv1.2', suites: [] };

/** OpenSSL's name for an IANA one, or `undefined` for a suite that is unknown or broken. */
export function openSslSuite(ianaName: string): string | undefined {
  if (TLS_13_SUITES.includes(ianaName)) return ianaName;
  const [, exchange, cipher] = IANA_SUITE.exec(ianaName) ?? [];
  if (!cipher || (!exchange && cipher.startsWith('CHACHA'))) return undefined;
  const name = cipher.replace(/^AES_/, 'AES').replace('_CBC', '').replace('POLY1305_SHA256', 'POLY1305');
  return (exchange ? `${exchange}_${name}` : name).replaceAll('_', '-');
}

export function secureContextOptionsOf({ minVersion, suites }: TlsPolicy): SecureContextOptions {
  const chosen = suites.filter((suite) => !TLS_13_SUITES.includes(suite));
  // OpenSSL 3 speaks the two old versions only at its lowest security level.
  const level = minVersion === 'TLSv1' || minVersion === 'TLSv1.1' ? ['@SECLEVEL=0'] : [];
  if (chosen.length === 0 && level.length === 0) return { minVersion };
  return {
    minVersion,
    ciphers: [...TLS_13_SUITES, ...(chosen.length > 0 ? chosen : ['HIGH', '!aNULL']), ...level].join(':'),
  };
}
