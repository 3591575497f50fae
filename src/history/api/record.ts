import type { IncomingMessage, ServerResponse } from 'node:http';
import type { JsonObject } from '../../api/json.js';
import { bearerToken, type TokenReviewer } from '../../kube/token-reviewer.js';
import type { HistoryBackend } from '../backend.js';
import { mayRecord } from './permissions.js';
import {
  echoOf,
  errorMessagesOf,
  newEventOf,
  parsePostedEvent,
  unstorable,
  type PostedEvent,
  type UnknownIds,
} from './posted-event.js';
import { readBody } from './read-body.js';
import { Refusal, REFUSALS } from './refusal.js';

const MAX_ROW_ID = 2 ** 31 - 1;

/** The token is verified before the body is read, and the permission before any id is looked up. */
export async function recordEvent(
  backend: HistoryBackend,
  reviewer: TokenReviewer,
  request: IncomingMessage,
  response: ServerResponse,
): Promise<JsonObject> {
  const token = bearerToken(request.headers.authorization);
  if (token === undefined) throw REFUSALS.unauthorized;
  const everywhere = await mayRecord(reviewer, token);

  const posted = parsePostedEvent(await readBody(request, response));
  const event = newEventOf(posted);
  const cluster = posted.cluster?.name;
  const allowed = everywhere || (!!cluster && (await mayRecord(reviewer, token, cluster)));
  if (!event) throw invalid(posted, allowed ? await unknownIds(backend, posted) : undefined);
  if (!allowed) throw REFUSALS.forbidden;
  if (isImpossible(posted.policy?.id) || isImpossible(posted.parent_policy?.id))
    throw invalid(posted, await unknownIds(backend, posted));
  // Citing another cluster's policy would let the caller read its spec.
  if (
    !everywhere &&
    'id' in event.policy &&
    !(await backend.hasPolicy(event.cluster.name, event.policy.id))
  ) {
    throw invalid(posted, { ...(await unknownIds(backend, posted)), policy: true });
  }

  const outcome = await backend.record(event);
  switch (outcome.kind) {
    case 'stored':
      return echoOf(posted, event, outcome);
    case 'duplicate':
      throw REFUSALS.duplicate;
    case 'unknown-ids':
      throw invalid(posted, outcome);
    case 'unstorable':
      throw unstorable(outcome.reason);
  }
}

function invalid(posted: PostedEvent, unknown: UnknownIds | undefined): Refusal {
  return new Refusal(400, errorMessagesOf(posted, unknown).join('\n'));
}

function isImpossible(id: number | bigint | null | undefined): boolean {
  return !!id && (id < 0 || id > MAX_ROW_ID);
}

/** For an event that will not be recorded, so that its answer still lists every error. */
async function unknownIds(backend: HistoryBackend, posted: PostedEvent): Promise<UnknownIds> {
  const isUnknown = async (
    table: 'parent_policies' | 'policies',
    id: number | bigint | null | undefined,
  ): Promise<boolean> => {
    if (!id) return false;
    if (isImpossible(id)) return true;
    const found = await backend.read((client) => client.query(`SELECT 1 FROM ${table} WHERE id = $1`, [id]));
    return found.rowCount === 0;
  };
  return {
    parent: await isUnknown('parent_policies', posted.parent_policy?.id),
    policy: await isUnknown('policies', posted.policy?.id),
  };
}
