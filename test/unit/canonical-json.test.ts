import fc from 'fast-check';
import { expect, test } from 'vitest';
import { canonicalJson } from '../../src/api/json.js';

/** Stored fingerprints are digests of this text, so no shortcut may change it. */
function plainly(value: unknown): string {
  if (typeof value === 'bigint') return String(value);
  if (Array.isArray(value)) return `[${value.map(plainly).join(',')}]`;
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const keys = Object.keys(value).filter((key) => value[key] !== undefined);
  return `{${keys.sort().map((key) => `${JSON.stringify(key)}:${plainly(value[key])}`)}}`;
}

const key = fc.oneof(
  fc.constantFrom('a', 'b', 'B', '', '10', '9', '1a', '__proto__', 'toJSON', '\ud800'),
  fc.string(),
);
const { value } = fc.letrec((tie) => ({
  value: fc.oneof(
    { maxDepth: 4 },
    fc.constantFrom(null, true, 0, -0, 1.5, 'text', '"\n\udc00'),
    { arbitrary: fc.array(tie('value'), { maxLength: 3 }), weight: 3 },
    {
      arbitrary: fc
        .array(fc.tuple(key, fc.option(tie('value'), { nil: undefined })), { maxLength: 4 })
        .map(Object.fromEntries),
      weight: 6,
    },
  ),
}));

test('canonical JSON has sorted keys, whatever their order and spelling', () => {
  const property = fc.property(value, fc.boolean(), (given, hasBigint) => {
    const whole = hasBigint ? { given, big: 2n ** 60n } : given;
    expect(canonicalJson(whole)).toBe(plainly(whole));
  });
  fc.assert(property, { seed: 23, numRuns: 3000 });
});
