import { describe, expect, it } from 'vitest';
import { SET_LABEL } from '../../../../src/api/cluster-resources.js';
import { valueAt, type JsonObject } from '../../../../src/api/json.js';
import { OWNER_LABEL, REPORT_ANNOTATION } from '../../../../src/api/sync-target-names.js';
import { parseSyncTarget } from '../../../../src/api/sync-target.js';
import { formatTime } from '../../../../src/api/time.js';
import { AgentHeartbeat } from '../../../../src/standalone/sync-target/agent-heartbeat.js';
import { parseLease } from '../../../../src/standalone/sync-target/cache.js';
import { TAINTS, wantedCluster } from '../../../../src/standalone/sync-target/managed-cluster.js';
import {
  formatStoredKubeconfig,
  isRenewalOf,
  parseStoredKubeconfig,
} from '../../../../src/standalone/sync-target/stored-kubeconfig.js';
import { dueRenewal, longestCheckGapMs } from '../../../../src/token/stored-token.js';
import { FakeClock } from '../../../support/fake-clock.js';
import { factsOf } from './facts-of.js';

describe('a stored kubeconfig', () => {
  const text = formatStoredKubeconfig({ server: 'https://east.invalid', ca: 'authority' }, 'hidden');

  it.each(['exec', 'auth-provider', 'tokenFile', 'client-certificate', 'client-key', 'as'])(
    'is refused with %s',
    (field) => {
      expect(() => parseStoredKubeconfig(text.replace('token:', `${field}: x\n      token:`))).toThrow(
        `"${field}"`,
      );
    },
  );

  it('is refused with the path of an authority', () => {
    expect(() => parseStoredKubeconfig(text.replace('-data', ''))).toThrow('"certificate-authority"');
  });

  it('is never quoted', () => {
    expect(() => parseStoredKubeconfig('token: *hidden')).toThrow(/^The kubeconfig is not valid YAML\.$/);
  });
});

it('renews a token halfway, with the same anchor', () => {
  const secret = { name: 'anchor', uid: '1' };
  const claims = {
    iat: 100,
    exp: 300,
    'kubernetes.io': { namespace: 'n', serviceaccount: { name: 'a' }, secret },
  };
  const token = `x.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.x`;
  expect(dueRenewal(token, 199_999)).toBeUndefined();
  expect(dueRenewal(token, 200_000)).toEqual({ account: { namespace: 'n', name: 'a' }, anchor: secret });
  expect(dueRenewal('opaque', Infinity)).toBeUndefined();
  expect(longestCheckGapMs(token)).toBeLessThan(100_000 / 2);
  expect(longestCheckGapMs('opaque')).toBe(Infinity);
});

it('takes only a token of the same account on the same server for a renewal', () => {
  const kubeconfig = (uid: string | undefined, iat: number, server = 'https://east.invalid') => {
    const claims = { iat, exp: 9, 'kubernetes.io': { namespace: 'n', serviceaccount: { name: 'a', uid } } };
    const token = `x.${Buffer.from(JSON.stringify(claims)).toString('base64url')}.x`;
    return parseStoredKubeconfig(formatStoredKubeconfig({ server }, token));
  };
  expect(isRenewalOf(kubeconfig('1', 2), kubeconfig('1', 1))).toBe(true);
  expect(isRenewalOf(kubeconfig('2', 2), kubeconfig('1', 1))).toBe(false);
  expect(isRenewalOf(kubeconfig('1', 2, 'https://west.invalid'), kubeconfig('1', 1))).toBe(false);
  expect(isRenewalOf(kubeconfig(undefined, 2), kubeconfig(undefined, 1))).toBe(false);
});

describe('the ManagedCluster', () => {
  const keep = (existing: JsonObject, spec: JsonObject, now = 0) =>
    wantedCluster(existing, {
      target: parseSyncTarget({ metadata: { name: 'east' }, spec }),
      namespaceUid: '1',
      observation: { state: 'Ready', message: '' },
      now,
    });

  it('loses only the labels that came from cells, and takes no set from them', () => {
    const first = keep({ metadata: { labels: { theirs: 'x' } } }, { cells: { old: 'x' } });
    const second = keep(first, { cells: { new: 'x' } });
    expect(valueAt(second, 'metadata', 'labels')).toEqual({ theirs: 'x', new: 'x', [OWNER_LABEL]: 'east' });
    expect(keep(second, { cells: { [SET_LABEL]: 'other' } })).toEqual(second);
  });

  it("is drained from evictAfter, and keeps others' taints and the times of ours", () => {
    const theirs = { key: 'theirs', effect: 'NoSelect' };
    const spec = { unschedulable: true, evictAfter: formatTime(5000) };
    const cordoned = keep({ spec: { taints: [theirs] } }, spec);
    expect(keep(cordoned, spec, 4999)).toEqual(cordoned);
    expect(valueAt(keep(cordoned, spec, 5000), 'spec', 'taints')).toEqual([
      theirs,
      { key: TAINTS.cordoned, effect: 'NoSelectIfNew', timeAdded: formatTime(0) },
      { key: TAINTS.drained, effect: 'NoSelect', timeAdded: formatTime(5000) },
    ]);
  });
});

it("times an agent by the hub's clock, and distrusts its report", () => {
  const lease = (renewTime: string, report = '{"state":"Ready","message":""}') =>
    parseLease({ metadata: { annotations: { [REPORT_ANNOTATION]: report } }, spec: { renewTime } });
  const clock = new FakeClock();
  const heartbeat = new AgentHeartbeat(clock, lease('old'));
  expect(heartbeat.observe(lease('old'), 1)).toBeUndefined();
  expect(heartbeat.observe(lease('2999-01-01T00:00:00Z'), 1)).toMatchObject({
    state: 'Ready',
    heardAt: clock.now(),
  });
  clock.advance(5000);
  expect(heartbeat.observe(lease('2999-01-01T00:00:00Z'), 1)?.state).toBe('HeartbeatLost');
  expect(heartbeat.observe(lease('new', '{"state":"Fine"}'), 1)?.state).toBe('InvalidReport');
});

it('sums capacity over all nodes, and allocatable over the schedulable ones', () => {
  const amounts = { cpu: '1250m', memory: '1Gi' };
  const status = { capacity: amounts, allocatable: amounts };
  expect(factsOf('v1', [{ status }, { status, spec: { unschedulable: true } }], [])).toMatchObject({
    capacity: { cpu: '2500m', memory: '2097152Ki' },
    allocatable: { cpu: '1250m', memory: '1048576Ki' },
  });
});
