import { z } from 'zod';
import {
  parseAutomation,
  POLICY_AUTOMATIONS,
  RERUN_ANNOTATION,
  type PolicyAutomation,
} from '../api/automation.js';
import { valueAt, type JsonObject } from '../api/json.js';
import { jsonObjectSchema, ordinalOf, versionOf } from '../api/object.js';
import { parseTime } from '../api/time.js';
import type { KubeClient } from '../kube/client.js';
import { hasStatus } from '../kube/errors.js';
import { byName } from '../kube/paths.js';
import { readEvents } from '../kube/watch-stream.js';
import { withChildAbort } from '../runtime/signals.js';
import { recordsRun } from './decide.js';
import type { PastJob } from './past-jobs.js';

const REPLAY_TIMEOUT_SECONDS = 5;

const managedFieldsSchema = z
  .array(z.object({ time: z.string().optional(), fieldsV1: jsonObjectSchema.optional() }))
  .catch([]);

/** How to tell that the write which follows a job was made. */
export interface FollowUp {
  /** Holds for the version that the write left. */
  readonly shownBy: (version: PolicyAutomation) => boolean;
  /** The best judgement from the stored object alone. */
  readonly likely: (stored: JsonObject, job: PastJob) => boolean;
}

export const RERUN_REMOVED: FollowUp = {
  shownBy: ({ rerun }) => !rerun,
  likely(stored, { createdAt }) {
    const setAt = lastWriteOf(stored, 'f:metadata', 'f:annotations', `f:${RERUN_ANNOTATION}`);
    return setAt === undefined || setAt > createdAt;
  },
};

export function runRecorded(clusters: readonly string[]): FollowUp {
  return {
    shownBy: (version) => recordsRun(version, clusters),
    likely(stored, { createdAt }) {
      const writtenAt = lastWriteOf(stored, 'f:status');
      return writtenAt === undefined ? stored.status !== undefined : writtenAt >= createdAt;
    },
  };
}

/**
 * Whether a job's follow-up was written, even if it has been undone since. The automation alone cannot tell:
 * a rerun annotation that was never removed looks like one that was set again. So the versions since the
 * job are replayed, and if the server no longer has them, the times in `managedFields` decide.
 */
export async function wasFollowedUp(
  client: KubeClient,
  automation: PolicyAutomation,
  job: PastJob,
  followUp: FollowUp,
  signal: AbortSignal,
): Promise<boolean> {
  if (followUp.shownBy(automation)) return true;
  const current = ordinalOf(automation.resourceVersion);
  if (job.version === current) return false;
  if (job.version > 0n && job.version < current) {
    const shown = await replay(client, automation, job.version, followUp, signal);
    if (shown !== undefined) return shown;
  }
  const { namespace, name } = automation;
  const stored = await client.get(POLICY_AUTOMATIONS, { namespace, name }, { signal });
  if (!stored) throw new Error('the PolicyAutomation is gone');
  return followUp.likely(stored, job);
}

/** Resolves to `undefined` if the versions up to the automation's cannot all be had. */
function replay(
  client: KubeClient,
  automation: PolicyAutomation,
  since: bigint,
  { shownBy }: FollowUp,
  parent: AbortSignal,
): Promise<boolean | undefined> {
  return withChildAbort(parent, async (watching) => {
    const until = ordinalOf(automation.resourceVersion);
    let shown: boolean | undefined;
    try {
      const stream = await client.watch(POLICY_AUTOMATIONS, {
        namespace: automation.namespace,
        fieldSelector: byName(automation.name),
        resourceVersion: String(since),
        timeoutSeconds: REPLAY_TIMEOUT_SECONDS,
        signal: watching.signal,
      });
      await readEvents(stream, ({ type, object }) => {
        if (shown !== undefined) return;
        if (type === 'MODIFIED' && shownBy(parseAutomation(object))) shown = true;
        else if (ordinalOf(versionOf(object).resourceVersion) >= until) shown = false;
        if (shown !== undefined) watching.abort();
      });
    } catch (error) {
      if (shown === undefined && !hasStatus(error, 410)) throw error;
    }
    return shown;
  });
}

/** When a manager of the field last wrote anything, by the server's clock. */
function lastWriteOf(object: JsonObject, ...field: readonly string[]): number | undefined {
  const times = managedFieldsSchema
    .parse(valueAt(object, 'metadata', 'managedFields'))
    .flatMap(({ time, fieldsV1 }) => (valueAt(fieldsV1, ...field) ? (parseTime(time) ?? []) : []));
  return times.length > 0 ? Math.max(...times) : undefined;
}
