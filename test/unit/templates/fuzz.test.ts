import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { compileDefinition } from '../../../src/templates/compile.js';
import { TemplateError } from '../../../src/templates/template-error.js';
import { environment } from './harness.js';
import { run } from './text-template-harness.js';

const SETTINGS = { seed: 20_240_229, numRuns: 1500 };
const NOISE = String.raw`( ) | := = , " ' \ - + /* */ ~ # / [ ] @ 1e 0x 08 1_ 1i é "\z" '\x'`.split(' ');
const OPERANDS = '1 2.5 "a" "%*d" true . list dict len index print printf eq and (list)'.split(' ');

/** Mostly well-formed actions, since random text would rarely get past the lexer. */
function sources(open: string, close: string, words: string[], heads: string[]): fc.Arbitrary<string> {
  const noise = fc.oneof(
    fc.constantFrom(open, close, '\n', '`', ...NOISE),
    fc.string({ unit: 'binary', maxLength: 3 }),
  );
  const word = fc.oneof({ weight: 8, arbitrary: fc.constantFrom(...OPERANDS, ...words) }, noise);
  const action = (head: string, rest: string[]): string => `${open} ${head} ${rest.join(' ')} ${close}`;
  const operands = fc.array(word, { maxLength: 3 });
  const plain = operands.map((rest) => action('', rest));
  const block = fc.tuple(fc.constantFrom(...heads), operands, plain).map(([pair, rest, body]) => {
    const [head, tail] = pair.split('…');
    return action(head, rest) + body + action(tail, []);
  });
  return fc
    .array(fc.oneof(plain, block, noise), { minLength: 1, maxLength: 3 })
    .map((parts) => parts.join(''));
}

describe('any input ends with a result or a template error', () => {
  it('in text/template', () => {
    const words = '$ $x .m .n .l .m.k nil else end break'.split(' ');
    const heads = [
      'if…end',
      'with…end',
      'range…end',
      'range $x :=…end',
      'block "b"…end',
      'define "tmpl"…end',
    ];
    const outcomes = new Set<string>();
    const property = fc.property(sources('{{', '}}', words, heads), (source) => {
      try {
        run(source);
        outcomes.add('rendered');
      } catch (error) {
        if (!(error instanceof TemplateError)) throw error;
        outcomes.add(error.trail.length > 1 ? 'failed' : 'refused');
      }
    });
    fc.assert(property, SETTINGS);
    expect(outcomes).toEqual(new Set(['rendered', 'failed', 'refused']));
  });

  it('in <<hub', async () => {
    const words = 'this ManagedClusterName ../x @index null else a=1'.split(' ');
    const heads = ['#if…/if', '#each…/each', '#with…/with', '#unless…/unless'];
    const outcomes = new Set<string>();
    const property = fc.asyncProperty(sources('<<hub', 'hub>>', words, heads), async (value) => {
      const compiled = compileDefinition({ value }, { denylist: [] });
      if (compiled === undefined) return;
      // This is how the compiler reports an exception that is not a template error.
      expect(compiled.syntaxError ?? '').not.toMatch(/^failed to parse the template: \w*Error/);
      const { kind } = await compiled.render(environment());
      outcomes.add(compiled.syntaxError === undefined ? kind : 'refused');
    });
    await fc.assert(property, SETTINGS);
    expect(outcomes).toEqual(new Set(['rendered', 'failed', 'refused']));
  });
});
