import { describe, expect, test } from 'vitest';
import type { JsonObject } from '../../../src/api/json.js';
import { parseOverride } from '../../../src/api/override.js';
import { parsePolicySpec } from '../../../src/api/policy.js';
import { actorOf } from '../../../src/api/rollout-signature.js';
import { rolloutStatusSchema } from '../../../src/api/rollout-status.js';
import { parseRollout, type Rollout } from '../../../src/api/rollout.js';
import { formatTime } from '../../../src/api/time.js';
import type { PendingChange } from '../../../src/replicated-policy/gate-contract.js';
import { causeOf, type Inputs } from '../../../src/rollout/history/cause.js';
import { withHistory, type Cause } from '../../../src/rollout/history/record.js';
import { SourceLog } from '../../../src/rollout/history/source-log.js';
import { sourceChangeOf } from '../../../src/rollout/history/source-names.js';
import { valued } from '../../support/rendered.js';

const PROD = 'approve.policy-propagator.io/prod';
const EDIT: Cause = { changes: [{ type: 'PolicySpec', kind: 'Policy', name: 'p' }] };
const RESTART: Cause = { changes: [{ type: 'Unobserved' }], changedNothing: true };
const ROLLBACK = {
  cause: 'Halted',
  toRevision: 1,
  startedAt: formatTime(9000),
  staged: false,
  halted: false,
};

const rolloutOf = (status: JsonObject = {}, metadata: JsonObject = {}): Rollout =>
  parseRollout({
    metadata: { namespace: 'policies', name: 'p', ...metadata },
    spec: { targetRef: { kind: 'PolicySet', name: 'set' }, waves: [{ name: 'prod', approval: 'Manual' }] },
    status,
  });

/** Stores the statuses one second apart, and checks that a later pass would leave each as it is. */
function play(steps: readonly (readonly [JsonObject, Cause?])[], first = rolloutOf()) {
  let rollout = first;
  for (const [index, [fields, cause = EDIT]] of steps.entries()) {
    const next = rolloutStatusSchema.parse({ ...rollout.status, ...fields });
    const status = withHistory(rollout, next, cause, (index + 1) * 1000);
    rollout = { ...rollout, status };
    expect(withHistory(rollout, status, undefined, 999_000)).toEqual(status);
  }
  return rollout.status.history ?? [];
}
const complete = (revision: number): JsonObject => ({ revision, completedRevision: revision });
const upTo = (count: number): number[] => Array.from({ length: count }, (_, index) => index + 1);

describe('a record', () => {
  test.each<[string, JsonObject[], object]>([
    ['in progress', [], { outcome: 'InProgress' }],
    ['complete', [complete(2)], { outcome: 'Complete', endedAt: formatTime(3000) }],
    ['superseded', [{ revision: 3 }], { outcome: 'Superseded', endedAt: formatTime(3000) }],
    ['halted', [{ phase: 'Halted' }, { revision: 3 }], { outcome: 'Halted', endedAt: formatTime(3000) }],
    ['recovered', [{ phase: 'Halted' }, { phase: 'Progressing' }], { outcome: 'InProgress' }],
    [
      'undone after it completed',
      [complete(2), { rollback: ROLLBACK }, { revision: 3, rollback: undefined }],
      {
        outcome: 'RolledBack',
        endedAt: ROLLBACK.startedAt,
        rollback: { cause: 'Halted', toRevision: 1, completedAt: formatTime(3000) },
      },
    ],
  ])('can be %s', (_, later, expected) => {
    const history = play([complete(1), { revision: 2 }, ...later].map((fields) => [fields]));
    expect(history.at(-2)).toEqual({ revision: 2, startedAt: formatTime(2000), ...EDIT, ...expected });
  });

  test('is made up, without times, for a revision that is older than the history', () => {
    const [, old] = play([[{ revision: 8 }]], rolloutOf(complete(7)));
    expect(old).toEqual({ revision: 7, outcome: 'Complete', changes: [{ type: 'Unknown' }] });
  });

  test('lists ten changes and ten withdrawals', () => {
    const changes = upTo(3500).map((index) => ({ type: 'Source' as const, name: `c${index}` }));
    const withdrawals = upTo(12).map((id): [JsonObject] => [{ removals: { id, held: false, clusters: 3 } }]);
    const [record] = play([[complete(1), { changes }], ...withdrawals]);
    expect(record).toMatchObject({ changes: changes.slice(0, 10), moreChanges: 3490 });
    expect(record?.approvals?.map(({ removals }) => removals)).toEqual(upTo(12).slice(2));
  });

  test('has only the approvals of its own revision', () => {
    const annotations = { [PROD]: '1', [`by.${PROD}`]: '1:system:admin' };
    const history = play([[{ revision: 1 }], [{ revision: 2 }]], rolloutOf({}, { annotations }));
    expect(history.map(({ approvals }) => approvals)).toEqual([
      undefined,
      [{ wave: 'prod', user: 'system:admin', at: formatTime(1000) }],
    ]);
  });
});

test('restarts push one real revision out at most', () => {
  const history = play(upTo(30).map((revision) => [complete(revision), revision > 12 ? RESTART : EDIT]));
  expect(history.map(({ revision }) => revision)).toEqual([30, 12, 11, 10, 9, 8, 7, 6, 5, 4]);
});

test('a history that cannot be read holds nothing', () => {
  const { statusError, status } = rolloutOf({ revision: 2, history: [{ revision: 2, outcome: 'New' }] });
  expect([statusError, status.revision, status.history]).toEqual([undefined, 2, undefined]);
});

test.each([
  ['4:alice', { user: 'alice' }],
  ['3:alice', { manager: 'flux' }],
  ['44:alice', { manager: 'flux' }],
  ['4:', { manager: 'flux' }],
])('the signature %s of an approval of revision 4 gives %o', (signature, actor) => {
  const managedFields = [
    { manager: 'flux', fieldsV1: { 'f:metadata': { 'f:annotations': { [`f:${PROD}`]: {} } } } },
  ];
  const annotations = { [PROD]: '4', [`by.${PROD}`]: signature };
  expect(actorOf(rolloutOf({}, { annotations, managedFields }), PROD)).toEqual(actor);
});

const spec = parsePolicySpec({
  spec: { disabled: false, ...valued('fromSecret "vault" (printf "%s-db" .ManagedClusterName) "password"') },
});
const root = { uid: 'u', namespace: 'policies', name: 'p', labels: {}, annotations: {}, spec };
const replica: PendingChange = {
  key: 'east/policies.p',
  cluster: 'east',
  content: { root, setMembers: {} },
  target: {},
  state: 'waiting',
  digest: 'old',
};
const source = { kind: 'Secret', namespace: 'vault', name: 'east-db', isSensitive: true };

describe('a source', () => {
  test.each([
    [{}, 'vault/east-db'],
    [{ name: 'hunter2' }, 'vault/[computed]'],
    [{ name: 'pass', namespace: 'other' }, '[computed]/[computed]'],
    [{ name: 'listed', isSensitive: false }, 'vault/listed'],
  ])('with %o is shown as %s', (fields, text) => {
    const { namespace, name } = sourceChangeOf({ ...source, ...fields }, replica);
    expect(`${namespace}/${name}`).toBe(text);
  });

  test('counts once it has changed a render, and until it is on record', () => {
    const [log, { key }] = [new SourceLog(), replica];
    const change = (name: string, from: string, to: string): void => {
      log.suspect(key, from, { ...source, name });
      log.rendered(key, undefined);
      log.rendered(key, to);
    };
    change('idle', 'a', 'a');
    change('first', 'a', 'b');
    const recorded = log.provenFor([replica]);
    expect(recorded.get(key)).toMatchObject([{ name: 'first' }]);
    change('second', 'b', 'c');
    log.discharge(recorded);
    expect(log.provenFor([replica]).get(key)).toMatchObject([{ name: 'second' }]);
    log.forget(key);
    expect(log.footprint).toBe(0);
  });
});

describe('a cause', () => {
  const stored = rolloutOf({
    revision: 1,
    observedPolicies: [{ name: 'p', generation: 1 }],
    observedOverrides: 'a',
  });
  const override = parseOverride({
    metadata: { namespace: 'policies', name: 'o', uid: 'o', generation: 1 },
    spec: { policyName: 'p', expiresAt: formatTime(5000) },
  });
  const patched = { ...replica, target: { patchings: [{ override: 'o', patches: [] }] } };
  const changed = { ...replica, digest: 'new' };
  const typesOf = (before: Partial<Inputs> | undefined, after: Partial<Inputs>, status: object = {}) => {
    const inputs = { replicas: [replica], overrides: [], now: 0 };
    return causeOf({
      rollout: stored,
      status: { ...stored.status, ...status },
      before: before && { ...inputs, ...before },
      after: { ...inputs, ...after },
      sources: new Map(),
    }).changes.map(({ type }) => type);
  };

  test('tells an override that has expired from one that picks other clusters', () => {
    const before = { replicas: [patched], overrides: [override] };
    const after = { replicas: [changed], overrides: [override] };
    expect(typesOf(before, after)).toEqual(['OverrideSelection']);
    expect(typesOf({ ...before, now: 5000 }, { ...after, now: 6000 })).toEqual(['OverrideExpired']);
  });

  test("names a binding's override, and a set's members", () => {
    const enforced = { ...changed, target: { remediationAction: 'enforce' } };
    expect(typesOf({}, { replicas: [enforced] })).toEqual(['BindingOverride']);
    const observedPolicies = ['p', 'q'].map((name) => ({ name, generation: 1 }));
    expect(typesOf({}, {}, { observedPolicies })).toEqual(['SetMembers', 'PolicyAdded']);
  });

  test('says after a restart what the status shows, and that there may be more', () => {
    const status = { observedPolicies: [{ name: 'p', generation: 2 }], observedOverrides: 'b' };
    expect(typesOf(undefined, {}, status)).toEqual(['Unobserved', 'PolicySpec', 'Overrides']);
  });
});
