import { conditionsOf, withConditions, type Condition } from '../../api/conditions.js';
import { isJsonObject, jsonEqual, valueAt, type Json, type JsonObject } from '../../api/json.js';
import { unlessEmpty } from '../../api/object.js';
import type { SyncTarget } from '../../api/sync-target.js';
import { formatTime } from '../../api/time.js';
import type { MemberState, Observation } from './observation.js';

type Truth = Condition['status'];

const AUTHORIZED: Partial<Record<MemberState, Truth>> = {
  Ready: 'True',
  Duplicate: 'True',
  Unauthorized: 'False',
  InvalidKubeconfig: 'False',
};
const HEARTBEAT: Partial<Record<MemberState, Truth>> = {
  Ready: 'True',
  Duplicate: 'True',
  Unauthorized: 'True',
  Unavailable: 'True',
  InvalidReport: 'True',
  Unreachable: 'False',
  HeartbeatLost: 'False',
};
const READY: Partial<Record<MemberState, Truth>> = { Ready: 'True', Connecting: 'Unknown' };

export function targetStatus(
  target: SyncTarget,
  observation: Observation,
  now: number,
  further: readonly Condition[] = [],
): JsonObject {
  const { state, message, facts, apis, heardAt } = observation;
  const shared = { reason: state, message, observedGeneration: target.generation };
  const conditions: Condition[] = [
    { ...shared, type: 'Ready', status: READY[state] ?? 'False' },
    { ...shared, type: 'Authorized', status: AUTHORIZED[state] ?? 'Unknown' },
    { ...shared, type: 'HeartbeatHealthy', status: HEARTBEAT[state] ?? 'Unknown' },
    ...further,
  ];
  return {
    ...target.status,
    conditions: withConditions(conditionsOf({ status: target.status }), conditions, now),
    ...(heardAt !== undefined && { lastHeartbeatTime: formatTime(heardAt) }),
    ...(facts && { version: facts.version, capacity: facts.capacity, allocatable: facts.allocatable }),
    ...(apis && { apis: unlessEmpty(apis) }),
  };
}

/** Whether a newer heartbeat is all that tells two versions apart, so that the later calls for no pass. */
export function isOnlyHeartbeat(before: SyncTarget, after: SyncTarget): boolean {
  if (before.generation !== after.generation || before.deleting !== after.deleting) return false;
  const { lastHeartbeatTime, ...others } = mergePatch(before.status, after.status);
  return typeof lastHeartbeatTime === 'string' && Object.keys(others).length === 0;
}

/** The merge patch from one object to another. It is empty if they are equal. */
export function mergePatch(before: JsonObject, after: JsonObject): JsonObject {
  const changes = Object.keys({ ...before, ...after }).flatMap((key): [string, Json][] => {
    const [old, wanted] = [valueAt(before, key), valueAt(after, key)];
    if (jsonEqual(old, wanted)) return [];
    return [[key, isJsonObject(old) && isJsonObject(wanted) ? mergePatch(old, wanted) : (wanted ?? null)]];
  });
  return Object.fromEntries(changes);
}
