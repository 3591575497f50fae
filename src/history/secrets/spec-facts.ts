import type { ClientBase } from 'pg';
import { z } from 'zod';
import { isJsonObject } from '../../api/json.js';
import { jsonColumn, selectRows, statement, type Sql } from '../database/rows.js';
import { factsOfSpec, type SpecFacts } from './stored-text.js';

const BATCH = 200;
/** A quick test, which spares the reading of most specs. Every text that redaction would change passes it. */
export const MAY_HOLD_SECRETS = `~ 'Secret|stringData|ocm_encrypted|redacted|withheld'`;

const policyRow = z.object({ id: z.number(), name: z.string(), spec: jsonColumn });

/** By policy id. A policy that has nothing to do with secrets is absent. */
export type FactsByPolicy = ReadonlyMap<number, SpecFacts>;

async function* readPolicies(
  client: ClientBase,
  where: Sql,
): AsyncIterable<{ id: number; name: string; facts: SpecFacts }> {
  const from = 'FROM policies p JOIN specs s ON s.id = p.spec_id';
  const candidates = await selectRows(
    client,
    z.object({ id: z.number() }),
    ...statement((bind) => `SELECT p.id ${from} WHERE ${where(bind)} AND s.spec::text ${MAY_HOLD_SECRETS}`),
  );
  for (let start = 0; start < candidates.length; start += BATCH) {
    const ids = candidates.slice(start, start + BATCH).map(({ id }) => id);
    const sql = `SELECT p.id, p.name, s.spec::text ${from} WHERE p.id = ANY ($1)`;
    for (const { id, name, spec } of await selectRows(client, policyRow, sql, [ids])) {
      const facts = isJsonObject(spec) ? factsOfSpec(spec) : undefined;
      if (facts) yield { id, name, facts };
    }
  }
}

/**
 * Of the policies `p` that meet the condition. A report can be filed under a later version than the one that it
 * quotes, so a version with values in clear gets those of every version of that name.
 */
export async function readSpecFacts(client: ClientBase, where: Sql): Promise<FactsByPolicy> {
  const found = new Map<number, SpecFacts>();
  const namesInClear = new Map<number, string>();
  for await (const { id, name, facts } of readPolicies(client, where)) {
    found.set(id, facts);
    if (facts.typed.length > 0) namesInClear.set(id, name);
  }
  if (namesInClear.size === 0) return found;

  const valuesByName = new Map([...namesInClear.values()].map((name) => [name, new Set<string>()]));
  const versions = readPolicies(client, (bind) => `p.name = ANY (${bind([...valuesByName.keys()])})`);
  for await (const { name, facts } of versions)
    for (const value of facts.typed) valuesByName.get(name)?.add(value);
  const typedByName = new Map([...valuesByName].map(([name, values]) => [name, [...values]]));
  for (const [id, facts] of found) {
    const name = namesInClear.get(id);
    if (name !== undefined) found.set(id, { ...facts, typed: typedByName.get(name) ?? facts.typed });
  }
  return found;
}

/** An id that no row can have is left out, since replicas and agents may cite any number. */
export async function readSpecFactsOf(
  client: ClientBase,
  policyIds: readonly number[],
): Promise<FactsByPolicy> {
  const ids = [...new Set(policyIds)].filter((id) => Number.isSafeInteger(id));
  return ids.length === 0
    ? new Map()
    : readSpecFacts(client, (bind) => `p.id = ANY (${bind(ids)}::bigint[])`);
}
