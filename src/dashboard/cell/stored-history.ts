import type { ClientBase } from 'pg';
import { z } from 'zod';
import type { ObjectName } from '../../api/object.js';
import { jsonColumn, selectRows } from '../../history/database/rows.js';
import { inSnapshot } from '../../history/database/snapshot.js';
import { readSpecFactsOf } from '../../history/secrets/spec-facts.js';
import { servedText } from '../../history/secrets/stored-text.js';
import type { CellDetail } from './wire.js';

const MOST_HISTORY = 50;
const LONGEST_MESSAGE = 4000;

const EVENTS = `compliance_events e JOIN clusters c ON c.id = e.cluster_id
  JOIN parent_policies r ON r.id = e.parent_policy_id JOIN policies p ON p.id = e.policy_id`;

const historyRow = z.object({
  time: z.string(),
  template: z.string(),
  compliance: z.string(),
  message: z.string(),
  metadata: jsonColumn,
  policyId: z.number(),
});

export function storedHistory(
  client: ClientBase,
  root: ObjectName,
  cluster: string,
): Promise<CellDetail['history']> {
  return inSnapshot(client, async () => {
    const events = await selectRows(
      client,
      historyRow,
      `SELECT to_char(e.timestamp, 'YYYY-MM-DD"T"HH24:MI:SS.MS"Z"') AS time, p.name AS template, e.compliance,
         left(e.message, ${2 * LONGEST_MESSAGE}) AS message, e.metadata::text, p.id AS "policyId"
       FROM ${EVENTS} WHERE c.name = $1 AND r.namespace = $2 AND r.name = $3
       ORDER BY e.timestamp DESC, e.id DESC LIMIT ${MOST_HISTORY}`,
      [cluster, root.namespace, root.name],
    );
    const facts = await readSpecFactsOf(
      client,
      events.map(({ policyId }) => policyId),
    );
    return events.map(({ time, template, compliance, policyId, ...text }) => {
      const { message } = servedText(text, facts.get(policyId));
      return { time, template, compliance, message: message.slice(0, LONGEST_MESSAGE) };
    });
  });
}
