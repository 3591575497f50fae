import { expect, test } from 'vitest';
import { effectiveDefinition } from '../../../../src/api/effective-definition.js';
import { parsePolicySpec } from '../../../../src/api/policy.js';
import { relayed } from '../../../../src/standalone/providers/relay.js';
import { MISSING, waitingFor } from '../../../../src/standalone/syncer/dependencies.js';
import { statusAfter } from '../../../../src/standalone/syncer/status.js';
import { templatesOf } from '../../../../src/standalone/syncer/templates.js';
import { definition, templates } from '../../../support/objects.js';

const NOW = Date.UTC(2030, 0, 1);
const good = { compliance: 'Compliant', message: 'fine' } as const;
const bad = { compliance: 'NonCompliant', message: 'NonCompliant; broken' } as const;
const after = (before, reports, isRevised = false) =>
  statusAfter(before, 'ns.p', [{ template: 't', reports, isRevised }], NOW);

test('a repair is two entries, newest first, with names that keep their order', () => {
  expect(after({}, [bad, good])).toEqual({
    compliant: 'Compliant',
    details: [
      {
        templateMeta: { name: 't' },
        compliant: 'Compliant',
        history: [10_000n, 0n].map((nanos, index) => ({
          eventName: `ns.p.${(BigInt(NOW) * 1_000_000n + nanos).toString(16)}`,
          lastTimestamp: '2030-01-01T00:00:00Z',
          message: ['Compliant; fine', 'NonCompliant; broken'][index],
        })),
      },
    ],
  });
});

test('a verdict is repeated only for a new definition, and ten entries are kept', () => {
  let status = after({}, [good]);
  expect(after(status, [good])).toEqual(status);
  for (let count = 0; count < 12; count++) status = after(status, [good], true);
  expect(status.details![0]!.history).toHaveLength(10);
});

test('a silent template has no verdict, and a long message is cut', () => {
  expect(after({}, [])).toEqual({ details: [{ templateMeta: { name: 't' } }] });
  const { message } = after({}, [{ ...good, message: 'x'.repeat(5000) }]).details![0]!.history![0]!;
  expect([message.length, message.slice(-15)]).toEqual([4096, 'x...[truncated]']);
});

test.each([
  [definition({ remediationAction: 'inform' }), 'Enforce', { remediationAction: 'Enforce' }],
  [definition({ remediationAction: 'InformOnly' }), 'enforce', { remediationAction: 'inform' }],
  [definition({ remediationAction: 'enforce' }), undefined, { remediationAction: 'enforce' }],
  [{ apiVersion: 'constraints.gatekeeper.sh/v1beta1' }, 'inform', { enforcementAction: 'warn' }],
  [{ apiVersion: 'templates.gatekeeper.sh/v1', spec: {} }, 'enforce', {} as object],
])("the policy's action reaches %j as the agent passes it on", (given, action, spec) => {
  expect(effectiveDefinition(given, action).spec).toEqual(spec);
});

test.each([
  [[definition(), definition()], 'settings', /names must be unique/],
  [[{ apiVersion: 'v1' }], 'template-0', /Failed to decode .* no kind/],
  [[{ apiVersion: 'v1', kind: 'K' }], 'template-0', /get name from policy template at index 0/],
])('templates %j cannot be applied', (definitions, name, errorMessage) => {
  expect(templatesOf(parsePolicySpec({ spec: templates(...definitions) }))).toEqual([
    { name, errorMessage: expect.stringMatching(errorMessage), definitions },
  ]);
});

test('unmet dependencies are named in order, and only a sure one withdraws a template', () => {
  const on = (name: string) => ({ kind: 'Policy', name, compliance: 'Compliant' });
  expect(waitingFor([[on('a'), { kind: 'known', compliance: 'Compliant' }]], false)).toBeUndefined();
  expect(
    waitingFor(
      [
        [on('b'), { kind: 'unknown' }],
        [on('a'), MISSING],
      ],
      false,
    ),
  ).toEqual({
    cause: 'known',
    report: {
      compliance: 'Pending',
      message: 'Dependencies were not satisfied: 2 are still pending (Policy a, Policy b)',
    },
  });
  expect(waitingFor([[on('a'), { kind: 'error', compliance: 'NonCompliant' }]], true)).toEqual({
    cause: 'error',
    report: {
      compliance: 'Compliant',
      message: expect.stringMatching(/1 is still pending \(Policy a\) but ignorePending is true$/),
    },
  });
});

test('a verdict on an earlier generation is not relayed', () => {
  const resource = { apiVersion: 'example.com/v1', kind: 'K', plural: 'ks', namespaced: true };
  const judged = (observedGeneration: number) =>
    relayed(resource, {
      metadata: { name: 'k', generation: 2 },
      status: { compliant: 'Compliant', observedGeneration },
    });
  expect([judged(1), judged(2)]).toEqual([[], [{ compliance: 'Compliant', message: 'K k is Compliant' }]]);
});
