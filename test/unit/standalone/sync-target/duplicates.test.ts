import fc from 'fast-check';
import { expect, it } from 'vitest';
import { CLUSTER_ID_CLAIM } from '../../../../src/api/cluster-claims.js';
import type { JsonObject } from '../../../../src/api/json.js';
import { parseSyncTarget, type SyncTarget } from '../../../../src/api/sync-target.js';
import { formatTime } from '../../../../src/api/time.js';
import {
  decideAdmission,
  decisiveNames,
  duplicateCondition,
  memberIdOf,
} from '../../../../src/standalone/sync-target/duplicates.js';
import {
  HIDDEN,
  parseIdentity,
  UNREAD,
  type Identity,
} from '../../../../src/standalone/sync-target/identity.js';

const X: Identity = { kind: 'known', id: 'x' };
const ALLOWED = { allowDuplicate: true };
const HELD = { conditions: [{ type: 'Duplicate', status: 'True', reason: 'Held' }] };
const RAN = { version: 'v1.34.0' };

const target = (status: JsonObject = {}, spec: JsonObject = {}, createdAt = 5000) =>
  parseSyncTarget({ metadata: { name: 'a', creationTimestamp: formatTime(createdAt) }, spec, status });
const other = target({ memberId: 'x' }, {}, 9000);

it.each<[string, SyncTarget, Identity, SyncTarget[], string]>([
  ['the first name of a cluster', target(), X, [], 'record'],
  ['a second name, even an older one', target(), X, [other], 'hold'],
  ['a second name that is allowed', target(HELD, ALLOWED), X, [other], 'record'],
  ['a name that was applied with its allowed duplicate', target(), X, [target({}, ALLOWED)], 'record'],
  ['a name that comes after an allowed duplicate', target(), X, [target({}, ALLOWED, 0)], 'hold'],
  ['a name that has the cluster already', target({ memberId: 'x' }), X, [other], 'run'],
  ['a name that ran under an earlier release', target(RAN), X, [other], 'record'],
  ["a name that turns to another's cluster", target({ ...RAN, memberId: 'y' }), X, [other], 'hold'],
  ['a name that turns to a free cluster', target({ ...RAN, memberId: 'y' }), X, [], 'record'],
  ['an allowed name that turns to another cluster', target({ memberId: 'y' }, ALLOWED), X, [other], 'hold'],
  [
    'a name that turns to the cluster of an allowed one',
    target({ memberId: 'y' }),
    X,
    [target({}, ALLOWED, 9000)],
    'hold',
  ],
  ['an agent on another cluster', target({ memberId: 'y' }, { mode: 'Agent' }), X, [], 'refuseAgent'],
  ['a new name whose id is unread', target(), UNREAD, [], 'wait'],
  ['a new name whose id is hidden', target(), HIDDEN, [], 'run'],
  ['a running name whose id is unread', target({ memberId: 'x' }), UNREAD, [other], 'run'],
  ['a held name whose id is hidden', target({ ...HELD, ...RAN, memberId: 'y' }), HIDDEN, [], 'hold'],
])('decides on %s', (_, subject, identity, others, action) => {
  expect(decideAdmission(subject, identity, () => others).action).toBe(action);
});

it('goes by the claim only for a name that ran before ids were recorded', () => {
  const cluster = { status: { clusterClaims: [{ name: CLUSTER_ID_CLAIM, value: 'claimed' }] } };
  const ids = [RAN, { ...RAN, memberId: 'x' }, {}].map((status) => memberIdOf(target(status), cluster));
  expect(ids).toEqual(['claimed', 'x', undefined]);
});

it("gives each of a cluster's names the same condition from a few of them as from all", () => {
  const names = fc.uniqueArray(fc.record({ id: fc.nat(99), luck: fc.nat(5) }), {
    selector: ({ id }) => id,
    minLength: 1,
    maxLength: 12,
  });
  const property = fc.property(names, (listed) => {
    const all = listed.map(({ id, luck }) => ({ ...target(), name: `n${id}`, allowDuplicate: luck > 0 }));
    const few = decisiveNames(all);
    const conditionOf = (subject, targets) =>
      duplicateCondition(
        subject,
        { action: 'run' },
        targets.filter(({ name }) => name !== subject.name),
      );
    expect(few.length).toBeLessThanOrEqual(7);
    for (const subject of [...all, target()])
      expect(conditionOf(subject, few)).toEqual(conditionOf(subject, all));
  });
  fc.assert(property, { seed: 1, numRuns: 100 });
});

it('takes nothing but a uid for an id', () => {
  const id = '0b5f2f0e-7c1d-4c55-9a53-0d6c1f6f8a11';
  expect([id, `${id}\n`, 'any', '', 'unread'].map(parseIdentity)).toEqual([
    { kind: 'known', id },
    HIDDEN,
    HIDDEN,
    HIDDEN,
    UNREAD,
  ]);
});
