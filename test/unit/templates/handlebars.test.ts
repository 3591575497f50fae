import fc from 'fast-check';
import Handlebars from 'handlebars';
import { describe, expect, test } from 'vitest';
import { compileDefinition } from '../../../src/templates/compile.js';
import { errorOf, hub, renderDefinition, valueOf } from './harness.js';

describe('syntax', () => {
  test.each<[string, unknown]>([
    ['<<hubManagedClusterNamehub>>', 'east'],
    ['«#unless nope»a«else»b«/unless»', 'a'],
    ['«^if nope»a«^»b«/if»', 'a'],
    ['«#if 0»a«else if (dict)»b«else with (list 7)»«[0]»«/if»', '7'],
    ['«#if ManagedClusterName | eq "east"»y«/if»', 'y'],
    ['«#with 0»«this»«/with»', '0'],
    ['«#each (dict "b" 1 "a" 2) as |v k|»«k»=«v»«#unless @last»,«/unless»«/each»', 'a=2,b=1'],
    ['«#each list 1 2 | reverse as |n i|»«i»:«n»«@first» «/each»', '0:2true 1:1false '],
    ['«#each (list "a")»«#each (list 1 2)»«../this»«@../index»«.»«/each»«/each»', 'a01a02'],
    ['«#each (list 1)»«#if true»«../ManagedClusterName»«/if»«/each»', 'east'],
    ['«#each nope»a«else»none«/each»', 'none'],
    ['«#with ManagedClusterLabels»«env»/«.cloud»/«default "-" title»«/with»', 'prod/Amazon/-'],
    ['«#if all»a«else»b«/if»', 'b'],
    ['«(lookup "v1" "ConfigMap" "" "site").data.region | upper»', 'US-EAST-1'],
    ['«nope | default dict»', {}],
    ['«upper ("a" | repeat 2)»', 'AA'],
    [`«print "a\\"b" 'c\\'d' "\\n" \`"\`»`, 'a"bc\'d\\n"'],
    ["a«! it's }} »b«!-- «x» --»c", 'abc'],
    ['a <<hub~ ! gone ~hub>> b', 'ab'],
    ['«print "{{hub"»', '{{hub'],
    ['\\«1»\\\\«2»\\{{x}}\0\ue0001', '\\1\\\\2\\{{x}}\0\ue0001'],
    ['cat <<hub\nx\nhub\n«1» hub>> <<hub', 'cat <<hub\nx\nhub\n1 hub>> <<hub'],
    ['«#each (list 1 2)»\n- «this»\n«/each»\n', '- 1\n- 2\n'],
    ['«or 1 (fail "no")»«and 0 (fail "no")»', '10'],
  ])('%j', async (template, expected) => expect(await valueOf(hub(template))).toEqual(expected));

  test('keeps any text around an action', async () => {
    const text = fc.string({ unit: fc.constantFrom(...'{}\\~"\' \n\r\0é🚀<>\ue0000') });
    const property = fc.asyncProperty(text, text, async (before, after) => {
      expect(await valueOf(`${before}<<hub "x" hub>>${after}`)).toBe(`${before}x${after}`);
    });
    await fc.assert(property, { seed: 1, numRuns: 300 });
  });

  test('treats white space as Handlebars does', async () => {
    const gap = fc.string({ unit: fc.constantFrom(' ', '\n', '\t', 'a'), maxLength: 3 });
    const tilde = fc.constantFrom('', '~');
    const tags = ['#if false', 'else if true', '! note', 'else', '/if'];
    const parts = fc.array(fc.tuple(gap, tilde, tilde), { minLength: 5, maxLength: 5 });
    const property = fc.asyncProperty(parts, gap, async (around, tail) => {
      const write = (open: string, close: string): string =>
        around.map(([text, left, right], at) => text + open + left + tags[at] + right + close).join('') +
        tail;
      expect(await valueOf(write('<<hub', 'hub>>'))).toBe(Handlebars.compile(write('{{', '}}'))({}));
    });
    await fc.assert(property, { seed: 2, numRuns: 200 });
  });

  test('ends with a result or a located error on any input', async () => {
    const pieces =
      '<<hub hub>> # / if each else as | ( ) ). " \' [ ] . .. @ ~ ! -- ^ = 1 x this list }} {{'.split(' ');
    const soup = fc.array(fc.constantFrom(...pieces, ' ', ' ', '\n'), { maxLength: 12 });
    const property = fc.asyncProperty(soup, async (tokens) => {
      const result = await renderDefinition({ value: `<<hub ${tokens.join('')} hub>>` });
      expect(result.kind === 'rendered' ? 'value: line ' : result.message).toMatch(/^value: line /);
    });
    await fc.assert(property, { seed: 3, numRuns: 2000 });
  });
});

describe('types', () => {
  test.each<[string, unknown]>([
    ['«1.5»', 1.5],
    ['«false»', false],
    ['«9007199254740993»', 9007199254740993n],
    [' «1»', ' 1'],
    ['«#if true»«1»«/if»', '1'],
    ['«toLiteral "a: [1, yes]\nb: 010"»', { a: [1, 'yes'], b: 8 }],
    ['«copyConfigMapData "" "no-data"»', {}],
    ['x«dict "b" "<é>" "a" PolicyMetadata.labels»', 'x{"a":{},"b":"<é>"}'],
    ['«fromJson "10485760"» «printf "%d %.1f" (fromJson "3") 2»', '10485760 3 2.0'],
    [
      '«list (eq 1 1.0) (lt 1 1.5) (has 2 (list (add 1 1))) (hasKey ManagedClusterLabels "env")»',
      [true, true, true, true],
    ],
    ['«indent 2 "a\nb"»', '  a\n  b'],
  ])('%j', async (template, expected) => expect(await valueOf(hub(template))).toEqual(expected));
});

describe('errors', () => {
  test.each([
    ['é\n  «#if true»«a.b»«/if»', 'line 2, column 23: a.b has no value'],
    ['«upper .nope»', 'line 1, column 1: error calling upper: .nope has no value'],
    ['«index (dict) "k"»', '(index dict "k") has no value'],
    ['«#if false»«nope 1»«/if»', 'column 22: function "nope" not defined'],
    ['«#if false»\n«else if (fail "x")»«/if»', 'line 2, column 1: error calling fail: x'],
    ['«1»\n«a/../b»', 'line 2, column 1: the action has a malformed path'],
    ['«upper 1 2»', 'wrong number of args for upper: want 1 got 2'],
    ['«#if 1»«/each»', '/each does not match #if'],
    ['«else»', 'unexpected else'],
    ['«#> layout»«/layout»', 'partials are not supported'],
    ['«* decorate»', 'decorators are not supported'],
    ['«print "a»', 'the " is never closed'],
    ['«constructor»', 'constructor has no value'],
    ['«ManagedClusterName.constructor.name»', 'has no value'],
    ['«ManagedClusterLabels.__proto__»', 'has no value'],
    ['«constructor 1»', 'function "constructor" not defined'],
    ['«trunc 1 "é"»', 'not valid UTF-8'],
    ['«float64 "inf"»', 'json: unsupported value: +Inf'],
  ])('%j', async (template, message) => expect(await errorOf(hub(template))).toContain(message));

  test('name the field', async () => {
    const result = await renderDefinition({
      spec: { 'object-templates': [{ data: { 'a.b': hub('«x»') } }] },
    });
    expect(result).toEqual({
      kind: 'failed',
      message: 'spec.object-templates[0].data["a.b"]: line 1, column 1: x has no value',
    });
  });
});

describe('definitions', () => {
  test('without a template are left alone', () => {
    const definition = { a: '{{ .x }} {{ hub', b: 'hub>> cat <<hub', c: '<<hub>>' };
    expect(compileDefinition(definition, { denylist: [] })).toBeUndefined();
  });

  test('share their unchanged parts with the result', async () => {
    const fixed = { deep: [1] };
    const result = await renderDefinition({ fixed, value: hub('«1»') });
    expect(result.kind === 'rendered' && result.definition.fixed).toBe(fixed);
  });

  test.each([
    ['{"__proto__":"«1»"}', '{"__proto__":1}'],
    ['{"«\'__proto__\'»":{"x":1},"«2»":3}', '{"2":3,"__proto__":{"x":1}}'],
    ['{"a":"«dict \'__proto__\' (dict)»"}', '{"a":{"__proto__":{}}}'],
  ])('treat __proto__ as an ordinary key in %s', async (source, expected) => {
    const result = await renderDefinition(JSON.parse(hub(source)));
    expect(result.kind === 'rendered' && JSON.stringify(result.definition)).toBe(expected);
  });

  test('give each string a context of its own', async () => {
    const result = await renderDefinition({
      a: hub('«(set PolicyMetadata "name" "x").name»'),
      b: hub('«PolicyMetadata.name»'),
    });
    expect(result).toMatchObject({ definition: { a: 'x', b: 'demo' } });
  });

  test('do not see the last applied configuration', async () => {
    const annotations = { a: 'b', 'kubectl.kubernetes.io/last-applied-configuration': '{}' };
    const policy = { name: 'demo', namespace: 'policies', annotations };
    expect(await valueOf(hub('«PolicyMetadata.annotations»'), { policy })).toEqual({ a: 'b' });
  });
});
