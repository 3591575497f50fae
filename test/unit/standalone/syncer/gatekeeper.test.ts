import { expect, test } from 'vitest';
import { ApiError } from '../../../../src/kube/errors.js';
import {
  findGatekeeperObject,
  relayGatekeeper,
} from '../../../../src/standalone/providers/gatekeeper/relay.js';
import { complianceOfObject } from '../../../../src/standalone/syncer/dependencies.js';

const template = (status, generation = 1) => ({
  ...{ apiVersion: 'templates.gatekeeper.sh/v1', kind: 'ConstraintTemplate' },
  ...{ metadata: { name: 't', generation }, status },
});
const constraint = (status, spec = {}, generation = 1) => ({
  ...{ apiVersion: 'constraints.gatekeeper.sh/v1beta1', kind: 'K' },
  ...{ metadata: { name: 'c', generation }, spec, status },
});
const memberWith = (webhook) => ({ watched: { get: async () => webhook } });
const said = async (object, member = memberWith({})) =>
  (await relayGatekeeper(object, { member, now: 0 })).reports.map((r) => `${r.compliance}; ${r.message}`)[0];
const pod = (observedGeneration, more = {}) => ({ observedGeneration, ...more });
const errors = [{ code: 'ingest_error', message: 'bad rego' }];
const violation = { enforcementAction: 'warn', message: 'no owner', kind: 'Pod', namespace: 'n', name: 'p' };
const CLEAN = 'Compliant; The constraint has no violations';
const BROKEN = 'NonCompliant; template-error; ConstraintTemplate t did not compile';

test.each([
  [template(undefined), undefined],
  [template({ byPod: [pod(1)] }), undefined],
  [template({ created: true }), 'Compliant; ConstraintTemplate t was created successfully'],
  [
    template({ created: true, byPod: [pod(2)] }, 2),
    'Compliant; ConstraintTemplate t was updated successfully',
  ],
  [template({ created: true, byPod: [pod(2), pod(1)] }, 2), undefined],
  [template({ created: false, byPod: [pod(1, { errors })] }, 2), undefined],
  [template({ created: false }), `${BROKEN}, and Gatekeeper gives no cause`],
  [
    template({ created: false, byPod: [pod(1, { errors }), pod(1, { errors })] }),
    `${BROKEN}: ingest_error: bad rego`,
  ],
  [template({ created: true, byPod: [pod(1), pod(2, { errors })] }, 2), `${BROKEN}: ingest_error: bad rego`],
  [constraint(undefined), undefined],
  [constraint({ violations: [violation] }), undefined],
  [constraint({ totalViolations: 0 }), CLEAN],
  [constraint({ totalViolations: 0, byPod: [pod(1)] }, {}, 2), undefined],
  [constraint({ totalViolations: 0, byPod: [pod(2), pod(1, { operations: ['webhook'] })] }, {}, 2), CLEAN],
  [constraint({ totalViolations: 0, violations: [violation] }), 'NonCompliant; warn - no owner (on Pod n/p)'],
  [
    constraint({ totalViolations: 9, violations: [violation] }),
    'NonCompliant; warn - no owner (on Pod n/p); and 8 more',
  ],
  [
    constraint({ totalViolations: 9 }),
    'NonCompliant; The constraint has 9 violations, and Gatekeeper lists none of them',
  ],
  [
    constraint({ totalViolations: 0, byPod: [pod(1, { errors })] }),
    'NonCompliant; template-error; Gatekeeper did not load K c: ingest_error: bad rego',
  ],
  [
    constraint({ totalViolations: 0, violations: 'many' }),
    'NonCompliant; template-error; The status of K c does not have the form that Gatekeeper writes',
  ],
])('the report on %j, and what a dependency sees', async (object, expected) => {
  expect(await said(object)).toBe(expected);
  expect(complianceOfObject(object.apiVersion, object)).toBe(expected?.split(';')[0]);
  const kind = !expected ? 'unknown' : expected.includes('template-error') ? 'error' : 'known';
  expect(await findGatekeeperObject(object, memberWith({}))).toEqual({
    kind,
    compliance: expected?.split(';')[0],
  });
});

const scoped = (action, name) => ({
  enforcementAction: 'scoped',
  scopedEnforcementActions: [{ action, enforcementPoints: [{ name }] }],
});

test.each([
  [{}, 'NonCompliant'],
  [{ enforcementAction: 'deny' }, 'NonCompliant'],
  [{ enforcementAction: 'warn' }, 'Compliant'],
  [{ enforcementAction: 'dryrun' }, 'Compliant'],
  [scoped('deny', 'validation.gatekeeper.sh'), 'NonCompliant'],
  [scoped('deny', 'vap.k8s.io'), 'Compliant'],
  [scoped('warn', '*'), 'Compliant'],
])('without the webhook, a clean constraint with %j is %s', async (spec, compliance) => {
  const object = constraint({ totalViolations: 0 }, spec);
  expect(await findGatekeeperObject(object, memberWith(undefined))).toEqual({ kind: 'known', compliance });
});

test('a webhook configuration that cannot be read is inconclusive', async () => {
  const member = { watched: { get: () => Promise.reject(new ApiError(403, 'Forbidden', 'no')) } };
  expect(await relayGatekeeper(constraint({ totalViolations: 0 }), { member })).toMatchObject({
    reports: [{ compliance: 'NonCompliant' }],
    inconclusive: true,
  });
});

test('a long list of violations ends in a true count', async () => {
  const message = await said(
    constraint({ totalViolations: 900, violations: Array(500).fill(violation) }),
    memberWith(),
  );
  expect(message.length).toBeLessThanOrEqual(4096);
  expect(message.match(/no owner/g).length + Number(/and (\d+) more$/.exec(message)[1])).toBe(900);
});

// The constraint changes at second 100. Each step has the audit's start, the auditor's generation, and whether it counts.
test.each([
  [
    'begins after the change',
    [
      [50, 1, false],
      [50, 2, false],
      [110, 2, true],
      [110, 2, true],
    ],
  ],
  [
    'was running at the change',
    [
      [30, 2, false],
      [90, 2, false],
      [90, 2, false],
      [150, 2, true],
    ],
  ],
  [
    'began before the auditor had the change',
    [
      [50, 1, false],
      [110, 1, false],
      [110, 2, false],
      [170, 2, true],
    ],
  ],
  [
    'has a clock that is far behind',
    [
      [1, 2, false],
      [2, 2, false],
      [3, 2, true],
    ],
  ],
])('after a change, an audit that %s', async (_, steps) => {
  let state;
  for (const [second, seen, counts] of steps) {
    const status = {
      totalViolations: 0,
      auditTimestamp: new Date(second * 1000).toISOString(),
      byPod: [pod(seen)],
    };
    const verdict = await relayGatekeeper(constraint(status, {}, 2), {
      member: memberWith({}),
      state,
      now: 100_500,
    });
    state = JSON.parse(JSON.stringify(verdict.state));
    expect([second, seen, verdict.reports.length > 0]).toEqual([second, seen, counts]);
  }
});
