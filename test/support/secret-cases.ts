// The ways in which a secret can get into a policy. Every place that shows or stores text is tested with all.
import { expect } from 'vitest';
import type { JsonObject } from '../../src/api/json.js';
import { definition, policy, secret, templates, type Manifest } from './objects.js';

/** Every value has this word, so that any part of one that leaks is likely to have it too. */
const WORD = 'Xq7hunter';

export interface SecretCase {
  /** Also the name of the policy, of its template, of the Secret that it reads and of the object that it makes. */
  readonly name: string;
  /** `looked-up` stands in the replica in clear, and `on-cluster` is read by the cluster's own template. */
  readonly source: 'typed' | 'looked-up' | 'encrypted' | 'on-cluster';
  readonly value: string;
  /** Of the ConfigurationPolicy. */
  readonly spec: JsonObject;
}

/** Where the cases' objects go on a cluster, and where an `on-cluster` case reads its Secret. */
export const CASE_NAMESPACE = 'default';

export const base64 = (text: string): string => Buffer.from(text).toString('base64');

const objectOf = (name: string, content: JsonObject): JsonObject => ({
  apiVersion: 'v1',
  kind: 'Secret',
  metadata: { name, namespace: CASE_NAMESPACE },
  ...content,
});
const entryOf = (objectDefinition: JsonObject): JsonObject => ({
  complianceType: 'musthave',
  objectDefinition,
});
const listing = (...objects: JsonObject[]): JsonObject => ({ 'object-templates': objects.map(entryOf) });
const raw = (text: string): JsonObject => ({ 'object-templates-raw': text });
const indent = (text: string, width: number): string => text.replace(/^(?=.)/gm, ' '.repeat(width));

const block = (name: string, content: string): string => `- complianceType: musthave
  objectDefinition:
    apiVersion: v1
${indent(content, 4)}
    kind: Secret
    metadata:
      name: ${name}
      namespace: ${CASE_NAMESPACE}
`;

const wrapped = (name: string, spec: JsonObject): JsonObject => ({
  apiVersion: 'policy.open-cluster-management.io/v1',
  kind: 'Policy',
  metadata: { name, namespace: CASE_NAMESPACE },
  spec: { disabled: true, ...templates(definition(spec, name)) },
});

function one(
  source: SecretCase['source'],
  name: string,
  specOf: (value: string, name: string) => JsonObject,
  { value = `${WORD}-${name}` } = {},
): SecretCase {
  return { name, source, value, spec: specOf(value, name) };
}

const lookup = (name: string): string => `(lookup "v1" "Secret" "" "${name}").data.k`;

export const SECRET_CASES: readonly SecretCase[] = [
  one('typed', 'data', (value, name) => listing(objectOf(name, { data: { k: base64(value) } }))),
  one('typed', 'string-data', (value, name) => listing(objectOf(name, { stringData: { k: value } }))),
  one('typed', 'escaped', (value, name) => listing(objectOf(name, { stringData: { k: value } })), {
    value: `a"b\\<é>'${WORD}`,
  }),
  one('typed', 'copied', (value, name) =>
    listing(
      objectOf(name, { stringData: { k: value } }),
      objectOf(name, { kind: 'ConfigMap', data: { k: `postgres://app:${value}@db` } }),
    ),
  ),
  one('typed', 'raw-block', (value, name) => raw(block(name, `stringData:\n  k: ${value}`))),
  one('typed', 'raw-lines', (value, name) => raw(block(name, `stringData:\n  k: |-\n${indent(value, 4)}`)), {
    value: `${WORD}-first-line\n${WORD}-second-line`,
  }),
  one('typed', 'raw-flow', (value, name) =>
    raw(
      `[{complianceType: musthave, objectDefinition: {data: {k: "${base64(value)}"}, apiVersion: v1, kind: Secret, metadata: {name: ${name}, namespace: ${CASE_NAMESPACE}}}}]`,
    ),
  ),
  one('typed', 'raw-json', (value, name) =>
    raw(JSON.stringify([entryOf(objectOf(name, { stringData: { k: value } }))])),
  ),
  one('typed', 'raw-actions', (value, name) =>
    raw(
      `{{- range list 1 }}\n${block(name, 'stringData:\nIF\n  k: VALUE\nEND')}{{- end }}\n`
        .replace(/ *IF/, '{{- if true }}')
        .replace(/ *END/, '{{- end }}')
        .replace('VALUE', value),
    ),
  ),
  one('typed', 'raw-variable', (value, name) =>
    raw(`{{ $password := "${value}" }}\n${block(name, 'data:\n  k: {{ $password | base64enc }}')}`),
  ),
  one('typed', 'action-literal', (value, name) =>
    listing(objectOf(name, { data: { k: `{{ "${value}" | base64enc }}` } })),
  ),
  one('typed', 'in-list', (value, name) =>
    listing({ apiVersion: 'v1', kind: 'List', items: [objectOf(name, { stringData: { k: value } })] }),
  ),
  one('typed', 'in-policy', (value, name) => {
    const inner = JSON.stringify(wrapped(name, raw(block(name, `stringData:\n  k: ${value}`))));
    return raw(`- complianceType: musthave\n  objectDefinition: ${inner}\n`);
  }),
  one('looked-up', 'lookup', (_, name) =>
    listing(objectOf(name, { data: { k: `{{hub ${lookup(name)} hub}}` } })),
  ),
  one('looked-up', 'lookup-plain', (_, name) =>
    listing(objectOf(name, { kind: 'ConfigMap', data: { k: `<<hub ${lookup(name)} | base64dec hub>>` } })),
  ),
  one(
    'looked-up',
    'lookup-indented',
    (_, name) =>
      raw(
        block(name, `data:\n  k: |-\n    {{hub ${lookup(name)} | base64dec | autoindent hub}}`).replace(
          'kind: Secret',
          'kind: ConfigMap',
        ),
      ),
    { value: `${WORD}-first-line\n${WORD}-second-line` },
  ),
  one(
    'looked-up',
    'lookup-quoted',
    (_, name) =>
      raw(
        block(name, `data:\n  k: {{hub ${lookup(name)} | base64dec | toJson hub}}`).replace(
          'kind: Secret',
          'kind: ConfigMap',
        ),
      ),
    { value: `a"<b>${WORD}` },
  ),
  one('encrypted', 'from-secret', (_, name) =>
    listing(objectOf(name, { data: { k: `{{hub fromSecret "" "${name}" "k" hub}}` } })),
  ),
  one('encrypted', 'protect', (_, name) =>
    listing(
      objectOf(name, { kind: 'ConfigMap', data: { k: `{{hub ${lookup(name)} | base64dec | protect hub}}` } }),
    ),
  ),
  one('encrypted', 'copy-data', (_, name) =>
    listing(objectOf(name, { data: `{{hub copySecretData "" "${name}" hub}}` })),
  ),
  one('on-cluster', 'on-cluster', (_, name) =>
    listing(objectOf(`${name}-copy`, { data: { k: `{{ fromSecret "${CASE_NAMESPACE}" "${name}" "k" }}` } })),
  ),
];

export const TYPED_CASES = SECRET_CASES.filter(({ source }) => source === 'typed');

/** The Secrets that the case reads. One without a namespace belongs in that of the policy. */
export function inputsOf({ name, source, value }: SecretCase): Manifest[] {
  if (source === 'typed') return [];
  return [secret(name, { k: value }, source === 'on-cluster' ? { namespace: CASE_NAMESPACE } : {})];
}

export function policyOf({ name, spec }: SecretCase, fields: JsonObject = {}): Manifest {
  return policy(name, { ...templates(definition(spec, name)), ...fields });
}

/** What a webhook might say. It quotes the value as it is, encoded, escaped and cut short. */
export function refusalQuoting({ value }: Pick<SecretCase, 'value'>): string {
  const quotes = [value, base64(value), JSON.stringify(value), `${value.slice(0, -3)}...`];
  return `the webhook denied the request: ${quotes.join(' or ')} is not allowed`;
}

/** The word in base64, at each of the three offsets that it can have in a value. */
const ENCODED_WORDS = ['', 'a', 'aa'].map((lead) => base64(lead + WORD).slice(lead ? 4 : 0, 12));
const LEAK = new RegExp(`.{0,80}(?:${[WORD, ...ENCODED_WORDS].join('|')}).{0,80}`, 'i');

/** Fails if a text, or anything in an object, has part of any case's value. */
export function expectNoSecret(shown: unknown): void {
  expect(LEAK.exec(typeof shown === 'string' ? shown : JSON.stringify(shown))?.[0]).toBeUndefined();
}
