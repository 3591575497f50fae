import { versionOf } from '../../api/object.js';
import { parseReplicaStatus } from '../../api/replica-status.js';
import { POLICIES } from '../../api/resources.js';
import { LABELS } from '../../api/well-known.js';
import type { KubeClient } from '../../kube/client.js';
import { unlessNotFound } from '../../kube/errors.js';
import type { Report } from '../providers/provider.js';
import { statusAfter } from './status.js';

const SILENT: Report = {
  compliance: 'Pending',
  message: 'The cluster cannot be reached, so its compliance is unknown',
};

/** Withdraws a silent cluster's Compliant verdicts. Its violations stand. It does no harm to call it again. */
export async function markSilent(
  client: KubeClient,
  cluster: string,
  now: number,
  signal: AbortSignal,
): Promise<void> {
  const replicas = await client.list(POLICIES, {
    namespace: cluster,
    labelSelector: LABELS.rootPolicy,
    signal,
  });
  for (const replica of replicas) {
    const { name, resourceVersion } = versionOf(replica);
    const before = parseReplicaStatus(replica);
    // A template that has yet to report leaves the overall verdict as it was.
    const updates = (before.details ?? []).map(({ templateMeta, compliant }) => ({
      template: templateMeta?.name ?? '',
      reports: (compliant ?? before.compliant) === 'Compliant' ? [SILENT] : [],
      isRevised: false,
    }));
    if (updates.every(({ reports }) => reports.length === 0)) continue;
    const patch = { metadata: { resourceVersion }, status: statusAfter(before, name, updates, now) };
    await unlessNotFound(
      client.patch(POLICIES, { namespace: cluster, name, subresource: 'status' }, patch, { signal }),
    );
  }
}
