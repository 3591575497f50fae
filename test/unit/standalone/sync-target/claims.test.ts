import fc from 'fast-check';
import { expect, it, vi } from 'vitest';
import { CLUSTER_ID_CLAIM, VERSION_CLAIM } from '../../../../src/api/cluster-claims.js';
import { objectAt, valueAt, type JsonObject } from '../../../../src/api/json.js';
import { parseSyncTarget } from '../../../../src/api/sync-target.js';
import {
  formatKeptClaims,
  keptClaimsOf,
  parseKeptClaims,
} from '../../../../src/standalone/sync-target/claims.js';
import {
  clusterStatus,
  newClaimNamesPatch,
  wantedCluster,
} from '../../../../src/standalone/sync-target/managed-cluster.js';
import { MemberClaims } from '../../../../src/standalone/sync-target/member-claims.js';
import type { Claim } from '../../../../src/standalone/sync-target/observation.js';
import { factsOf } from './facts-of.js';

const claim = (name: string, value = 'x'): Claim => ({ name, value });
const stated = (name: string, value = 'x', labels = {}) => ({ metadata: { name, labels }, spec: { value } });

/** Makes the first of the controller's three writes, as a crash might leave them. */
function reconcile(cluster: JsonObject, claims: Claim[], writes = 3): JsonObject {
  const facts = { version: 'v1', capacity: {}, allocatable: {}, claims };
  const observation = { state: 'Ready', message: '', facts } as const;
  const target = parseSyncTarget({ metadata: { name: 'east' } });
  const steps = [
    (seen: JsonObject) => ({ ...seen, ...newClaimNamesPatch(seen, observation) }),
    (seen: JsonObject) => ({ ...seen, status: clusterStatus(seen, observation, 0) }),
    (seen: JsonObject) => wantedCluster(seen, { target, namespaceUid: '1', observation, now: 0 }),
  ];
  return steps.slice(0, writes).reduce<JsonObject>((seen, step) => step(seen), cluster);
}

it("keeps an administrator's claim and the id, and no claim that the member has dropped, wherever a pass stops", () => {
  const reports = fc.subarray(['a', 'b', 'c']).map((names) => names.map((name) => claim(name)));
  const passes = fc.array(fc.tuple(reports, fc.integer({ min: 0, max: 3 })));
  fc.assert(
    fc.property(passes, reports, (interrupted, last) => {
      let cluster = reconcile({ status: { clusterClaims: [claim('added')] } }, [claim(CLUSTER_ID_CLAIM)]);
      for (const [claims, writes] of interrupted) cluster = reconcile(cluster, claims, writes);
      cluster = reconcile(cluster, last);
      expect(valueAt(cluster, 'status', 'clusterClaims')).toEqual([
        claim(CLUSTER_ID_CLAIM),
        ...last,
        claim('added'),
      ]);
      expect(objectAt(reconcile(cluster, last), 'status')).toEqual(cluster.status);
    }),
    { seed: 1 },
  );
});

it("gives a member's claim the place of an added one", () => {
  const cluster = reconcile({ status: { clusterClaims: [claim('a', 'added')] } }, [claim('a', 'own')]);
  expect(valueAt(cluster, 'status', 'clusterClaims')).toEqual([claim('a', 'own')]);
  expect(keptClaimsOf(cluster)).toEqual([]);
});

it("takes the id from the member's claim if that may leave the member, and else from kube-system", () => {
  const idOf = (...objects: JsonObject[]) => factsOf('v1', [], objects, 'uid').claims[0];
  const spokeOnly = { 'open-cluster-management.io/spoke-only': '' };
  expect(idOf(stated(CLUSTER_ID_CLAIM, 'own'))).toEqual(claim(CLUSTER_ID_CLAIM, 'own'));
  expect(idOf(stated(CLUSTER_ID_CLAIM, 'own', spokeOnly))).toEqual(claim(CLUSTER_ID_CLAIM, 'uid'));
  expect(idOf()).toEqual(claim(CLUSTER_ID_CLAIM, 'uid'));
});

it('sends an agent all of the added claims or none', () => {
  const claims = (length: number) =>
    Array.from({ length }, (_, index) => claim(`c${index}`, 'x'.repeat(1024)));
  expect(parseKeptClaims(formatKeptClaims(claims(50)))).toEqual(claims(50));
  expect(parseKeptClaims(formatKeptClaims(claims(70)))).toBeUndefined();
});

it('has no claims until both the member and the hub have been heard, and announces only changes', async () => {
  const claims = new MemberClaims();
  const listener = vi.fn();
  claims.subscribe(listener);
  claims.setKept([claim('added')]);
  await expect(claims.read()).rejects.toThrow('not been read');
  for (let times = 0; times < 2; times++) claims.setReported(factsOf('v1', [], [stated('own')], 'uid'));
  expect(Object.fromEntries(await claims.read())).toEqual({
    [CLUSTER_ID_CLAIM]: 'uid',
    [VERSION_CLAIM]: 'v1',
    added: 'x',
  });
  expect(listener).toHaveBeenCalledTimes(2);
  claims.setKept(undefined);
  await expect(claims.read()).rejects.toThrow('not sent');
});
