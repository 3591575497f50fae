import fc from 'fast-check';
import { expect, test } from 'vitest';
import { linesOf, mapLines } from '../../../../src/encryption/redaction/mask.js';

test('the lines of a document are those that a mask is given', () => {
  const text = fc.string({ unit: fc.constantFrom('a', 'b', ' ', '\n') });
  const documents = fc.dictionary(text, fc.jsonValue({ stringUnit: fc.constantFrom('a', 'b', '\n') }));
  fc.assert(
    fc.property(documents, (document) => {
      const given = new Set<string>();
      mapLines(document, (line) => (given.add(line), line));
      expect(linesOf(document)).toEqual(given);
    }),
    { seed: 1 },
  );
});
