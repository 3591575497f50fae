import { expect, test, vi } from 'vitest';
import { namespaced, POLICIES, POLICY_GROUP } from '../../../../src/api/resources.js';
import { ANNOTATIONS } from '../../../../src/api/well-known.js';
import { ApiError } from '../../../../src/kube/errors.js';
import { passThrough } from '../../../../src/standalone/providers/pass-through.js';
import { templateError } from '../../../../src/standalone/providers/reports.js';
import { findOnMember } from '../../../../src/standalone/syncer/dependencies.js';
import { Inventory } from '../../../../src/standalone/syncer/inventory.js';
import { passTemplate } from '../../../../src/standalone/syncer/template-pass.js';
import { TemplateStates } from '../../../../src/standalone/syncer/template-states.js';
import { templatesOf } from '../../../../src/standalone/syncer/templates.js';
import { markSilent } from '../../../../src/standalone/syncer/unavailable-cluster.js';

const { signal } = new AbortController();
const resource = namespaced(`${POLICY_GROUP}/v1`, 'CertificatePolicy', 'certificatepolicies');
const { apiVersion, kind } = resource;
const definition = { apiVersion, kind, metadata: { name: 'certs' } };
const replicaOf = (objectDefinition) => ({
  name: 'ns.p',
  lookedUp: [],
  templates: templatesOf({ 'policy-templates': [{ objectDefinition }] }),
});

test.each([
  ['error', templateError('Mapping not found'), undefined],
  ['error', { compliance: 'NonCompliant', message: 'cannot decrypt' }, true],
  ['known', { compliance: 'NonCompliant', message: 'violation' }, undefined],
])('a dependency is %s after the report %j', (expected, report, inconclusive) => {
  const replica = replicaOf(definition);
  const templateStates = new TemplateStates();
  templateStates.of('ns.p', 'certs').settle(replica.templates[0], 'evaluated', [report], inconclusive);
  for (const dependency of [
    { ...POLICIES, name: 'ns.p' },
    { apiVersion, kind, name: 'certs' },
  ])
    expect(templateStates.find(dependency, [replica])?.kind).toBe(expected);
});

test('a read that the member forbids gives a verdict', async () => {
  const forbidden = Object.assign(Object.create(ApiError.prototype), { status: 403, message: 'forbidden' });
  const member = { resourceOf: async () => resource, watched: { get: () => Promise.reject(forbidden) } };
  const { reports } = await passThrough({ definition, member, cluster: 'c', replica: 'ns.p' });
  expect(reports).toEqual([templateError('Failed to get the object in the policy template: forbidden')]);
  expect(await findOnMember({ apiVersion, kind, name: 'certs' }, 'c', member)).toEqual({ kind: 'error' });
});

test('silence withdraws a Compliant that was kept for a template with no report', async () => {
  const status = { compliant: 'Compliant', details: [{ templateMeta: { name: 'renamed' } }] };
  const client = {
    list: async () => [{ metadata: { name: 'ns.p' }, status }],
    patch: vi.fn(async () => ({})),
  };
  await markSilent(client, 'c', 0, signal);
  expect(client.patch.mock.calls[0]?.[2].status.compliant).toBe('Pending');
});

test.each([
  ['keeps an object that was passed through', [], 1],
  ["gives up a provider's objects", [{ handles: () => true }], 0],
])('after a hub template error the inventory %s', async (_, providers, count) => {
  const annotations = { [ANNOTATIONS.templateError]: 'no such key' };
  const replica = replicaOf({ ...definition, metadata: { name: 'certs', annotations } });
  const [template] = replica.templates;
  const inventory = new Inventory({});
  inventory.set({ id: template.id, replica: 'ns.p', owned: [{ uid: 'u' }] });
  const pass = { options: { providers }, cache: { release() {} }, templateStates: new TemplateStates() };
  await passTemplate({ ...pass, inventory, replica }, template);
  expect(inventory.get(template.id)?.owned).toHaveLength(count);
});
