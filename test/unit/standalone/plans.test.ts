import fc from 'fast-check';
import { expect, test } from 'vitest';
import { boundedPlan, MAX_PLAN_BYTES, templatePlansOf } from '../../../src/standalone/syncer/plans/decide.js';

const object = (kind: string, name: string, namespace?: string) => ({
  apiVersion: 'v1',
  kind,
  name,
  namespace,
});

test('a plan of any size fits its limit, and counts what it leaves out', () => {
  const sizes = fc.array(fc.record({ count: fc.nat(400), diffBytes: fc.nat(20_000) }), { maxLength: 8 });
  fc.assert(
    fc.property(sizes, (templates) => {
      const plans = templatePlansOf(
        templates.map(({ count, diffBytes }, index) => {
          const change = {
            action: 'update',
            object: object('ConfigMap', 'n'.repeat(200)),
            diff: 'é'.repeat(diffBytes / 2),
          } as const;
          return { ...boundedPlan({ changes: Array(count).fill(change) }, 1), name: `t${index}` };
        }),
      );
      expect(Buffer.byteLength(JSON.stringify(plans.map(({ changes }) => changes)))).toBeLessThanOrEqual(
        MAX_PLAN_BYTES + 100,
      );
      expect(plans.map(({ changes, omitted = 0 }) => changes.length + omitted)).toEqual(
        templates.map(({ count }) => count),
      );
    }),
    { seed: 1, numRuns: 20 },
  );
});

test('an object is created in a missing namespace only if a template of the policy creates that', () => {
  const inside = (namespace: string) =>
    ({ action: 'create', object: object('ConfigMap', 'a', namespace), lacksNamespace: true }) as const;
  const [first] = templatePlansOf([
    { name: 'contents', generation: 1, changes: [inside('coming'), inside('absent')] },
    {
      name: 'namespaces',
      generation: 1,
      changes: [{ action: 'create', object: object('Namespace', 'coming') }],
    },
  ]);
  expect(first.changes).toEqual([
    { action: 'create', object: inside('coming').object },
    {
      action: 'none',
      object: inside('absent').object,
      note: 'It is created only once something else has made the namespace absent.',
    },
  ]);
});
