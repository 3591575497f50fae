import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { lint } from '../../../../src/inspect/lint/lint.js';
import { certificatePolicy } from '../../../support/certificate-policy.js';
import { templates } from '../../../support/objects.js';

const GROUP = 'policy.open-cluster-management.io';
const inPolicy = (definition) => ({
  ...{ apiVersion: `${GROUP}/v1`, kind: 'Policy', metadata: { name: 'p', namespace: 'team' } },
  spec: { disabled: false, ...templates(definition) },
});
const findings = async (object) =>
  (await lint(['-'], { stdin: Readable.from([JSON.stringify(object)]) })).findings;

test.each([
  [{ namespaceSelector: { include: ['a'] }, minimumDuration: '300h', remediationAction: 'InformOnly' }, []],
  [{ minimumDuration: '{{hub .ManagedClusterName hub}}' }, []],
  [{ labelSelector: { '{{hub .ManagedClusterName hub}}': 'a' } }, []],
  [{ namespaceSelector: { matchLabels: { a: '<<hub ManagedClusterName hub>>' } } }, []],
  [{ minimumDuration: '30d', allowedSANPattern: '(' }, ['minimumDuration', 'allowedSANPattern']],
  [{ minimumDuraton: '{{hub .ManagedClusterName hub}}' }, ['minimumDuraton']],
  [{ disallowedSANPattern: '{{ fromClusterClaim "a" }}' }, ['disallowedSANPattern']],
])('a CertificatePolicy with %j has errors in %j', async (spec, fields) => {
  const found = await findings(inPolicy(certificatePolicy(spec, 'certs')));
  expect(found.map(({ severity, rule, field }) => [severity, rule, field?.split('.').at(-1)])).toEqual(
    fields.map((field) => ['error', 'schema', field]),
  );
});

test('a CertificatePolicy is checked by itself too', async () => {
  expect(await findings(certificatePolicy({ maximumDuration: '1y' }, 'certs'))).toMatchObject([
    { rule: 'schema', field: 'spec.maximumDuration' },
  ]);
});

test('an OperatorPolicy gets a warning that names its controller', async () => {
  const definition = {
    apiVersion: `${GROUP}/v1beta1`,
    kind: 'OperatorPolicy',
    metadata: { name: 'o' },
    spec: { complianceType: 'musthave', subscription: { name: 'o' } },
  };
  expect(await findings(inPolicy(definition))).toMatchObject([
    {
      severity: 'warning',
      rule: 'needs-controller',
      message: expect.stringContaining('config-policy-controller'),
    },
  ]);
});
