import { expect, test } from 'vitest';
import { renderDefinition, vectors } from './harness.js';

test.each(vectors.cases.filter((vector) => vector.expect.spec))('renders $name', async (vector) => {
  const spec = JSON.parse(JSON.stringify(vector.expect.spec).replaceAll('$decrypted:', '$ocm_encrypted:'));
  const result = await renderDefinition({ spec: vector.spec });
  expect(result.kind === 'rendered' ? result.definition : result).toEqual({ spec });
});

test.each(vectors.cases.filter((vector) => vector.expect.error))('refuses $name', async (vector) => {
  const result = await renderDefinition({ spec: vector.spec });
  expect(result).toEqual({ kind: 'failed', message: expect.stringMatching(/^spec\./) });
  if (vector.expect.hides) expect(JSON.stringify(result)).not.toContain(vector.expect.hides);
});
