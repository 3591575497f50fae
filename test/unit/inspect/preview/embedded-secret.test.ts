import { expect, test } from 'vitest';
import { mapLines, secretMask } from '../../../../src/encryption/redaction/mask.js';

test('a Secret written as text inside a definition is masked, and what follows it is not', () => {
  const raw = (value: string) => `- kind: Secret\n  stringData:\n${value}\n  type: Opaque`;
  expect(mapLines({ raw: raw('    password: hunter2') }, secretMask([]))).toEqual({ raw: raw('***') });
});
