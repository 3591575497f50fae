import type { JsonObject } from '../../../src/api/json.js';
import { CONFIG_MAPS, type Resource } from '../../../src/api/resources.js';
import { LABELS, MEMBER_NAMESPACE } from '../../../src/api/well-known.js';
import { hasStatus } from '../../../src/kube/errors.js';
import { collectionPath } from '../../../src/kube/paths.js';
import { waitFor } from '../../../src/sandbox/wait-for.js';
import type { Fleet } from './fleet.js';
import type { MemberName } from './model.js';

const WEBHOOKS: Resource = {
  apiVersion: 'admissionregistration.k8s.io/v1',
  kind: 'ValidatingWebhookConfiguration',
  plural: 'validatingwebhookconfigurations',
  namespaced: false,
};

export type Lift = () => unknown;

interface MemberFault {
  readonly name: string;
  readonly weight: number;
  readonly begin: (fleet: Fleet, member: MemberName) => Promise<Lift>;
}

/**
 * Its Service does not exist, so the API server answers 500 without dialling anything. It spares the admin, as
 * whom the seed and the controllers act, and the objects of other seeds.
 */
async function breakWebhook(
  fleet: Fleet,
  member: MemberName,
  covers: readonly ('objects' | 'inventory')[],
): Promise<Lift> {
  const [client, name] = [fleet.clientOf(member), fleet.clusterOf(member)];
  const scopes = {
    objects: { namespaces: [fleet.catalog.namespace, fleet.catalog.teamNamespace], labels: {} },
    inventory: { namespaces: [MEMBER_NAMESPACE], labels: { [LABELS.inventory]: name } },
  };
  const webhooks = covers.map((scope): JsonObject => ({
    name: `${scope}.broken.example.com`,
    clientConfig: { service: { namespace: 'default', name: 'absent' } },
    rules: [
      {
        apiGroups: ['*'],
        apiVersions: ['*'],
        resources: ['configmaps', 'widgets'],
        operations: ['CREATE', 'UPDATE', 'DELETE'],
      },
    ],
    namespaceSelector: {
      matchExpressions: [
        { key: 'kubernetes.io/metadata.name', operator: 'In', values: scopes[scope].namespaces },
      ],
    },
    objectSelector: { matchLabels: scopes[scope].labels },
    matchConditions: [{ name: 'not-the-admin', expression: "request.userInfo.username != 'admin'" }],
    failurePolicy: 'Fail',
    sideEffects: 'None',
    admissionReviewVersions: ['v1'],
  }));
  await client.create(WEBHOOKS, { metadata: { name }, webhooks });

  const { namespaces, labels } = scopes[covers[0]!];
  const probe = {
    method: 'POST' as const,
    path: `${collectionPath(CONFIG_MAPS, namespaces[0])}?dryRun=All`,
    headers: { 'impersonate-user': 'probe', 'impersonate-group': 'system:masters' },
    body: JSON.stringify({ metadata: { name: 'probe', labels } }),
  };
  await waitFor('the webhook to refuse', () =>
    client.request(probe).then(
      () => false,
      (error: unknown) => hasStatus(error, 500),
    ),
  );
  return () => client.delete(WEBHOOKS, { name });
}

/** At most one at a time. It lasts until no Compliant is false. */
export const MEMBER_FAULTS: readonly MemberFault[] = [
  {
    name: 'freeze a member',
    weight: 3,
    begin: (fleet, member) => Promise.resolve(fleet.servers[member].proxy.freeze()),
  },
  {
    name: 'break a webhook over the objects',
    weight: 2,
    begin: (fleet, member) => breakWebhook(fleet, member, ['objects']),
  },
  {
    name: 'break a webhook over the inventory',
    weight: 1,
    begin: (fleet, member) => breakWebhook(fleet, member, ['inventory']),
  },
  {
    name: 'break a webhook over both',
    weight: 1,
    begin: (fleet, member) => breakWebhook(fleet, member, ['objects', 'inventory']),
  },
];
