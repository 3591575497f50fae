import { randomBytes } from 'node:crypto';
import { describe, expect, it, vi } from 'vitest';
import { stringAt, type JsonObject } from '../../../src/api/json.js';
import { decrypt, encrypt } from '../../../src/encryption/cipher.js';
import { ApiError, ConnectionError } from '../../../src/kube/errors.js';
import { lookupsThrough } from '../../../src/standalone/member-cache/lookups.js';
import type { Member, MemberReader } from '../../../src/standalone/providers/provider.js';
import {
  compileObjectDefinition,
  compileRawTemplates,
  parseRawTemplates,
  renderMessage,
} from '../../../src/templates/managed/compile.js';
import type {
  Decryption,
  ManagedEnvironment,
  TargetObject,
} from '../../../src/templates/managed/environment.js';

const OPTIONS = { denylist: [] };
const [KEY, OLD_KEY, IV] = [Buffer.alloc(32, 1), Buffer.alloc(32, 2), Buffer.alloc(16, 3)];
const KEYS: Decryption = { iv: IV, keys: [KEY, OLD_KEY] };
const sealed = (text: string, key = KEY): string => encrypt(Buffer.from(text), key, IV);

const OBJECTS: readonly JsonObject[] = [
  { kind: 'Secret', metadata: { namespace: 'a', name: 'db' }, data: { password: btoa('hunter22') } },
  {
    kind: 'ConfigMap',
    metadata: { namespace: 'a', name: 'one', labels: { on: 'yes' } },
    data: { text: 'x\ny' },
  },
  { kind: 'ConfigMap', metadata: { namespace: 'b', name: 'two' } },
  { kind: 'ClusterClaim', metadata: { name: 'region' }, spec: { value: 'eu' } },
];

const list: MemberReader['list'] = ({ kind }, namespace) =>
  Promise.resolve(
    OBJECTS.filter((o) => o.kind === kind && ['', stringAt(o, 'metadata', 'namespace')].includes(namespace)),
  );
const READER: MemberReader = {
  list,
  get: async (resource, { namespace, name }) =>
    (await list(resource, namespace)).find((object) => stringAt(object, 'metadata', 'name') === name),
};

function environment(target?: TargetObject, reader = READER): ManagedEnvironment {
  const unused = (): Promise<never> => Promise.reject(new Error('a template must not write'));
  const member: Member = {
    resourceOf: (apiVersion, kind) =>
      Promise.resolve(
        kind === 'Widget'
          ? undefined
          : { apiVersion, kind, plural: kind, namespaced: kind !== 'ClusterClaim', verbs: [] },
      ),
    watched: reader,
    live: reader,
    create: unused,
    update: unused,
    delete: unused,
  };
  return { lookups: lookupsThrough({ member }, reader), now: Date.now, randomBytes, target };
}

async function render(value: string, given = environment(), decryption = KEYS): Promise<unknown> {
  const result = await compileObjectDefinition({ data: { value } }, OPTIONS, decryption)?.render(given);
  if (result?.kind === 'rendered') return result.value.data;
  return result && 'message' in result ? `${result.kind}: ${result.message}` : result?.kind;
}

describe('an object definition', () => {
  it.each([
    ['{{ fromSecret "a" "db" "password" }}', btoa('hunter22')],
    ['{{ copySecretData "a" "db" }}', { password: btoa('hunter22') }],
    ['{{ "5" | toInt }}', 5],
    ['{{ fromConfigMap "a" "one" "text" | autoindent }}\n', 'x\ny\n'],
    ['{{ fromConfigMap "a" "one" "text" | indent 4 }}\n', 'x\ny\n'],
    ['{{ fromClusterClaim "region" }}/{{ lookupClusterClaim "none" }}', 'eu/'],
    ['{{ range (lookup "v1" "ConfigMap" "" "").items }}{{ .metadata.name }}{{ end }}', 'onetwo'],
    ['{{ range (lookup "v1" "ConfigMap" "" "" "!on").items }}{{ .metadata.name }}{{ end }}', 'two'],
    ['a{{ skipObject false }}', 'a'],
  ])('renders %s', async (text, value) => expect(await render(text)).toEqual({ value }));

  it.each([
    ['{{ "a" | protect }}', /^failed: .*the protect template function is not enabled in this mode/],
    ['{{ env "HOME" }}', /^failed: .*denylisted/],
    ['{{ .ManagedClusterName }}', /^failed: .*can't evaluate field ManagedClusterName/],
    ['{{ .ObjectName }}', /^failed: failed to resolve the template at data.value.*field ObjectName/],
    ['{{hub .ManagedClusterName hub}}', /^failed: a hub template reached the cluster unresolved/],
    ['{{ if }}', /^failed: failed to parse the template JSON string/],
    ['{{ fromClusterClaim "none" }}', /^failed: .*"none" not found/],
    ['{{ lookup "x/v1" "Widget" "" "" }}', /^failed: .*not installed/],
    ['{{ skipObject "yes" }}', /^failed: .*expected boolean/],
    ['{{ skipObject }}{{ fail "later" }}', /^skipped$/],
    ['{{ fromSecret "a" "db" "password" | base64dec | fail }}', /^failed: .*: \[redacted\]$/],
    ['{{ range until 9999 }}{{ range until 9999 }}{{ end }}{{ end }}', /^failed: .*limit exceeded/],
  ])('stops at %s', async (text, outcome) => expect(await render(text)).toMatch(outcome));

  it('needs no rendering without a template or a key', () => {
    expect(compileObjectDefinition({ a: 'plain' }, OPTIONS, KEYS)).toBeUndefined();
    expect(compileObjectDefinition({ a: sealed('x') }, OPTIONS)).toBeUndefined();
  });

  it('sees its target, and tells what it read from a Secret', async () => {
    const template = compileObjectDefinition(
      { a: '{{ .ObjectNamespace }}/{{ .ObjectName }}/{{ .Object.data.password }}' },
      OPTIONS,
    );
    const result = await template?.render(environment({ namespace: 'a', name: 'db', object: OBJECTS[0] }));
    expect(result).toMatchObject({ value: { a: `a/db/${btoa('hunter22')}` } });
    expect(result?.kind === 'rendered' && result.secrets).toContain('hunter22');
  });

  it.each([
    [new ApiError(403, 'Forbidden', 'no'), /^failed/],
    [new ApiError(503, 'ServiceUnavailable', 'no'), /^failed/],
    [new ApiError(429, 'TooManyRequests', 'no'), /^transient/],
    [new ConnectionError('no'), /^transient/],
  ])('asks once, and tells a refusal from an outage: %o', async (error, outcome) => {
    const get = vi.fn(() => Promise.reject(error));
    const given = environment({}, { list, get });
    for (const key of ['x', 'y'])
      expect(await render(`{{ fromSecret "a" "db" "${key}" }}`, given)).toMatch(outcome);
    expect(get).toHaveBeenCalledOnce();
  });
});

describe('decryption', () => {
  it.each(['é: "one"\r\n  it\'s \\n {{ fail "x" }} $&\n', '123'])(
    'delivers %j byte for byte',
    async (value) => {
      expect(await render(sealed(value))).toEqual({ value });
      expect(await render(`${sealed(value)}{{ "x" }}`)).toEqual({ value: `${value}x` });
      expect(await render(`{{ "${sealed(value)}" | base64enc }}`)).toEqual({
        value: Buffer.from(value).toString('base64'),
      });
      const raw = await compileRawTemplates(`- ${sealed(value)}`, OPTIONS, KEYS).render(environment());
      expect(raw).toMatchObject({ value: [value] });
    },
  );

  it('keeps the text that follows the padding of a marker', async () => {
    expect(await render(`${sealed('a')}tail`)).toEqual({ value: 'atail' });
  });

  it('takes the previous key when the current one has valid padding by luck', async () => {
    const value = Array.from({ length: 5000 }, (_, index) => `secret ${index}`).find((text) => {
      try {
        return decrypt(sealed(text, OLD_KEY), KEY, IV).length > 0;
      } catch {
        return false;
      }
    });
    const marker = sealed(value ?? '', OLD_KEY);
    expect(await render(marker)).toEqual({ value });
    expect(await render(marker, environment(), { iv: IV, keys: [KEY] })).toMatch(
      /^failed: decryption of \$ocm/,
    );
  });

  it('fails on mixed keys, an unusable key and an unusable IV', async () => {
    expect(await render(`${sealed('a')} ${sealed('b', OLD_KEY)}`)).toMatch(/^failed: decryption of/);
    expect(await render(sealed('a'), environment(), { iv: IV, keys: [Buffer.alloc(3)] })).toMatch(
      /invalid AES key/,
    );
    expect(await render(sealed('a'), environment(), { iv: KEY, keys: [KEY] })).toMatch(
      /initialization vector/,
    );
  });

  it.each(['{{ fail "@" }}', '{{ "@" 1 }}', '{{ 1 | "@" }}', '{{ until "@" }}'])(
    'keeps the value out of the error of %s',
    async (text) => {
      const outcome = await render(text.replace('@', () => sealed('hunter22')));
      expect(outcome).toMatch(/^failed/);
      expect(outcome).not.toContain('hunter22');
    },
  );
});

describe('raw templates', () => {
  const raw = (text: string): Promise<unknown> => compileRawTemplates(text, OPTIONS).render(environment());

  it('generate entries, or none', async () => {
    expect(await raw(`{{ range until 2 }}\n- i: '{{ . | toInt }}'\n{{ end }}`)).toMatchObject({
      value: [{ i: 0 }, { i: 1 }],
    });
    expect(await raw('{{ if false }}- a{{ end }}\n')).toEqual({ kind: 'rendered', value: null, secrets: [] });
  });

  it.each(['{{ skipObject }}', '{{ .ObjectName }}', '- [', '{{hub 1 hub}}'])('fail on %s', async (text) => {
    expect(await raw(text)).toMatchObject({ kind: 'failed' });
  });

  it('are only parsed when templates are off', () => {
    expect(parseRawTemplates('- "{{ x }}"')).toMatchObject({ value: ['{{ x }}'] });
    expect(JSON.stringify(parseRawTemplates('- ['))).toContain('Error parsing object-templates-raw YAML: ');
  });
});

it('renders a message from its data, with no lookups', async () => {
  expect(
    await renderMessage('{{ .DefaultMessage | upper }}', { DefaultMessage: 'ok' }, OPTIONS),
  ).toMatchObject({ value: 'OK' });
  expect(JSON.stringify(await renderMessage('{{ fromSecret "a" "b" "c" }}', {}, OPTIONS))).toContain(
    'not defined',
  );
});
