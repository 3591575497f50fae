import { readFileSync } from 'node:fs';
import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import type { JsonObject } from '../../../src/api/json.js';
import { finish } from '../../../src/runtime/resumable.js';
import { compileDefinition, compileDefinitions } from '../../../src/templates/compile.js';
import {
  environment,
  errorOf,
  renderDefinition,
  sealed,
  StaticLookups,
  valueOf,
  type Overrides,
} from './harness.js';

const vectors = JSON.parse(
  readFileSync(new URL('../../fixtures/hub-templates.json', import.meta.url), 'utf8'),
);
const apiVersion = 'policy.open-cluster-management.io/v1';

/** A hub on which `value` is what VALUE gives. */
const VALUE = '{{hub fromConfigMap `` `in` `v` hub}}';
const holding = (value: string): Overrides => ({
  lookups: new StaticLookups([
    { kind: 'ConfigMap', metadata: { namespace: 'policies', name: 'in' }, data: { v: value } },
  ]),
});

describe('the recorded vectors', () => {
  /** As an API server would hold and list them. */
  const stored = vectors.objects
    .map((object) => ({ ...object, metadata: { ...object.metadata, uid: object.metadata.name } }))
    .sort((left, right) => (left.metadata.name < right.metadata.name ? -1 : 1));

  test.each<{ name: string; spec: JsonObject; expect: Record<string, never> }>(vectors.cases)(
    '$name',
    async (vector) => {
      const name = `case-${vectors.cases.indexOf(vector)}`;
      const definition = { apiVersion, kind: 'ConfigurationPolicy', metadata: { name }, spec: vector.spec };
      const compiled = compileDefinition(definition, { denylist: [] });
      const lookups = new StaticLookups(stored);
      const result = (await compiled?.render(
        environment({ lookups, policy: { namespace: 'policies', name }, now: Date.now }),
      )) ?? { kind: 'rendered', definition };

      if (vector.expect.absent) return expect(result.kind).toBe('transient');
      if (vector.expect.error) {
        expect(result.kind).toBe('failed');
        if (vector.expect.hides) expect(JSON.stringify(result)).not.toContain(vector.expect.hides);
        return;
      }
      const spec = JSON.parse(
        JSON.stringify(vector.expect.spec).replaceAll('$decrypted:', '$ocm_encrypted:'),
      );
      expect(result.kind === 'rendered' ? result.definition.spec : result).toEqual(spec);
    },
  );
});

test.each([
  ['(toDate "2006-01-02" "2024-02-29").Month | int', '2'],
  ['printf "%02d %[1]s" (toDate "2006-01-02" "2024-02-29").Month', '02 February'],
  ['(toDate "2006-01-02" "2024-02-25").Weekday | toJson', '0'],
  ['eq (toDate "2006-01-02" "2024-02-29").Month 2', 'true'],
  ['(toJson . | fromJson).ManagedClusterName', 'east'],
  ['kindOf (fromYaml "80: http")', 'map'],
  ['len (fromYaml "80: http")', '1'],
  ['empty 0i', 'true'],
])('a value of a special type acts as in Go: %s', async (expression, expected) => {
  expect(await valueOf(`{{hub ${expression} hub}}`)).toBe(expected);
});

describe('quote removal', () => {
  test.each([
    [
      'keeps the line break after a bare action',
      'vlan: {{hub "140" | toInt hub}}\nzone: a\n',
      'vlan: 140\nzone: a\n',
    ],
    ['keeps a comment', 'vlan: {{hub "140" | toInt hub}} # id\nz: a\n', 'vlan: 140 # id\nz: a\n'],
    ['leaves quotes around more text', "a: '{{hub 5 | toInt hub}}Gi'\nb: c\n", "a: '5Gi'\nb: c\n"],
    [
      'leaves two quoted values on a line',
      "{a: '{{hub 1 | toInt hub}}', b: '{{hub 2 | toInt hub}}'}\nc\n",
      "{a: '1', b: '2'}\nc\n",
    ],
    ['takes a block that holds only the action', '\'{{hub "6" | toInt hub}}\'\n', 6],
    ['leaves a block that holds more', '{{hub "6" | toInt hub}}\nmore\n', '6\nmore\n'],
    ['takes an inner block', 'a: |\n  {{hub 6 | toInt hub}}\nb: c\n', 'a: 6\nb: c\n'],
    ['leaves the quotes of the whole string', 'port: {{hub 80 | toInt hub}}', 'port: 80'],
    ['follows a pipe over a line break', '{{hub "6" |\n  toInt hub}}', 6],
    ['follows it in a block', 'a: \'{{hub "6" |\n  toInt hub}}\'\nb: c\n', 'a: 6\nb: c\n'],
    ['does not follow a pipe that starts a line', '{{hub "6"\n  | toInt hub}}', '6'],
    ['does not fire for the prefix form', '{{hub toInt "5" hub}}', '5'],
  ])('%s', async (_, template, expected) => expect(await valueOf(template)).toEqual(expected));
});

describe('a looked-up value', () => {
  const SLOTS = [
    VALUE,
    `plain ${VALUE}`,
    `\t${VALUE}`,
    `a\n${VALUE}\nb\n`,
    `a\n${VALUE}: b\n`,
    `a\n${VALUE}b: c\n`,
  ];

  test.each([
    [`plain ${VALUE}`, 'x\nadded: y'],
    [`\t${VALUE}`, 'x"\nadded: "y'],
    [`a\n${VALUE}\n`, 'x\nadded: y'],
    [`a\n${VALUE}: b\n`, 'x\nadded'],
    [`plain ${VALUE}`, 'x\n---\n'],
    ['{{hub fromConfigMap `` `in` `v` | toLiteral hub}}', 'x\radded: y'],
  ])('cannot break out of %j with %j', async (template, value) => {
    expect(await errorOf(template, holding(value))).toContain('would add to or replace the fields');
  });

  test('never changes which fields there are', async () => {
    const part = fc.constantFrom(
      '\n',
      '\r',
      '\u2028',
      ' ',
      '  ',
      "'",
      '"',
      ': ',
      '- ',
      ' #',
      '\\',
      'k',
      'z',
      '---',
      '{',
      '&a',
      '? ',
    );
    const text = fc.array(part, { maxLength: 8 }).map((parts) => parts.join(''));
    const property = fc.asyncProperty(fc.constantFrom(...SLOTS), text, async (slot, value) => {
      const result = await renderDefinition(
        { a: { k: slot, list: [slot], z: 'end' }, z: 'it\'s "last"' },
        holding(value),
      );
      if (result.kind !== 'rendered') return result.kind === 'failed';
      const text = expect.any(String);
      expect(result.definition).toEqual({ a: { k: text, list: [text], z: 'end' }, z: 'it\'s "last"' });
      return true;
    });
    await fc.assert(property, { seed: 14, numRuns: 1500 });
  });

  test('gives the same result whether or not the YAML pass is skipped', async () => {
    const definition = { a: SLOTS.slice(2), b: VALUE, fixed: { n: 1 } };
    const compiled = compileDefinition(definition, { denylist: [] })!;
    // An action in a plain scalar forces the pass.
    const forced = compileDefinition({ ...definition, c: 'x{{hub 1 hub}}' }, { denylist: [] })!;
    const property = fc.asyncProperty(fc.string({ maxLength: 6 }), async (value) => {
      const [fast, slow] = [
        await compiled.render(environment(holding(value))),
        await forced.render(environment(holding(value))),
      ];
      expect(fast.kind).toBe(slow.kind);
      if (fast.kind === 'rendered')
        expect(slow).toMatchObject({ definition: { ...fast.definition, c: 'x1' } });
    });
    await fc.assert(property, { seed: 7, numRuns: 400 });
  });
});

describe('errors', () => {
  test('name the field and end with the cause', async () => {
    const result = await renderDefinition({ spec: { items: ['a', { raw: 'x\n{{hub fail "no" hub}}\n' }] } });
    expect(result).toEqual({
      kind: 'failed',
      message:
        'failed to resolve the template at spec.items[1].raw: template: tmpl:6:14: executing "tmpl" at <fail "no">: error calling fail: no',
    });
  });

  test.each([
    '{{hub (lookup "v1" "Secret" "" "creds").data.password | b64dec | fail hub}}',
    '{{hub range (lookup "v1" "Secret" "" "creds").data.password hub}}{{hub end hub}}',
    '{{hub (lookup "v1" "Secret" "" "creds").data.password | b64dec | mustToDate "2006" hub}}',
  ])('hold no secret: %s', async (template) => {
    const message = await errorOf(template);
    expect(message).toContain('[redacted]');
    expect(message).not.toMatch(/not-a-real|bm90LWEtcmVhbC1w/);
  });

  test.each([
    [
      '{{hub env "HOME" hub}}',
      "use of denylisted template function: function 'env' is considered a security risk",
    ],
    [
      '{{hub getHostByName "a.invalid" hub}}',
      "use of denylisted template function: function 'getHostByName'",
    ],
    ['{{hub len "a" hub}}', "use of denylisted template function: function 'len' is not allowed"],
    ['{{hub lookup "v1" "ConfigMap" "other" "foreign" hub}}', 'error calling lookup'],
  ])('keep the phrases that consumers match: %s', async (template, phrase) => {
    expect(await errorOf(template, { denylist: ['len'] })).toContain(phrase);
  });
});

describe('limits', () => {
  test.each([
    '{{hub range 9999999999 hub}}{{hub end hub}}',
    '{{hub repeat 999999999 "x" hub}}',
    '{{hub define "a" hub}}{{hub template "a" hub}}{{hub end hub}}{{hub template "a" hub}}',
    '{{hub $d := dict hub}}{{hub $_ := set $d "d" $d hub}}{{hub $d hub}}',
    '{{hub range 99999 hub}}{{hub repeat 999 "x" hub}}{{hub end hub}}',
  ])('end %s', async (template) =>
    expect(await errorOf(template)).toMatch(/limit exceeded|exceeded maximum/),
  );

  test('a runaway that takes nothing from its cluster is run once', async () => {
    const policy = { namespace: 'policies', name: 'p' };
    const runsOf = async (value: string) => {
      const compiled = compileDefinition({ value }, { denylist: [] })!;
      let runs = 0;
      for (const clusterName of ['a', 'b', 'c']) {
        const result = await compiled.render(environment({ policy, clusterName, onCost: () => runs++ }));
        expect(result.kind).toBe('failed');
      }
      return runs;
    };
    expect(await runsOf('{{hub range 9999999999 hub}}{{hub end hub}}')).toBe(1);
    expect(await runsOf('{{hub fail .ManagedClusterName hub}}')).toBe(3);
  });
});

describe('--legacy-secret-detection', () => {
  const nested = { value: '{{hub printf "%s" (fromSecret "" "creds" "username") hub}}' };
  const plain = { value: '{{hub fromSecret "" "creds" "username" hub}}' };
  const valuesOf = (...definitions: JsonObject[]) =>
    Promise.all(
      finish(compileDefinitions(definitions, { denylist: [], legacySecretDetection: true })).map(
        async (compiled) => {
          const result = await compiled!.render(environment());
          return result.kind === 'rendered' ? result.definition.value : result.message;
        },
      ),
    );

  test('leaves in clear what the text does not show, until a definition switches encryption on', async () => {
    const [clear, encrypted] = ['ZGVtby11c2Vy', sealed('ZGVtby11c2Vy')];
    expect(await valuesOf(nested, plain, nested)).toEqual([clear, encrypted, encrypted]);
  });

  test('refuses protect where it does not end an action', async () => {
    expect(await valuesOf({ value: '{{hub protect "x" hub}}' })).toEqual([
      expect.stringContaining('the protect template function is not enabled in this mode'),
    ]);
  });

  test('does not apply to <<hub', async () => {
    expect(await valuesOf({ value: '<<hub protect "x" hub>>' })).toEqual([sealed('x')]);
  });
});
