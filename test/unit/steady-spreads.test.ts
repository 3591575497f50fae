import { expect, test } from 'vitest';
import { withSteadySpreads } from '../../scripts/steady-spreads.js';

const run = (code, source) => new Function('source', code)(source);

test.each([
  ['return { ...source, added: 1 };', 1],
  ['return {...source, inner: { /* { */ ...source, ...source }};', 2],
  ['return { ...{ ...source, b: 2 }, a: "é😀", c: { ...source, d: 4 } };', 3],
  ['return [{ ...source }, { first: 1, ...source }, "{ ...source, a }", `{ ...source, ${1} }`];', 0],
  ['let rest; ({ ...rest } = source); return rest;', 0],
])('%s gives the same result with %i prototypes added', (code, count) => {
  const source = JSON.parse('{"a": 0, "__proto__": {"inherited": true}}');
  const changed = withSteadySpreads(code);
  expect(changed.split('Object.prototype').length - 1).toBe(count);
  const [before, after] = [run(code, source), run(changed, source)];
  expect(JSON.stringify(after)).toBe(JSON.stringify(before));
  expect(Object.getPrototypeOf(after)).toBe(Object.getPrototypeOf(before));
});
