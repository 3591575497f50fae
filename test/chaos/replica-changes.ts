import { isJsonArray, objectAt, valueAt, type Json, type JsonObject } from '../../src/api/json.js';
import { versionOf } from '../../src/api/object.js';
import { POLICIES } from '../../src/api/resources.js';
import { formatTime } from '../../src/api/time.js';
import { LABELS } from '../../src/api/well-known.js';
import { objectPath } from '../../src/kube/paths.js';
import { definition, templates } from '../support/objects.js';
import type { Inputs } from './inputs.js';

/** An agent keeps no more reports than this. Those that roll off unseen cannot be recorded. */
const KEPT_REPORTS = 10;

export const DRIFTS: readonly JsonObject[] = [
  { spec: { remediationAction: 'Enforce' } },
  { spec: templates(definition({ value: 'drifted' })) },
  { metadata: { labels: { added: 'by-hand' } } },
  { metadata: { labels: { [LABELS.clusterName]: null } } },
];

/** Acts on the replica, given as "cluster/root", if the operator has made it by now. */
function ifPresent(
  inputs: Inputs,
  replica: string,
  act: (current: JsonObject) => Promise<string | undefined>,
): Promise<string | undefined> {
  const [cluster = '', root = ''] = replica.split('/');
  return inputs.modify(POLICIES, inputs.scene.replicaName(root), cluster, act);
}

export function report(inputs: Inputs, replica: string, compliance: string): Promise<string | undefined> {
  return ifPresent(inputs, replica, async (current) => {
    const { namespace, name, uid, resourceVersion } = versionOf(current);
    const details = valueAt(current, 'status', 'details');
    const earlier = isJsonArray(details) ? valueAt(details[0], 'history') : undefined;
    const history: readonly Json[] = isJsonArray(earlier) ? earlier : [];
    if (history.length >= KEPT_REPORTS) return undefined;

    const [message, now] = [`r${inputs.ledger.reports.length}`, Date.now()];
    const entry = {
      eventName: `${name}.${(BigInt(now) * 1_000_000n).toString(16)}`,
      lastTimestamp: formatTime(now),
      message: `${compliance}; ${message}`,
    };
    const detail = {
      templateMeta: { name: 'settings' },
      compliant: compliance,
      history: [entry, ...history],
    };
    await inputs.client.patch(
      POLICIES,
      { namespace, name, subresource: 'status' },
      { metadata: { resourceVersion }, status: { compliant: compliance, details: [detail] } },
    );
    inputs.ledger.reports.push({ replica, uid, compliance, message });
    return `${replica} ${entry.message}`;
  });
}

export function editReplica(inputs: Inputs, replica: string, drift: JsonObject): Promise<string | undefined> {
  const { client, ledger } = inputs;
  return ifPresent(inputs, replica, async (current) => {
    const { namespace, name, resourceVersion } = versionOf(current);
    const metadata = { ...objectAt(drift, 'metadata'), resourceVersion };
    const edited = await client.patch(POLICIES, { namespace, name }, { ...drift, metadata });
    ledger.byHand.set(versionOf(edited).resourceVersion, ledger.timeline.now);
    return `${replica} ${JSON.stringify(drift)}`;
  });
}

export function deleteReplica(inputs: Inputs, replica: string): Promise<string | undefined> {
  return ifPresent(inputs, replica, async (current) => {
    const { namespace, name, uid } = versionOf(current);
    // The client's own delete hides a 404, which here means that the operator deleted the replica first.
    await inputs.client.request({
      method: 'DELETE',
      path: objectPath(POLICIES, { namespace, name }),
      body: JSON.stringify({ preconditions: { uid } }),
    });
    inputs.ledger.deleteByHand(replica, uid);
    return replica;
  });
}
