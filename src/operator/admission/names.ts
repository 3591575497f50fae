import { clusterScoped, type Resource } from '../../api/resources.js';

export const WEBHOOK_CONFIGURATIONS: Resource = clusterScoped(
  'admissionregistration.k8s.io/v1',
  'ValidatingWebhookConfiguration',
  'validatingwebhookconfigurations',
);

export const CONFIGURATION_NAME = 'propagator-webhook-validating-configuration';
export const SERVICE_NAME = 'propagator-webhook-service';
/** Not the Secret that cert-manager fills, so that neither overwrites the other. */
export const SECRET_NAME = 'propagator-webhook-self-signed-cert';

/** The entries of the configuration, as the Go propagator names them. */
export const WEBHOOKS = {
  policy: {
    name: 'policy.open-cluster-management.io.webhook',
    path: '/validate-policy-open-cluster-management-io-v1-policy',
  },
  policySet: {
    name: 'policyset.open-cluster-management.io.webhook',
    path: '/validate-policy-open-cluster-management-io-v1beta1-policyset',
  },
} as const;

export function serviceHosts(namespace: string): string[] {
  const qualified = `${SERVICE_NAME}.${namespace}`;
  return [`${qualified}.svc`, `${qualified}.svc.cluster.local`, qualified, SERVICE_NAME];
}
