import { z } from 'zod';
import { valueAt, type JsonObject } from '../api/json.js';
import { parseWith, versionOf } from '../api/object.js';
import { clusterScoped } from '../api/resources.js';
import type { KubeClient } from '../kube/client.js';
import { byName } from '../kube/paths.js';
import type { InformerGroup } from '../runtime/cache/informer-group.js';
import { DEFAULT_TLS_POLICY, TLS_VERSIONS, type TlsPolicy } from '../runtime/http/tls-policy.js';

const API_SERVERS = clusterScoped('config.openshift.io/v1', 'APIServer', 'apiservers');
const NAME = 'cluster';

const profileSchema = z
  .object({
    type: z.string().optional(),
    custom: z
      .object({ minTLSVersion: z.string().default(''), ciphers: z.array(z.string()).default([]) })
      .nullish(),
  })
  .nullish();

const INTERMEDIATE_SUITES = ['ECDSA', 'RSA'].flatMap((key) =>
  ['AES128-GCM-SHA256', 'AES256-GCM-SHA384', 'CHACHA20-POLY1305'].map((cipher) => `ECDHE-${key}-${cipher}`),
);

/** OpenShift's profiles. One that is absent is `Intermediate`, and a custom one has OpenSSL's names already. */
function tlsPolicyOf(apiServer: JsonObject): TlsPolicy {
  const { type, custom } =
    parseWith(profileSchema, valueAt(apiServer, 'spec', 'tlsSecurityProfile'), 'the TLS profile') ?? {};
  if (type === 'Old') return { minVersion: 'TLSv1', suites: [] };
  if (type === 'Modern') return { minVersion: 'TLSv1.3', suites: [] };
  if (type !== 'Custom' || !custom) return { minVersion: 'TLSv1.2', suites: INTERMEDIATE_SUITES };
  return { minVersion: TLS_VERSIONS.get(custom.minTLSVersion) ?? 'TLSv1.2', suites: custom.ciphers };
}

interface TlsProfile {
  /** Valid once the informers have synced. */
  current(): TlsPolicy;
  subscribe(listener: () => void): () => void;
}

export function watchTlsProfile(client: KubeClient, informers: InformerGroup): TlsProfile {
  const { store } = informers.add({
    client,
    resource: API_SERVERS,
    fieldSelector: byName(NAME),
    optional: true,
    transform: (object) => ({ ...versionOf(object), policy: tlsPolicyOf(object) }),
  });
  return {
    current: () => store.get(NAME)?.policy ?? DEFAULT_TLS_POLICY,
    subscribe: (listener) => store.subscribe(listener),
  };
}
