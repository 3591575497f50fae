import { Readable } from 'node:stream';
import { expect, test } from 'vitest';
import { readManifests, type Manifest } from '../../../../src/inspect/source/manifests/read.js';

const HEAD = 'apiVersion: v1\nkind: Secret\n';
const JSON_OBJECT = '{\n\t"apiVersion": "v1",\n\t"kind": "Secret",\n\t"d": 9007199254740993\n}';
const read = (input: string | Buffer): Promise<Manifest[]> =>
  readManifests(['-'], { stdin: Readable.from([input]) });

test.each<[string, unknown]>([
  ['[y, N, on, Off, yEs, ~, "no", !!str 1]', [true, false, true, false, 'yEs', null, 'no', '1']],
  ['[0777, 0o17, 089, 1_000, -0x1F, 1e3, .5]', [511, 15, 89, 1000, -31, 1000, 0.5]],
  ['[1:20, 2001-01-01, 1e999, 9223372036854775807]', ['1:20', '2001-01-01', '1e999', 2n ** 63n - 1n]],
  ['{on: a, 0x10: b}', { true: 'a', 16: 'b' }],
  ['[&x {a: 2}, {a: 1, <<: [*x, {a: 3, b: 1}], b: 4}]', [{ a: 2 }, { a: 2, b: 4 }]],
  ['\n  e: "a\nb"\n  f: 1', { e: 'a b', f: 1 }],
])('reads %j as kubectl does', async (text, value) => {
  expect((await read(`${HEAD}d: ${text}`))[0]?.object.d).toEqual(value);
});

test.each([
  ['a byte-order mark and CRLF', Buffer.from(`\ufeff${HEAD}d: 1\n`.replaceAll('\n', '\r\n'))],
  ['UTF-16LE', Buffer.from(`\ufeff${HEAD}d: 1`, 'utf16le')],
  ['UTF-16BE', Buffer.from(`\ufeff${HEAD}d: 1`, 'utf16le').swap16()],
  ['empty documents', `---\n# none\n---\n${HEAD}d: 1\n---\n`],
  ['nested Lists', 'kind: List\nitems:\n- {apiVersion: v1, kind: SecretList, items: [{d: 1}]}'],
])('reads %s', async (_, input) => {
  expect((await read(input)).map(({ object }) => object)).toEqual([
    { apiVersion: 'v1', kind: 'Secret', d: 1 },
  ]);
});

test('reads concatenated JSON, and locates the nearest ancestor', async () => {
  const [, second] = await read(`${JSON_OBJECT}\n${JSON_OBJECT}`);
  expect(second?.object.d).toBe(9007199254740993n);
  expect(second?.locate(['d', 'absent'])).toEqual({ line: 9, column: 2 });
});

test.each([`${HEAD}__proto__: {a: 1}`, JSON_OBJECT.replace('"d"', '"__proto__": {"a": 1}, "d"')])(
  'keeps __proto__ as a key',
  async (text) => {
    const object = (await read(text))[0]?.object ?? {};
    expect(Object.keys(object)).toContain('__proto__');
    expect(object.a).toBeUndefined();
  },
);

test('reads a folder in order, without its Kustomization', async () => {
  const files = new Set((await readManifests(['examples'])).map(({ file }) => file));
  expect([...files]).toEqual([...files].sort());
  expect(files).toContain('examples/policy.yaml');
  expect(files).not.toContain('examples/kustomization.yaml');
});

const doubling = Array.from({ length: 40 }, (_, n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`).join('\n');

test.each([
  ['aliases expand', `a0: &a0 x\n${doubling}`],
  ['levels deep', '['.repeat(100_000)],
  ['levels deep', '{"a":'.repeat(100_000)],
  ['larger than 32 MiB', Buffer.alloc(33 * 2 ** 20, ' ')],
  ['has no kind', 'a: hunter2'],
  ['STDIN:3:4: this alias', `${HEAD}d: *hunter2`],
  ['invalid YAML', `${HEAD}d: |hunter2`],
  ['invalid YAML', `${HEAD}d: "hunter2`],
  ['no-break space', `${HEAD}d:\u00a0hunter2\ne: f`],
  ['not valid UTF-8', Buffer.from(`${HEAD}d: hunter2é`, 'latin1')],
])('refuses with "%s", and quotes no value', async (reason, input) => {
  const message = await read(input).then(() => '', String);
  expect(message).toContain(reason);
  expect(message).not.toContain('hunter2');
});
