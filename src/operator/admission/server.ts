import type { KubeClient } from '../../kube/client.js';
import { startServer, type BindAddress, type Listener } from '../../runtime/http/server.js';
import type { ServingCertificate } from '../../runtime/http/serving-certificate.js';
import type { TlsPolicy } from '../../runtime/http/tls-policy.js';
import type { Runtime } from '../../runtime/runtime.js';
import type { TemplateOptions } from '../../templates/environment.js';
import { openCertificateSource } from './certificate-source.js';
import { admissionHandler } from './handler.js';
import { serviceHosts } from './names.js';

const CERTIFICATE_LIFETIME_MS = 365 * 24 * 60 * 60_000;
/** Longer than the API server keeps an idle connection, so that we never close one as it sends a review. */
const KEEP_ALIVE_MS = 120_000;

export interface WebhookOptions {
  readonly address: BindAddress;
  /** Where `tls.crt` and `tls.key` are mounted, if they are. */
  readonly certDir: string;
  /** That of the webhook Service, and of the Secret for a self-made certificate. */
  readonly namespace: string;
  /** More names for a self-made certificate, for a hub that calls by URL. */
  readonly extraHosts?: readonly string[];
  readonly certificateLifetimeMs?: number;
}

export interface AdmissionSetting {
  readonly runtime: Runtime;
  readonly client: KubeClient;
  readonly templates: TemplateOptions;
  readonly tlsPolicy: TlsPolicy;
  /** Cancels the start, and ends the upkeep of the certificate. Only `close` ends the serving. */
  readonly signal: AbortSignal;
}

/** Resolves once the validating webhooks are being served. */
export async function startAdmission(setting: AdmissionSetting, options: WebhookOptions): Promise<Listener> {
  const { runtime, client, templates, tlsPolicy, signal } = setting;
  const { address, certDir, namespace, extraHosts = [] } = options;
  const wanted = {
    hosts: [...new Set([...serviceHosts(namespace), ...extraHosts])],
    lifetimeMs: options.certificateLifetimeMs ?? CERTIFICATE_LIFETIME_MS,
  };
  const source = await openCertificateSource({ runtime, client, namespace, wanted }, certDir, signal);
  const certificate: ServingCertificate = {
    initial: source.initial,
    follow: (use, closing) => source.follow(use, AbortSignal.any([signal, closing])),
  };
  return startServer({
    purpose: 'the webhooks',
    address,
    log: runtime.log,
    tls: { certificate, policy: tlsPolicy },
    onRequest: admissionHandler(templates, runtime.log),
    configure: (server) => (server.keepAliveTimeout = KEEP_ALIVE_MS),
  });
}
