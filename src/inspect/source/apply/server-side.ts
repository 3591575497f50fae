import { decodeObject } from '../../../api/json-codec.js';
import {
  isJsonArray,
  isJsonObject,
  jsonEqual,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import { isWhole, within } from './managers.js';

/** Sets of fields at one place in an object: those of whoever applies it, and those of everyone else. */
export interface Ownership {
  readonly own: readonly JsonObject[];
  readonly others: readonly JsonObject[];
}

function under({ own, others }: Ownership, member: string): Ownership {
  return { own: within(own, member), others: within(others, member) };
}

/** Items are matched by key. One that only others want keeps its place after the item before it. */
function mergeList(
  current: readonly Json[],
  wanted: readonly Json[],
  ownership: Ownership,
  members: readonly string[],
): Json[] {
  const keys = members.map((member) => ({ member, key: Object.entries(decodeObject(member.slice(2))) }));
  const memberOf = (item: Json): string | undefined =>
    keys.find(({ key }) => key.every(([name, value]) => jsonEqual(valueAt(item, name), value)))?.member;
  const result = wanted.map((item) => ({ member: memberOf(item), item }));
  let next = 0;
  for (const item of current) {
    const member = memberOf(item);
    const index = member === undefined ? -1 : result.findIndex((one) => one.member === member);
    const merged =
      member === undefined ? item : mergeValue(item, result[index]?.item, under(ownership, member));
    if (merged === undefined) continue;
    if (index < 0) result.splice(next++, 0, { member, item: merged });
    else [result[index], next] = [{ member, item: merged }, index + 1];
  }
  return result.map(({ item }) => item);
}

function mergeValue(
  current: Json | undefined,
  wanted: Json | undefined,
  ownership: Ownership,
): Json | undefined {
  const { own, others } = ownership;
  if (wanted === undefined && own.length === 0) return current;
  if ((wanted ?? undefined) === undefined && others.length === 0) return undefined;
  const sets = [...own, ...others];
  const isAtomic = sets.length > 0 && sets.every(isWhole);
  const members = new Set(sets.flatMap(Object.keys).filter((member) => member.startsWith('k:')));
  if (isJsonArray(current) && members.size > 0)
    return mergeList(current, isJsonArray(wanted) ? wanted : [], ownership, [...members]);
  if (isJsonObject(wanted))
    return serverSideMerge(isJsonObject(current) && !isAtomic ? current : {}, wanted, ownership);
  if (isJsonObject(current) && !isAtomic) return serverSideMerge(current, {}, ownership);
  return wanted === undefined ? current : (wanted ?? undefined);
}

/** Server-side apply that forces conflicts. A field that is no longer wanted goes, unless someone else has it too. */
export function serverSideMerge(current: JsonObject, wanted: JsonObject, ownership: Ownership): JsonObject {
  const keys = new Set([...Object.keys(current), ...Object.keys(wanted)]);
  return Object.fromEntries(
    [...keys].flatMap((key) => {
      const value = mergeValue(valueAt(current, key), valueAt(wanted, key), under(ownership, `f:${key}`));
      return value === undefined ? [] : [[key, value]];
    }),
  );
}
