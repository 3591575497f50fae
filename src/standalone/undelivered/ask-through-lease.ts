import { randomUUID } from 'node:crypto';
import { z } from 'zod';
import { stringAt, type JsonObject } from '../../api/json.js';
import { LEASES, OWN_GROUP } from '../../api/resources.js';
import { HEARTBEAT_LEASE } from '../../api/sync-target-names.js';
import type { KubeClient } from '../../kube/client.js';
import { sleep, type Clock } from '../../runtime/clock.js';
import type { UndeliveredPolicy } from '../syncer/options.js';

/**
 * An agent can read no root, so it asks the operator through its Lease. It sets the question to a new id, and the
 * operator answers under that id. Without an operator there is no answer, and so nothing is pruned.
 */
const QUESTION_ANNOTATION = `${OWN_GROUP}/undelivered-question`;
const ANSWER_ANNOTATION = `${OWN_GROUP}/undelivered-answer`;
const MAX_ANSWER_LENGTH = 100_000;
const POLL_GAPS_MS = [100, 200, 400, 800, 1600, 3200];

const wantSchema = z.object({
  group: z.string().optional(),
  kind: z.string().optional(),
  namespace: z.string().optional(),
  name: z.string().optional(),
  isCertain: z.boolean(),
});
const answerSchema = z.object({
  id: z.string(),
  policies: z.array(
    z.object({ replica: z.string(), wants: z.array(wantSchema), isRolledBack: z.boolean().optional() }),
  ),
});

function answerIn(lease: JsonObject): z.infer<typeof answerSchema> | undefined {
  try {
    return answerSchema.parse(
      JSON.parse(stringAt(lease, 'metadata', 'annotations', ANSWER_ANNOTATION) ?? ''),
    );
  } catch {
    return undefined;
  }
}

/** The id of the question on this Lease, unless it has its answer. */
export function openQuestionIn(lease: JsonObject): string | undefined {
  const id = stringAt(lease, 'metadata', 'annotations', QUESTION_ANNOTATION);
  return id !== undefined && id.length <= 64 && answerIn(lease)?.id !== id ? id : undefined;
}

/** The operator's side. Where the wants do not fit, each policy counts as wanting anything. */
export function answerQuestion(
  hub: KubeClient,
  cluster: string,
  { id, policies }: { readonly id: string; readonly policies: readonly UndeliveredPolicy[] },
  signal: AbortSignal,
): Promise<JsonObject> {
  const whole = JSON.stringify({ id, policies });
  const vague = policies.map((policy) => ({ ...policy, wants: [{ isCertain: false }] }));
  const answer = whole.length <= MAX_ANSWER_LENGTH ? whole : JSON.stringify({ id, policies: vague });
  const patch = { metadata: { annotations: { [ANSWER_ANNOTATION]: answer } } };
  return hub.patch(LEASES, { namespace: cluster, name: HEARTBEAT_LEASE }, patch, { signal });
}

/** The agent's side. It may only patch its Lease, so it reads with an empty patch. */
export async function askForUndelivered(
  hub: KubeClient,
  cluster: string,
  clock: Clock,
  signal: AbortSignal,
): Promise<readonly UndeliveredPolicy[]> {
  const [id, target] = [randomUUID(), { namespace: cluster, name: HEARTBEAT_LEASE }];
  await hub.patch(LEASES, target, { metadata: { annotations: { [QUESTION_ANNOTATION]: id } } }, { signal });
  for (const gapMs of POLL_GAPS_MS) {
    await sleep(clock, gapMs, signal);
    const answer = answerIn(await hub.patch(LEASES, target, {}, { signal }));
    if (answer?.id === id) return answer.policies;
  }
  throw new Error(
    'the operator on the hub does not say which policies are still to come, so nothing is pruned',
  );
}
