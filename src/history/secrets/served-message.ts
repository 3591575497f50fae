import { hash } from 'node:crypto';
import type { ClientBase } from 'pg';
import { z } from 'zod';
import { parseWith } from '../../api/object.js';
import { statement, storableJson, type Sql } from '../database/rows.js';
import { readInBatches } from '../query/cursor.js';
import { readSpecFacts } from './spec-facts.js';
import { CHECKED_KEY, servedMessage } from './stored-text.js';

export const STORED_MESSAGE: Sql = () => 'e.message';

export const IS_CHECKED = `coalesce(e.metadata -> '${CHECKED_KEY}' = 'true', false)`;
const MESSAGE_KEY = `e.policy_id || ':' || ${IS_CHECKED} || ':' || encode(sha256(convert_to(e.message, 'UTF8')), 'hex')`;

const messageRow = z.object({ policyId: z.number(), checked: z.boolean(), message: z.string() });

/**
 * An expression for the message as it is served, for the events `e` that meet the condition. A filter or a sort on
 * the stored message would let a caller work out a hidden secret letter by letter.
 */
export async function servedMessageSql(client: ClientBase, where: Sql): Promise<Sql> {
  const facts = await readSpecFacts(
    client,
    (bind) => `p.id IN (SELECT e.policy_id FROM compliance_events e WHERE ${where(bind)})`,
  );
  if (facts.size === 0) return STORED_MESSAGE;
  const messages = statement(
    (bind) => `SELECT DISTINCT e.policy_id AS "policyId", ${IS_CHECKED} AS checked, e.message
      FROM compliance_events e WHERE ${where(bind)} AND e.policy_id = ANY (${bind([...facts.keys()])}::integer[])`,
  );
  const replacements = new Map<string, string>();
  const policyIds = new Set<number>();
  for await (const rows of readInBatches(client, ...messages)) {
    for (const row of rows) {
      const { policyId, checked, message } = parseWith(messageRow, row, 'a row of the history database');
      const served = servedMessage(message, checked, facts.get(policyId));
      if (served === message) continue;
      replacements.set(`${policyId}:${String(checked)}:${hash('sha256', message, 'hex')}`, served);
      policyIds.add(policyId);
    }
  }
  if (replacements.size === 0) return STORED_MESSAGE;
  const json = storableJson(Object.fromEntries(replacements));
  return (bind) => `CASE WHEN e.policy_id = ANY (${bind([...policyIds])}::integer[])
    THEN coalesce(${bind(json)}::jsonb ->> (${MESSAGE_KEY}), e.message) ELSE e.message END`;
}
