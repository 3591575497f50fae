import { expect, test } from 'vitest';
import type { JsonObject } from '../../../../src/api/json.js';
import { parsePolicy } from '../../../../src/api/policy.js';
import { POLICY_ROLLOUTS, type Resource } from '../../../../src/api/resources.js';
import { parseRollout } from '../../../../src/api/rollout.js';
import { ANNOTATIONS, LABELS } from '../../../../src/api/well-known.js';
import { explain } from '../../../../src/inspect/explain/explain.js';
import type { CellFacts } from '../../../../src/inspect/explain/facts.js';
import { NamespaceReader } from '../../../../src/inspect/explain/namespace-reader.js';
import { unfinished } from '../../../../src/inspect/explain/rollout-rows.js';
import { ApiError } from '../../../../src/kube/errors.js';
import { stagingOf } from '../../../../src/rollout/staging.js';

const metadata = { namespace: 'ns', name: 'p', uid: 'u' };
const spec = { disabled: false, remediationAction: 'inform', 'policy-templates': [] };
const root = parsePolicy({ metadata, spec: { ...spec, remediationAction: 'enforce' } });
const routingTo = (...clusters: string[]): CellFacts['routing'] => ({
  routes: [],
  placement: {
    targets: new Map(clusters.map((name) => [name, {}])),
    entries: [],
    remainingBindings: new Map(),
  },
});

const rolloutObject = (status: JsonObject, more: JsonObject = {}): JsonObject => ({
  metadata: { ...metadata, name: 'r' },
  spec: {
    targetRef: { kind: 'Policy', name: 'p' },
    waves: [{ name: 'prod', clusterSelector: { matchLabels: { env: 'prod' } } }],
    ...more,
  },
  status: { phase: 'Progressing', revision: 3, completedRevision: 1, currentWave: 'canary', ...status },
});
const prod = (phase: string, waiting = 1) => ({ waves: [{ name: 'prod', phase, waiting }] });

/** Out of date, and compliant. */
const replica = (revision: number, rollout = 'u'): JsonObject => ({
  metadata: {
    namespace: 'a',
    name: 'ns.p',
    labels: { [LABELS.rootPolicy]: 'ns.p' },
    annotations: { [ANNOTATIONS.receipt]: JSON.stringify({ rollout, revision, at: '', after: {} }) },
  },
  spec,
  status: { compliant: 'Compliant' },
});

function ask(rollout: JsonObject, facts: Partial<CellFacts> = {}) {
  const { outcome, summary, reasons } = explain({
    root,
    status: undefined,
    routing: routingTo('a'),
    staging: stagingOf(parseRollout(rollout), [], []),
    cluster: 'a',
    managedCluster: { metadata: { name: 'a', labels: { env: 'prod' } } },
    namespace: 'present',
    replica: replica(1),
    expected: { spec: root.spec, unknown: new Set() },
    ...facts,
  });
  const texts = reasons.filter(({ topic }) => topic === 'rollout').map(({ text }) => text);
  return { outcome, summary, text: texts.join(' ') };
}

test.each([
  [prod('Pending'), {}, 'Wave canary comes first.'],
  [prod('AwaitingApproval'), {}, 'The wave needs approval.'],
  [{ ...prod('Progressing'), currentWave: 'prod' }, {}, 'only so many clusters'],
  [prod('Pending'), { paused: true }, 'is paused'],
  [{ ...prod('Pending'), phase: 'Halted' }, {}, 'has halted'],
])('a held cluster keeps its verdict, and is told why it waits: %#', (status, more, why) => {
  const { outcome, summary, text } = ask(rolloutObject(status, more));
  expect(outcome).toBe('compliant');
  expect(summary).toContain('earlier version');
  expect(text).toContain('in wave prod, where it waits for revision 3.');
  expect(text).toContain(why);
});

test('a hold excuses a missing or stale replica, and nothing else', () => {
  const waiting = rolloutObject(prod('Pending'));
  expect(ask(waiting, { replica: 'absent' }).outcome).toBe('awaiting');
  expect(ask(waiting, { replica: replica(3, 'other') }).outcome).toBe('compliant');
  expect(ask(waiting, { managedCluster: 'forbidden' }).text).toContain('may wait');
  expect(ask(waiting, { staging: 'forbidden', replica: 'absent' }).text).toContain('You may not read');
  for (const { outcome } of [
    ask(waiting, { replica: 'absent', namespace: 'absent' }),
    ask(waiting, { replica: replica(3) }),
    ask(rolloutObject(prod('Progressing', 0))),
    ask(rolloutObject({ ...prod('Pending'), completedRevision: 3 })),
  ])
    expect(outcome).toBe('delivery-failure');
});

test.each([
  ['has had only a superseded revision', rolloutObject(prod('Pending')), replica(2), 'compliant'],
  ['never blocks, and is in no count', rolloutObject(prod('Pending', 0)), replica(1), 'compliant'],
  ['joins during a pause', rolloutObject({ completedRevision: 3 }, { paused: true }), 'absent', 'awaiting'],
] as const)('a cluster that %s is waiting, and no failure', (_, rollout, held, outcome) => {
  expect(ask(rollout, { replica: held })).toMatchObject({
    outcome,
    text: expect.stringContaining('it waits'),
  });
});

test('a replica that is current does not wait, and one that was not compared may', () => {
  const waiting = rolloutObject(prod('Pending'));
  const current = { ...replica(1), spec: root.spec };
  expect(ask(waiting, { replica: current }).text).toContain('holds nothing back');
  const expected = { spec: root.spec, unknown: new Set([0]) };
  expect(ask(waiting, { replica: current, expected }).text).toContain('may wait');
});

test('a held removal and a kept replica are explained', () => {
  const removals = { id: 1, held: true, clusters: 5 };
  expect(ask(rolloutObject({ removals }), { routing: routingTo() })).toMatchObject({
    outcome: 'not-placed',
    text: expect.stringContaining('until its removal is approved'),
  });
  const failures = [{ cluster: 'a', policy: 'p', reason: 'TemplateError', message: 'no such key' }];
  expect(ask(rolloutObject({ failures }, { onTemplateError: 'KeepLastGood' }))).toMatchObject({
    outcome: 'compliant',
    summary: expect.stringContaining('a hub template fails'),
    text: expect.stringContaining('is kept: no such key'),
  });
});

test('status lists what is unfinished or holds removals', () => {
  const removals = { id: 1, held: true, clusters: 5 };
  const rows = (status: JsonObject) => unfinished([parseRollout(rolloutObject(status))]);
  expect(rows({})).toMatchObject([{ rollout: 'ns/r', phase: 'Progressing', currentWave: 'canary' }]);
  expect(rows({ phase: 'Complete' })).toEqual([]);
  expect(rows({ phase: 'Complete', failed: 2 })).toMatchObject([{ failed: 2 }]);
  expect(rows({ phase: 'Complete', removals })).toMatchObject([{ heldRemovals: 5 }]);
});

test('rollouts may be unserved or forbidden', async () => {
  const staging = async (refusal?: number) => {
    const find = (resource: Resource) =>
      refusal
        ? Promise.reject(new ApiError(refusal, '', 'no'))
        : Promise.resolve(resource === POLICY_ROLLOUTS ? [rolloutObject({})] : []);
    const stagingOf = await new NamespaceReader({ find }, 'ns').staging();
    return stagingOf({ root, status: undefined, routing: routingTo('a') });
  };
  expect(await staging()).toMatchObject({ rollout: { name: 'r' } });
  expect(await staging(404)).toBeUndefined();
  expect(await staging(403)).toBe('forbidden');
});
