import { once } from 'node:events';
import { createServer } from 'node:net';
import { clusterScoped, CRDS } from '../../../dist/api/resources.js';
import { waitFor } from '../../../dist/sandbox/wait-for.js';
import { binding, definition, MEMBER, musthave, namespace, object, policy, range } from '../objects.js';

const reports = (tenant) => tenant.reports('p');

/** A policy that wants this list in a custom object, which has the other. */
const comparing = (stated, live) => async (tenant) => {
  const group = `${tenant.name}.example.com`;
  const resource = { apiVersion: `${group}/v1`, kind: 'Table', plural: 'tables', namespaced: true };
  const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
  const versions = [{ name: 'v1', served: true, storage: true, schema }];
  const spec = { group, scope: 'Namespaced', names: { kind: 'Table', plural: 'tables' }, versions };
  await tenant.onMember(object(CRDS, `tables.${group}`, { spec }));
  await waitFor('the new kind', () =>
    tenant.member.list(resource, { namespace: tenant.name }).catch(() => false),
  );
  await tenant.onMember(object(resource, 'table', { spec: { rows: live() } }));
  const metadata = { namespace: tenant.name, name: 'table' };
  const wanted = { apiVersion: resource.apiVersion, kind: 'Table', metadata, spec: { rows: stated() } };
  await tenant.onHub(policy('p', [definition(tenant.name, musthave(wanted))]), binding(MEMBER, 'p'));
};

/** Policies that want these ConfigMaps in each of the tenant's new namespaces. */
const inNamespaces =
  (count, data, policies = ['p']) =>
  async (tenant) => {
    const maps = data.map((one, index) => ({
      apiVersion: 'v1',
      kind: 'ConfigMap',
      metadata: { name: `map-${index}` },
      data: one,
    }));
    const spec = { ...musthave(...maps), namespaceSelector: { include: [`${tenant.name}-*`] } };
    await tenant.onMember(range(count, (index) => namespace(`${tenant.name}-${index}`)));
    await tenant.onHub(
      policies.map((name) => policy(name, [definition(`${tenant.name}-${name}`, spec)])),
      binding(MEMBER, ...policies),
    );
  };

const scalars = () => range(40_000, (index) => `item-${index}`);
const maps = (more) => () => range(20_000, (index) => ({ key: `k${index}`, ...more }));
const named = (value) => () => range(20_000, (index) => ({ name: `n${index}`, value }));
const LARGE = { text: '{{ repeat 2000000 "x" }}' };

/** Evaluations on a member that take much work or memory. */
export const EVALUATIONS = [
  {
    name: 'musthave on a list of 40,000 scalars in another order',
    create: comparing(scalars, () => scalars().reverse()),
    read: reports,
    outcome: /^Compliant; .* found as specified/,
  },
  {
    name: 'musthave on 20,000 unnamed maps in another order',
    create: comparing(maps(), () => maps({ more: 1 })().reverse()),
    read: reports,
    outcome: /^Compliant; .* found as specified/,
  },
  {
    name: 'musthave on 20,000 named items that all differ',
    create: comparing(named('new'), () => named('old')().reverse()),
    read: reports,
    outcome: /^NonCompliant; .* found but not as specified/,
  },
  {
    name: 'musthave on a list whose items no index tells apart',
    create: comparing(
      () => range(20_000, () => ({ a: null })),
      () => range(40_000, (index) => (index < 20_000 ? {} : { a: null })),
    ),
    read: reports,
    outcome: /evaluation limit exceeded: more than 50000000 comparison steps/,
  },
  {
    name: 'one entry that renders 2 MB in each of 300 namespaces',
    create: inNamespaces(300, [LARGE]),
    read: reports,
    outcome: /evaluation limit exceeded: more than 96 MiB/,
  },
  {
    name: 'six policies that each render 2 MB in 60 namespaces',
    create: inNamespaces(60, [LARGE], ['p', 'q', 'r', 's', 't', 'u']),
    read: reports,
    outcome: /evaluation limit exceeded: more than 96 MiB/,
  },
  {
    name: '20 entries with templates over 200 namespaces',
    create: inNamespaces(
      200,
      range(20, () => ({ where: '{{ .ObjectNamespace }}' })),
    ),
    read: reports,
    outcome: /^NonCompliant; violation - configmaps \[map-0\] not found/,
  },
  {
    name: '12 policies whose writes hang in a webhook on the member',
    create: async (tenant) => {
      const silent = createServer((socket) => socket.on('error', () => undefined).unref()).unref();
      await once(silent.listen(0, '127.0.0.1'), 'listening');
      const webhook = {
        name: 'silent.example.com',
        clientConfig: { url: `https://127.0.0.1:${silent.address().port}` },
        rules: [{ apiGroups: [''], apiVersions: ['v1'], operations: ['CREATE'], resources: ['configmaps'] }],
        namespaceSelector: { matchLabels: { 'kubernetes.io/metadata.name': tenant.name } },
        timeoutSeconds: 5,
        sideEffects: 'None',
        admissionReviewVersions: ['v1'],
      };
      const configurations = clusterScoped(
        'admissionregistration.k8s.io/v1',
        'ValidatingWebhookConfiguration',
        'validatingwebhookconfigurations',
      );
      await tenant.onMember(object(configurations, tenant.name, { webhooks: [webhook] }));
      const names = range(12, (index) => `p${index}`);
      const wanting = (name) =>
        musthave({ apiVersion: 'v1', kind: 'ConfigMap', metadata: { namespace: tenant.name, name } });
      await tenant.onHub(
        names.map((name) =>
          policy(name, [definition(name, wanting(name))], { remediationAction: 'enforce' }),
        ),
        binding(MEMBER, ...names),
      );
    },
    read: (tenant) => tenant.reports('p3'),
    outcome: /failed calling webhook/,
  },
];
