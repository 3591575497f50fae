import { afterAll, beforeAll, describe, expect, it } from 'vitest';
import type { JsonObject } from '../../../../src/api/json.js';
import { validatePolicy, validatePolicySet, type Write } from '../../../../src/api/validate.js';
import { ANNOTATIONS, LABELS } from '../../../../src/api/well-known.js';
import { admissionHandler, MAX_REVIEW_BYTES } from '../../../../src/operator/admission/handler.js';
import { WEBHOOKS } from '../../../../src/operator/admission/names.js';
import { templateWarnings } from '../../../../src/operator/admission/template-warnings.js';
import { startServer, type Listener } from '../../../../src/runtime/http/server.js';
import { createLogger } from '../../../../src/runtime/logger.js';
import { TimeSlicer } from '../../../../src/runtime/time-slicer.js';
import { definition, templates } from '../../../support/objects.js';

const TOO_LONG = 'the combined length of the policy namespace and name cannot exceed 62 characters';
const UNSET = 'RemediationAction field of the policy and policy template cannot both be unset';
const REPLICA = { labels: { [LABELS.rootPolicy]: 'ns.p' } };
const LONG = { name: 'n'.repeat(61) };
const BARE = templates(definition());

const create = (spec: JsonObject, metadata: JsonObject = {}): Write => ({
  object: { metadata: { namespace: 'ns', name: 'p', ...metadata }, spec },
});
const update = (from: JsonObject, to: JsonObject, metadata?: JsonObject): Write => ({
  ...create(to, metadata),
  oldObject: create(from).object,
});

describe('a Policy', () => {
  it.each<[string, Write, string | undefined]>([
    ['62 characters', create({}, { name: 'n'.repeat(60) }), undefined],
    ['63 characters', create({}, LONG), TOO_LONG],
    ['a long replica', create({}, { ...LONG, ...REPLICA }), undefined],
    ['a long name on update', update({}, { disabled: true }, LONG), undefined],
    ['both faults', create(BARE, LONG), TOO_LONG],
    ['no action anywhere', create(BARE), UNSET],
    ['an empty action', create({ ...BARE, remediationAction: '' }), UNSET],
    ['a replica with no action', create(BARE, REPLICA), UNSET],
    ['an action on the policy', create({ ...BARE, remediationAction: 'inform' }), undefined],
    ['any string on the template', create(templates(definition({ remediationAction: '' }))), undefined],
    ['a number on the template', create(templates(definition({ remediationAction: 1 }))), UNSET],
    ['one of two unset', create(templates(definition({ remediationAction: 'inform' }), definition())), UNSET],
    ['another kind, and none', create(templates({ kind: 'CertificatePolicy' }, {})), undefined],
    ['templates of the wrong shape', create({ 'policy-templates': [null, 1, {}] }), undefined],
    ['an unchanged invalid spec', update(BARE, BARE, { finalizers: [] }), undefined],
    ['a changed invalid spec', update(BARE, { ...BARE, disabled: true }), UNSET],
  ])('with %s', (_, write, denial) => expect(validatePolicy(write)).toBe(denial));
});

describe('a PolicySet', () => {
  const set = (...excluded: string[]): JsonObject => ({
    policies: ['a', 'b'],
    exclusions: excluded.map((policyName) => ({ policyName })),
  });
  const repeated = 'policy in spec.exclusions has a duplicate entry: ';
  const unlisted = 'policy in spec.exclusions is not listed in spec.policies: ';
  it.each<[string, Write, string | undefined]>([
    ['no exclusions', create({}), undefined],
    ['sound exclusions', create(set('a', 'b')), undefined],
    ['duplicates', create(set('a', 'b', 'b', 'a', 'b')), `${repeated}b, a`],
    ['strangers', create(set('z', 'a', 'y')), `${unlisted}z, y`],
    ['both', update(set(), set('z', 'z')), `${repeated}z\n${unlisted}z`],
    ['an unchanged invalid spec', update(set('z'), set('z')), undefined],
  ])('with %s', (_, write, denial) => expect(validatePolicySet(write)).toBe(denial));
});

describe('template warnings', () => {
  const warningsOf = (write: Write): Promise<string[]> =>
    templateWarnings(write, { denylist: [] }, new TimeSlicer());
  const holding = (...texts: string[]): JsonObject => templates(...texts.map((text) => definition({ text })));
  const broken = holding('{{hub if hub}}');

  it('name each broken definition, in either dialect', async () => {
    const spec = holding('plain', '{{hub if hub}}', '{{hub .ManagedClusterName hub}}', '<<hub (a hub>>');
    expect(await warningsOf(create(spec))).toEqual([
      expect.stringMatching(/^spec\.policy-templates\[1\]: \S/),
      expect.stringMatching(/^spec\.policy-templates\[3\]: \S/),
    ]);
  });

  it.each<[string, Write]>([
    ['a replica', create(broken, REPLICA)],
    ['disabled templates', create(broken, { annotations: { [ANNOTATIONS.disableTemplates]: 'True' } })],
    ['an unchanged spec', update(broken, broken)],
    ['a large definition without templates', create(holding('x'.repeat(1_000_000)))],
  ])('spare %s', async (_, write) => expect(await warningsOf(write)).toEqual([]));

  it('are few, short and on one line', async () => {
    const texts = Array.from({ length: 25 }, () => `{{hub ${'x'.repeat(900)}\n hub}}`);
    const warnings = await warningsOf(create(holding(...texts)));
    expect(warnings).toHaveLength(11);
    for (const warning of warnings) expect(warning).toMatch(/^[ -~]{1,256}$/);
    expect(warnings.at(-1)).toContain('not checked in 15 of');
  });

  it('skip a huge definition, say so, and check the rest', async () => {
    expect(await warningsOf(create(holding('{{hub 1 hub}}'.repeat(50_000), '{{hub if hub}}')))).toEqual([
      expect.stringContaining('[1]'),
      expect.stringContaining('not checked in 1 of'),
    ]);
  });
});

describe('the handler', () => {
  const { path } = WEBHOOKS.policy;
  const envelope = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' };
  const review = (request: object): string =>
    JSON.stringify({ ...envelope, request: { uid: 'u', ...request } });
  let listener: Listener;
  const send = (body: string | undefined, to: string = path, method = 'POST'): Promise<Response> =>
    fetch(`http://127.0.0.1:${listener.port}${to}?timeout=10s`, { method, body });

  beforeAll(async () => {
    const handler = admissionHandler({ denylist: [] }, createLogger({ level: 'silent', encoder: 'json' }));
    listener = await startServer({
      purpose: 'reviews',
      address: { host: '127.0.0.1', port: 0 },
      onRequest: handler,
    });
  });
  afterAll(() => listener.close());

  it('denies with HTTP 200 and code 403', async () => {
    const response = await send(review({ operation: 'CREATE', ...create(BARE), oldObject: null }));
    expect(response.status).toBe(200);
    expect(await response.json()).toEqual({
      ...envelope,
      response: { uid: 'u', allowed: false, status: { code: 403, reason: 'Forbidden', message: UNSET } },
    });
  });

  it('allows a deletion', async () => {
    const response = await send(review({ operation: 'DELETE', object: null }));
    expect(await response.json()).toMatchObject({ response: { allowed: true } });
  });

  const deep = review({ operation: 'UPDATE', object: { spec: '@' }, oldObject: { spec: '@' } }).replaceAll(
    '"@"',
    '['.repeat(100_000) + ']'.repeat(100_000),
  );
  it.each<[string, string, number, string]>([
    ['an empty body', '', 400, 'not valid JSON'],
    ['a list', '[]', 400, 'not a JSON object'],
    ['no request', JSON.stringify(envelope), 400, 'request'],
    ['no object', review({ operation: 'CREATE', object: null }), 400, 'request.object'],
    ['no old object', review({ operation: 'UPDATE', object: {} }), 400, 'request.oldObject'],
    ['endless nesting', deep, 400, 'nested more than 500 levels deep'],
    ['too much', ' '.repeat(MAX_REVIEW_BYTES + 1), 413, 'larger than'],
  ])('refuses %s', async (_, body, status, reason) => {
    const response = await send(body);
    expect([response.status, await response.text()]).toEqual([status, expect.stringContaining(reason)]);
  });

  it('refuses other paths and methods', async () => {
    expect((await send('{}', '/other')).status).toBe(404);
    expect((await send(undefined, path, 'GET')).status).toBe(405);
  });
});
