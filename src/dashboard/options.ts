import type { BindAddress } from '../runtime/http/server.js';
import type { CertificateFiles } from '../runtime/http/serving-certificate.js';

export const TOKEN_HEADERS = ['authorization', 'x-forwarded-access-token', 'none'] as const;

export interface DashboardOptions {
  readonly address: BindAddress;
  readonly tls?: CertificateFiles;
  /** Processes that share it accept each other's cookies. Without it, a sign-in ends with the process. */
  readonly sessionKeyFile?: string;
  /** Where a proxy puts the viewer's token, which goes before any cookie. By default, `authorization`. */
  readonly tokenHeader?: (typeof TOKEN_HEADERS)[number];
  /** The address that ends that proxy's session, in ASCII. Without it, such viewers have no button to sign out. */
  readonly signOutUrl?: string;
}
