// Rewrites stored rows to what readers are served of them. It deletes no row and changes no id.
import type { ClientBase } from 'pg';
import { z } from 'zod';
import { isJsonObject, jsonEqual } from '../../api/json.js';
import { redactJson } from '../../encryption/redaction/redact.js';
import { lock } from '../database/locks.js';
import {
  bigintColumn,
  jsonColumn,
  messageHash,
  selectRows,
  storableJson,
  storableText,
} from '../database/rows.js';
import { MAY_HOLD_SECRETS, readSpecFacts, type FactsByPolicy } from './spec-facts.js';
import { markedAsChecked, SCRUBBED_KEY, servedText, type EventText, type SpecFacts } from './stored-text.js';

/** Small enough that the operator's own writes wait only briefly for the locks. */
const BATCH = 100;
const IDLE_LIMIT_MS = 15_000;

/** How many rows have changed, or in a dry run would. */
export interface ScrubCounts {
  readonly specs: number;
  /** Events with a secret in the message or the metadata, or with a message that may quote one. */
  readonly events: number;
}

const eventRow = z.object({
  id: bigintColumn,
  policyId: z.number(),
  message: z.string(),
  metadata: jsonColumn,
});
const specRow = z.object({ id: z.number(), spec: jsonColumn });

const EVENTS = `
SELECT id::bigint, policy_id AS "policyId", message, metadata::text FROM compliance_events
WHERE id > $1::bigint AND (policy_id = ANY ($2::integer[]) OR metadata::text ${MAY_HOLD_SECRETS}) ORDER BY id LIMIT ${BATCH}`;

const SPECS = `SELECT id, spec::text FROM specs WHERE id > $1 AND spec::text ${MAY_HOLD_SECRETS} ORDER BY id LIMIT ${BATCH}`;

/** It changes nothing if another event would then have the same unique key. */
const UPDATE_EVENT = `
UPDATE compliance_events e SET message = $2, message_hash = $3, metadata = $4 WHERE id = $1 AND NOT EXISTS (
  SELECT FROM compliance_events o WHERE o.id <> e.id AND o.message_hash = $3
    AND (o.cluster_id, o.policy_id, o.compliance, o.timestamp) = (e.cluster_id, e.policy_id, e.compliance, e.timestamp)
    AND o.parent_policy_id IS NOT DISTINCT FROM e.parent_policy_id)`;

const UPDATE_SPEC =
  'UPDATE specs SET spec = $2 WHERE id = $1 AND NOT EXISTS (SELECT FROM specs WHERE spec = $2 AND id <> $1)';

/** Holds the lock that the operator takes for the same table, so that it cannot add an equal row meanwhile. */
async function write(
  client: ClientBase,
  name: 'catalog' | 'events',
  work: () => Promise<void>,
): Promise<void> {
  await client.query(`BEGIN; SET LOCAL idle_in_transaction_session_timeout = ${IDLE_LIMIT_MS}`);
  try {
    await lock(client, name);
    await work();
    await client.query('COMMIT');
  } catch (error) {
    await client.query('ROLLBACK').catch(() => undefined);
    throw error;
  }
}

/** Once the spec is scrubbed, only the mark tells readers that a refusal has been checked. */
function scrubbedText(event: EventText, facts: SpecFacts | undefined): EventText {
  const { message, metadata } = servedText(event, facts);
  const canMark = facts && (metadata === null || isJsonObject(metadata));
  return { message, metadata: canMark ? markedAsChecked(message, metadata) : metadata };
}

async function updateEvent(client: ClientBase, id: bigint, { message, metadata }: EventText): Promise<void> {
  for (const text of [message, `${message} (event ${id.toString()})`].map(storableText)) {
    const { rowCount } = await client.query(UPDATE_EVENT, [
      id,
      text,
      messageHash(text),
      storableJson(metadata),
    ]);
    if (rowCount !== 0) return;
  }
}

async function scrubEvents(client: ClientBase, facts: FactsByPolicy, dryRun: boolean): Promise<number> {
  const policyIds = [...facts.keys()];
  let count = 0;
  for (let after: bigint | undefined = -(2n ** 63n); after !== undefined;) {
    const events: z.infer<typeof eventRow>[] = await selectRows(client, eventRow, EVENTS, [after, policyIds]);
    const changes = events
      .map((event) => ({ event, text: scrubbedText(event, facts.get(event.policyId)) }))
      .filter(
        ({ event, text }) => text.message !== event.message || !jsonEqual(text.metadata, event.metadata),
      );
    count += changes.length;
    if (!dryRun && changes.length > 0) {
      await write(client, 'events', async () => {
        for (const { event, text } of changes) await updateEvent(client, event.id, text);
      });
    }
    after = events.at(-1)?.id;
  }
  return count;
}

async function scrubSpecs(client: ClientBase, dryRun: boolean): Promise<number> {
  let count = 0;
  for (let after: number | undefined = -(2 ** 31); after !== undefined;) {
    const rows: z.infer<typeof specRow>[] = await selectRows(client, specRow, SPECS, [after]);
    const changes = rows.flatMap(({ id, spec }) => {
      const scrubbed = isJsonObject(spec) ? redactJson(spec) : undefined;
      return scrubbed && !jsonEqual(scrubbed, spec) ? [{ id, scrubbed }] : [];
    });
    count += changes.length;
    if (!dryRun && changes.length > 0) {
      await write(client, 'catalog', async () => {
        for (const { id, scrubbed } of changes) {
          const { rowCount } = await client.query(UPDATE_SPEC, [id, storableJson(scrubbed)]);
          // Merging equal specs would merge their policies, whose ids replicas and agents still cite.
          if (rowCount === 0)
            await client.query(UPDATE_SPEC, [id, storableJson({ ...scrubbed, [SCRUBBED_KEY]: id })]);
        }
      });
    }
    after = rows.at(-1)?.id;
  }
  return count;
}

/**
 * The events come first, since only their specs tell which values to hide. A scrub that is cut off can therefore
 * be run again. The client must not be in a transaction.
 */
export async function scrub(
  client: ClientBase,
  { dryRun }: { readonly dryRun: boolean },
): Promise<ScrubCounts> {
  const facts = await readSpecFacts(client, () => 'true');
  const events = await scrubEvents(client, facts, dryRun);
  return { specs: await scrubSpecs(client, dryRun), events };
}
