import type { BindAddress } from '../runtime/http/server.js';
import type { CertificateFiles } from '../runtime/http/serving-certificate.js';

export interface DashboardOptions {
  readonly address: BindAddress;
  readonly tls?: CertificateFiles;
  /** Processes that share it accept each other's cookies. Without it, a sign-in ends with the process. */
  readonly sessionKeyFile?: string;
}
