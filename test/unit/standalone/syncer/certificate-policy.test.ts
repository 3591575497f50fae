import { X509Certificate } from 'node:crypto';
import fc from 'fast-check';
import { expect, test, vi } from 'vitest';
import { ApiError, ConnectionError } from '../../../../src/kube/errors.js';
import { certificatePolicyProvider } from '../../../../src/standalone/providers/certificate-policy/provider.js';
import { CERTIFICATE_SECRETS } from '../../../../src/standalone/providers/certificate-policy/secrets.js';
import { certificatePolicy, HOUR, makeCertificate } from '../../../support/certificate-policy.js';

const NOW = Date.UTC(2030, 0, 1);
const PASSES = 'Compliant; All evaluated certificates are compliant';
const issue = (hoursLeft, shape = {}) =>
  makeCertificate({ notBefore: NOW - 100 * HOUR, notAfter: NOW + hoursLeft * HOUR, ...shape });
const secret = (name, value, { namespace = 'a', key = 'tls.crt', labels = {} } = {}) => ({
  metadata: { namespace, name, labels },
  data: { [key]: btoa(value) },
});
const holding = (name, hoursLeft, shape = {}) => secret(name, issue(hoursLeft, shape).cert);

async function evaluate(spec, stored, { namespaces = ['a', 'b'], errors = {}, ...rest } = {}) {
  const member = {
    watched: {
      list: async () => {
        if (errors.namespaces) throw errors.namespaces;
        return namespaces.map((name) => ({ metadata: { name, labels: { team: name } } }));
      },
    },
    listProjected: vi.fn(async ({ keep, project }, namespace) => {
      if (errors[namespace]) throw errors[namespace];
      return stored
        .filter((one) => keep(one) && [one.metadata.namespace, ''].includes(namespace))
        .map(project);
    }),
  };
  const log = { warn: vi.fn() };
  const verdict = await certificatePolicyProvider().evaluate({
    definition: certificatePolicy({ namespaceSelector: { include: ['*'] }, ...spec }, 'certs'),
    ...{ member, log, now: NOW, signal: new AbortController().signal, ...rest },
  });
  const [{ compliance, message }] = verdict.reports;
  return { ...verdict, member, log, text: `${compliance}; ${message}` };
}

test('the last of many names is checked too', async () => {
  const dnsNames = [...Array.from({ length: 200 }, (_, index) => `n${index}.example.com`), 'other.test'];
  const { text } = await evaluate({ allowedSANPattern: 'example' }, [holding('many', 700, { dnsNames })]);
  expect(text).toMatch(/^NonCompliant; 1 certificates defined SAN entries/);
});

test.each([
  [{}, PASSES],
  [{ minimumDuration: null, maximumDuration: null }, PASSES],
  [{ minimumDuration: '700h', maximumCADuration: '2100h', severity: 'low' }, PASSES],
  [{ minimumDuration: '700h1s' }, '1 certificates expire in less than 700h0m1s: a:leaf'],
  [{ minimumDuration: '3000h' }, '2 certificates expire in less than 3000h0m0s: a:root, a:leaf'],
  [
    { minimumDuration: '3000h', minimumCADuration: '1h' },
    '1 certificates expire in less than 3000h0m0s: a:leaf',
  ],
  [{ minimumCADuration: '2001h' }, '1 CA certificates expire in less than 2001h0m0s: a:root'],
  [{ maximumDuration: '800h' }, '1 certificates exceed the maximum duration of 800h0m0s: a:root'],
  [{ maximumDuration: '800h', maximumCADuration: '9000h' }, PASSES],
  [{ maximumCADuration: '90m' }, '1 CA certificates exceed the maximum duration of 1h30m0s: a:root'],
  [{ allowedSANPattern: 'example' }, PASSES],
  [
    { allowedSANPattern: '^www' },
    '1 certificates defined SAN entries do not match pattern Allowed: ^www: a:leaf',
  ],
  [{ disallowedSANPattern: '192|subject' }, PASSES],
  [
    { allowedSANPattern: '.', disallowedSANPattern: '[*]', maximumCADuration: '1h' },
    '1 CA certificates exceed the maximum duration of 1h0m0s: a:root\n' +
      '1 certificates defined SAN entries do not match pattern Allowed: . Disallowed: [*]: a:leaf',
  ],
])('the spec %j', async (spec, expected) => {
  const stored = [
    holding('root', 2000, { isCA: true, keyType: 'rsa' }),
    holding('leaf', 700, { dnsNames: ['www.example.com', '*.example.com'] }),
  ];
  expect((await evaluate(spec, stored)).text).toBe(
    expected === PASSES ? PASSES : `NonCompliant; ${expected}`,
  );
});

test.each([
  [{ namespaceSelector: undefined }, 'Compliant; No namespaces matched the namespace selector.'],
  [{ namespaceSelector: { exclude: ['a'] } }, 'Compliant; No namespaces matched the namespace selector.'],
  [{ namespaceSelector: { include: ['*'], exclude: ['a'] } }, ': b:two'],
  [{ namespaceSelector: { matchLabels: { team: 'a' } } }, ': a:one'],
  [{ namespaceSelector: { matchExpressions: [{ key: 'team', operator: 'Exists' }] } }, ': a:one, b:two'],
  [{ labelSelector: { app: 'web' } }, ': b:two'],
])('the selectors %j', async (spec, end) => {
  const { cert } = issue(-1);
  const stored = [secret('one', cert), secret('two', cert, { namespace: 'b', labels: { app: 'web' } })];
  expect((await evaluate(spec, stored)).text.slice(-end.length)).toBe(end);
});

test('it judges the first certificate under the right key, and logs once what holds none', async () => {
  const [old, good] = [issue(1), issue(1000, { keyType: 'rsa' })];
  expect(new X509Certificate(old.cert).publicKey.asymmetricKeyType).toBe('ec');
  const labels = { certificate_key_name: 'own' };
  const stored = [
    secret('old-first', old.cert + good.cert),
    secret('good-first', good.cert + old.cert),
    secret('key-first', old.key + old.cert),
    secret('crlf', old.cert.replaceAll('\n', '\r\n')),
    secret('named', old.cert, { key: 'own', labels }),
    secret('not-named', old.cert, { labels }),
    secret('other-key', old.cert, { key: 'ca.crt' }),
    secret('junk', 'junk'),
    secret('damaged', old.cert.replace(/\n.{20}/, '\n')),
  ];
  const { text, log, state } = await evaluate({}, stored);
  expect(text).toBe(
    'NonCompliant; 4 certificates expire in less than 672h0m0s: a:old-first, a:key-first, a:crlf, a:named',
  );
  expect(log.warn.mock.calls).toEqual([[{ names: 'a/junk, a/damaged' }, expect.any(String)]]);
  expect((await evaluate({}, stored, { state })).log.warn).not.toHaveBeenCalled();
});

test('any DNS name is read as it was written', () => {
  const name = fc.string({
    minLength: 1,
    unit: fc.constantFrom('a', ',', ' ', ', DNS:', '"', '\\', "'", '\n'),
  });
  fc.assert(
    fc.property(fc.array(name), (dnsNames) => {
      expect(CERTIFICATE_SECRETS.project(holding('s', 1, { dnsNames })).certificate).toMatchObject({
        dnsNames,
      });
    }),
    { seed: 1, numRuns: 40 },
  );
});

test('it asks to be run again at the first moment that changes the verdict', async () => {
  const stored = [holding('past', 5), holding('leaf', 30), holding('root', 60, { isCA: true })];
  const spec = { minimumDuration: '10h', minimumCADuration: '45h' };
  const { againAfterMs, text } = await evaluate(spec, stored);
  expect(againAfterMs).toBe(15 * HOUR + 1);
  expect((await evaluate(spec, stored, { now: NOW + againAfterMs - 1 })).text).toBe(text);
  expect((await evaluate(spec, stored, { now: NOW + againAfterMs })).text).toContain('a:root');
  expect((await evaluate({}, stored)).againAfterMs).toBeUndefined();
});

test.each([
  [{ minimumDuration: '30d' }, 'spec.minimumDuration: unknown unit in duration'],
  [{ maximumCADuration: 300 }, 'spec.maximumCADuration: '],
  [{ minimumDuration: '-1h' }, 'must not be negative'],
  [{ allowedSANPattern: '(' }, 'spec.allowedSANPattern: error parsing regexp: missing closing )'],
  [{ disallowedSANPattern: '(?=a)' }, 'spec.disallowedSANPattern: error parsing regexp'],
  [{ disallowedSANPattern: '' }, 'spec.disallowedSANPattern: '],
  [{ disallowedSANPattern: 'a{1000}'.repeat(200) }, 'too large'],
  [{ minimumDuraton: '1h' }, 'spec.minimumDuraton: unknown field'],
  [{ namespaceSelector: { includes: ['a'] } }, 'spec.namespaceSelector.includes: unknown field'],
  [{ namespaceSelector: { matchExpressions: [{ key: 'a', operator: 'Is' }] } }, 'spec.namespaceSelector: '],
  [{ labelSelector: { matchLabels: { a: 'b' } } }, 'spec.labelSelector.matchLabels: '],
  [{ labelSelector: { 'a b': 'c' } }, 'spec.labelSelector: '],
  [{ namespaceSelector: { include: ['{{ fromClusterClaim "a" }}'] } }, 'runs no templates'],
  [{ disallowedSANPattern: '$ocm_encrypted:c2VhbGVk' }, 'cannot use an encrypted value'],
  [{ labelSelector: { '$ocm_encrypted:c2VhbGVk': 'a' } }, '[redacted]'],
])('the spec %j is a template error', async (spec, cause) => {
  const { text } = await evaluate(spec, []);
  expect(text).toMatch(/^NonCompliant; template-error; .* "certs" is invalid: /);
  expect(text).toContain(cause);
  expect(text).not.toContain('c2VhbGVk');
});

test('a secret is not shown in part, or in another spelling', async () => {
  const secrets = ['5400000s', 'x\\p{Hunter}y'];
  const said = async (spec) => (await evaluate(spec, [holding('s', 1)], { secrets })).text;
  expect(await said({ minimumDuration: secrets[0] })).toContain('less than [redacted]: a:s');
  expect(await said({ allowedSANPattern: secrets[1] })).toMatch(/error parsing regexp: [a-z ]+$/);
});

test('what cannot be listed is inconclusive, and an outage gives no verdict', async () => {
  const refusal = new ApiError(403, 'Forbidden', 'no');
  const inconclusive = { inconclusive: true, againAfterMs: 5000 };
  expect(await evaluate({}, [holding('s', 1)], { errors: { b: refusal } })).toMatchObject({
    ...inconclusive,
    text: 'NonCompliant; Failed to list the Secrets: namespace b (no)\n1 certificates expire in less than 672h0m0s: a:s',
  });
  const noNamespaces = { ...inconclusive, text: expect.stringMatching(/^NonCompliant; Error filtering/) };
  expect(await evaluate({}, [], { errors: { namespaces: refusal } })).toMatchObject(noNamespaces);
  expect(await evaluate({ namespaceSelector: { include: ['['] } }, [])).toMatchObject(noNamespaces);
  await expect(evaluate({}, [], { errors: { a: new ConnectionError('down') } })).rejects.toThrow('down');
});

test('many namespaces take one list, and a long message keeps every finding', async () => {
  const namespaces = Array.from({ length: 300 }, (_, index) => `namespace-${index}`);
  const { cert } = issue(1);
  const stored = [...namespaces, 'unselected'].map((namespace) => secret('serving', cert, { namespace }));
  stored.push(secret('odd', issue(1, { dnsNames: ['odd'] }).cert, { namespace: 'namespace-0' }));
  const spec = { maximumDuration: '1h', disallowedSANPattern: 'odd' };
  const { text, member } = await evaluate(spec, stored, { namespaces });
  expect(member.listProjected).toHaveBeenCalledOnce();
  expect(text.length).toBeGreaterThan(3800);
  expect(text.length).toBeLessThanOrEqual(4096);
  expect(text).toMatch(/^NonCompliant; 301 .*, and \d+ more\n301 .*, and \d+ more\n1 .*: namespace-0:odd$/);
});
