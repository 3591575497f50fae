// Only the hub knows which values a `lookup` has left in a replica in clear. It tells the replica's readers where
// they stand, which gives nothing away that the replica does not.
import { z } from 'zod';
import { isJsonArray, isJsonObject, type Json } from '../../api/json.js';
import type { PolicySpec } from '../../api/policy.js';
import { documentSearchOf } from './redact.js';

/** Keeps the annotation under about 20 kB. */
const MAX_POSITIONS = 1000;

/** Each is the number of a string, and the start and end of a value in it. */
const positionsSchema = z.array(z.tuple([z.int(), z.int(), z.int()])).max(MAX_POSITIONS);

function* stringsIn(value: Json | undefined): Generator<string> {
  if (typeof value === 'string') yield value;
  if (isJsonArray(value)) for (const item of value) yield* stringsIn(item);
  if (!isJsonObject(value)) return;
  for (const key of Object.keys(value).sort())
    if (value[key] !== undefined) yield* stringsIn([key, value[key]]);
}

/** History ids go into the definitions' metadata, so only their specs are counted. */
function stringsOf(spec: PolicySpec): string[] {
  return spec['policy-templates'].flatMap(({ objectDefinition }) => [...stringsIn(objectDefinition.spec)]);
}

/** The value of the annotation `secret-positions`, with one position for each distinct text. */
export function secretPositionsOf(spec: PolicySpec, secrets: readonly string[]): string | undefined {
  if (secrets.length === 0) return undefined;
  const [search, positions] = [documentSearchOf(secrets, []), new Map<string, number[]>()];
  for (const [index, text] of stringsOf(spec).entries())
    for (const { start, end } of search.find(text))
      positions.set(text.slice(start, end), [index, start, end]);
  return positions.size > 0 ? JSON.stringify([...positions.values()].slice(0, MAX_POSITIONS)) : undefined;
}

function parsed<T>(schema: z.ZodType<T>, json: string): T | undefined {
  try {
    return schema.safeParse(JSON.parse(json)).data;
  } catch {
    return undefined;
  }
}

/** The values at those positions. One that stands escaped in raw text is also given as a cluster reads it. */
export function secretsAt(spec: PolicySpec, annotation: string | undefined): string[] {
  const positions = annotation === undefined ? undefined : parsed(positionsSchema, annotation);
  if (!positions) return [];
  const strings = stringsOf(spec);
  const found = positions.map(([index, start, end]) => strings[index]?.slice(start, end) ?? '');
  return [...new Set(found.flatMap((text) => [text, parsed(z.string(), `"${text}"`) ?? '']))].filter(Boolean);
}

/** The annotation for a spec that has the same secrets as another, and perhaps more or fewer strings before them. */
export function movedPositions(
  annotation: string | undefined,
  from: PolicySpec,
  to: PolicySpec,
): string | undefined {
  if (annotation === undefined || stringsOf(from).length === stringsOf(to).length) return annotation;
  return secretPositionsOf(to, secretsAt(from, annotation));
}
