import type { JsonObject } from '../../src/api/json.js';
import { CRDS, namespaced, POLICY_GROUP } from '../../src/api/resources.js';
import type { KubeClient } from '../../src/kube/client.js';
import { eventually } from './eventually.js';
import { definition } from './objects.js';

/** A policy kind that the syncer passes through to the member. */
export const CERTIFICATE_POLICIES = namespaced(
  `${POLICY_GROUP}/v1`,
  'CertificatePolicy',
  'certificatepolicies',
);
const { kind, plural } = CERTIFICATE_POLICIES;

export const certificatePolicy = (spec: JsonObject, name: string): JsonObject => ({
  ...definition(spec, name),
  kind,
});

/** Installs its CRD, with no controller. */
export async function serveCertificatePolicies(client: KubeClient): Promise<void> {
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  await client.create(CRDS, {
    metadata: { name: `${plural}.${POLICY_GROUP}` },
    spec: {
      group: POLICY_GROUP,
      scope: 'Namespaced',
      names: { kind, plural },
      versions: [{ name: 'v1', served: true, storage: true, schema, subresources: { status: {} } }],
    },
  });
  await eventually(() => client.list(CERTIFICATE_POLICIES));
}
