import fc from 'fast-check';
import { describe, expect, it } from 'vitest';
import { toBytes } from '../../../src/templates/go/values/bytes.js';
import { deepEqual } from '../../../src/templates/go/values/structure.js';
import { Dict, List, type Value } from '../../../src/templates/go/values/value.js';
import { readYaml } from '../../../src/templates/go/yaml/read.js';
import { writeYaml } from '../../../src/templates/go/yaml/write.js';
import { Budget } from '../../../src/templates/limits.js';
import { TemplateError } from '../../../src/templates/template-error.js';

const SEED = 20_240_309;
const PIECES = [
  ...Array.from('ab01 \n\r\t\'"\\:#-?,[]{}&*!|>%@~._é😀\u0085\u2028\ufeff'),
  ...[': ', '- ', '\n  ', '---', '...', '&a ', '*a', '!!int ', '<<: ', 'null', '2024-3-9', 'k'.repeat(128)],
];

const awkward = (maxLength: number): fc.Arbitrary<string> =>
  fc.string({ unit: fc.constantFrom(...PIECES), maxLength, size: 'max' }).map(toBytes);
const anyBytes = fc.uint8Array({ maxLength: 80 }).map((bytes) => Buffer.from(bytes).toString('latin1'));

const { value: values } = fc.letrec<{ value: Value }>((tie) => ({
  value: fc.oneof(
    { maxDepth: 3 },
    awkward(6),
    fc.oneof(anyBytes, fc.boolean(), fc.constant(null), fc.bigInt(-(2n ** 63n), 2n ** 63n - 1n)),
    fc.double({ noNaN: true, noInteger: true }),
    fc.array(tie('value'), { maxLength: 3 }).map((items) => new List(items)),
    fc.array(fc.tuple(awkward(3), tie('value')), { maxLength: 4 }).map((entries) => Dict.of(entries)),
  ),
}));

describe('YAML', () => {
  it('reads back what it wrote', () => {
    const roundTrip = fc.property(values, (value) => {
      const budget = new Budget();
      const copy = readYaml(writeYaml(value, budget), budget);
      expect(deepEqual(copy, value, { budget, typing: 'go' })).toBe(true);
    });
    fc.assert(roundTrip, { seed: SEED, numRuns: 1500 });
  });

  it('gives a value or a template error for any input', () => {
    const total = fc.property(fc.oneof(awkward(8), awkward(30), anyBytes), (text) => {
      try {
        return readYaml(text, new Budget()) !== undefined;
      } catch (error) {
        return error instanceof TemplateError;
      }
    });
    fc.assert(total, { seed: SEED, numRuns: 4000 });
  });
});
