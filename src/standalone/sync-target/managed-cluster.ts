import { conditionsOf, withConditions, type Condition } from '../../api/conditions.js';
import { isJsonArray, objectAt, stringAt, valueAt, type Json, type JsonObject } from '../../api/json.js';
import { compareText, unlessEmpty, without } from '../../api/object.js';
import { OWN_GROUP } from '../../api/resources.js';
import {
  CELLS_ANNOTATION,
  NAMESPACE_ANNOTATION,
  OWNER_LABEL,
  REPORTED_CLAIMS_ANNOTATION,
} from '../../api/sync-target-names.js';
import { cellsProblem, type SyncTarget } from '../../api/sync-target.js';
import { formatTime } from '../../api/time.js';
import { STOCK_TAINTS } from '../../api/well-known.js';
import { formatReportedNames, keptClaimsOf, mergeClaims, reportedNamesOf } from './claims.js';
import type { Observation } from './observation.js';

const AVAILABLE = 'ManagedClusterConditionAvailable';
export const TAINTS = {
  ...STOCK_TAINTS,
  cordoned: `${OWN_GROUP}/cordoned`,
  drained: `${OWN_GROUP}/drained`,
} as const;

export interface ClusterInputs {
  readonly target: SyncTarget;
  readonly namespaceUid: string;
  /** Without one, as just after a start, the cluster's last known availability stands. */
  readonly observation: Observation | undefined;
  readonly now: number;
}

function availability({ state, message }: Observation): Condition {
  const type = AVAILABLE;
  switch (state) {
    case 'Ready':
      return {
        type,
        status: 'True',
        reason: 'ManagedClusterAvailable',
        message: 'Managed cluster is available',
      };
    case 'Unavailable':
      return { type, status: 'False', reason: 'ManagedClusterKubeAPIServerUnavailable', message };
    case 'Unauthorized':
      return { type, status: 'False', reason: state, message };
    case 'HeartbeatLost':
      return { type, status: 'Unknown', reason: 'ManagedClusterLeaseUpdateStopped', message };
    default:
      return { type, status: 'Unknown', reason: state, message };
  }
}

/** Silence keeps new policies away and withdraws none. Only a drain evicts. */
function taintsOf(existing: JsonObject, { target, observation, now }: ClusterInputs): Json[] {
  const available = observation
    ? availability(observation)
    : conditionsOf(existing).find(({ type }) => type === AVAILABLE);
  const status = available?.status ?? 'Unknown';
  const ours = [
    { key: TAINTS.unreachable, effect: 'NoSelectIfNew', applies: status === 'Unknown' },
    { key: TAINTS.unavailable, effect: 'NoSelectIfNew', applies: status === 'False' },
    { key: TAINTS.cordoned, effect: 'NoSelectIfNew', applies: target.unschedulable },
    { key: TAINTS.drained, effect: 'NoSelect', applies: now >= (target.evictAfter ?? Infinity) },
  ];
  const listed = valueAt(existing, 'spec', 'taints');
  const taints = isJsonArray(listed) ? listed : [];
  const addedAt = (key: string): string | undefined =>
    stringAt(
      taints.find((taint) => stringAt(taint, 'key') === key),
      'timeAdded',
    );
  return [
    ...taints.filter((taint) => !ours.some(({ key }) => key === stringAt(taint, 'key'))),
    ...ours
      .filter(({ applies }) => applies)
      .map(({ key, effect }) => ({ key, effect, timeAdded: addedAt(key) ?? formatTime(now) })),
  ];
}

/** The ManagedCluster as it should be, apart from its status. Others' labels and taints stay. */
export function wantedCluster(existing: JsonObject, inputs: ClusterInputs): JsonObject {
  const { target, namespaceUid, observation } = inputs;
  const claimNames = observation?.facts?.claims.map(({ name }) => name);
  const metadata = objectAt(existing, 'metadata');
  const labels = objectAt(metadata, 'labels') ?? {};
  const earlier = stringAt(metadata, 'annotations', CELLS_ANNOTATION) ?? '';
  const valid = cellsProblem(target.cells) === undefined;
  return {
    ...existing,
    metadata: {
      ...metadata,
      name: target.name,
      labels: {
        ...(valid ? { ...without(labels, ...earlier.split(',')), ...target.cells } : labels),
        [OWNER_LABEL]: target.name,
      },
      annotations: {
        ...objectAt(metadata, 'annotations'),
        [CELLS_ANNOTATION]: valid ? Object.keys(target.cells).sort(compareText).join(',') : earlier,
        [NAMESPACE_ANNOTATION]: namespaceUid,
        ...(claimNames && { [REPORTED_CLAIMS_ANNOTATION]: formatReportedNames(claimNames) }),
      },
    },
    spec: {
      ...objectAt(existing, 'spec'),
      hubAcceptsClient: true,
      leaseDurationSeconds: target.heartbeatSeconds,
      taints: unlessEmpty(taintsOf(existing, inputs)),
    },
  };
}

/**
 * The patch that must precede a write of the status, or an empty one. A claim of the member that reached the
 * status before its name was noted would pass for an administrator's after a crash, and never be removed.
 */
export function newClaimNamesPatch(existing: JsonObject, observation: Observation | undefined): JsonObject {
  const noted = reportedNamesOf(existing);
  const added = (observation?.facts?.claims ?? [])
    .map(({ name }) => name)
    .filter((name) => !noted.includes(name));
  if (added.length === 0) return {};
  return {
    metadata: { annotations: { [REPORTED_CLAIMS_ANNOTATION]: formatReportedNames([...noted, ...added]) } },
  };
}

export function clusterStatus(existing: JsonObject, observation: Observation, now: number): JsonObject {
  const { facts, state } = observation;
  const conditions: Condition[] = [
    {
      type: 'HubAcceptedManagedCluster',
      status: 'True',
      reason: 'HubClusterAdminAccepted',
      message: 'Accepted by hub cluster admin',
    },
    availability(observation),
  ];
  if (state === 'Ready') {
    const joined = 'ManagedClusterJoined';
    conditions.push({ type: joined, status: 'True', reason: joined, message: 'Managed cluster joined' });
  }
  return {
    ...objectAt(existing, 'status'),
    conditions: withConditions(conditionsOf(existing), conditions, now),
    ...(facts && {
      version: { kubernetes: facts.version },
      capacity: facts.capacity,
      allocatable: facts.allocatable,
      clusterClaims: unlessEmpty(mergeClaims(facts.claims, keptClaimsOf(existing))),
    }),
  };
}
