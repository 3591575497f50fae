import { hash } from 'node:crypto';
import type { ClientBase } from 'pg';
import { z } from 'zod';
import { decodeObject, encodeJson } from '../../api/json-codec.js';
import type { Json } from '../../api/json.js';
import { parseWith } from '../../api/object.js';

/** `pg` gives a `bigint` column as text. */
export const bigintColumn = z.string().transform(BigInt);

/** JSON is read as text, because the driver's own parser would round 64-bit integers. */
export const jsonColumn = z
  .string()
  .nullable()
  .transform((text): Json => (text === null ? null : (decodeObject(`{"value":${text}}`).value ?? null)));

/** Adds a parameter to a statement, and gives its placeholder. */
export type Bind = (value: unknown) => string;
/** A piece of SQL. Whatever comes from a client goes through `bind`. */
export type Sql = (bind: Bind) => string;

export function statement(sql: Sql): [text: string, values: unknown[]] {
  const values: unknown[] = [];
  return [sql((value) => `$${values.push(value)}`), values];
}

export async function selectRows<T>(
  client: ClientBase,
  row: z.ZodType<T>,
  sql: string,
  values: readonly unknown[] = [],
): Promise<T[]> {
  const { rows } = await client.query(sql, [...values]);
  return rows.map((value) => parseWith(row, value, 'a row of the history database'));
}

/** PostgreSQL can hold neither NUL nor half a surrogate pair. Each becomes U+FFFD, so the rest is kept. */
export function storableText(text: string): string {
  return text.replace(/[\0\p{Surrogate}]/gu, '\ufffd');
}

/** As `storableText`, for every string in a JSON parameter. */
export function storableJson(value: Json): string {
  return storableJsonText(encodeJson(value));
}

export function storableJsonText(json: string): string {
  return json.replace(/\\(?:(u0000|ud[89a-f][\da-f]{2})|.)/g, (escape, refused) =>
    refused ? '\ufffd' : escape,
  );
}

export function messageHash(message: string): string {
  return hash('sha1', message, 'hex');
}
