import { isJsonArray, isJsonObject, stringAt, valueAt, type Json } from '../../../api/json.js';
import { isQuantity } from '../../../api/quantity.js';
import { emptyMeansAll, isOrdered, ITEM, type Path } from './lists.js';
import { Pairing } from './pairing.js';
import { isSameQuantity } from './quantity.js';

export interface Rules {
  /** Whether the live value may hold nothing more than is stated, and must keep an order that has a meaning. */
  readonly exact: boolean;
  /** Whether `false`, `0`, `null`, `[]` and `{}` match an absent field, for where no dry run can decide. */
  readonly zeroIsAbsent: boolean;
  /** Inside an item that nothing but its content identifies, `{}` is a choice, as in `hostPath: {}`. */
  readonly emptyMapCounts?: boolean;
  /**
   * Supposes that the server turns numbers into quantities, and drops zero values or also replaces them with
   * defaults. Such a match is only a guess, which a dry run must confirm.
   */
  readonly supposing?: 'dropped' | 'defaulted';
}

export const STRICT: Rules = { exact: false, zeroIsAbsent: false };

function isZero(value: Json | undefined): boolean {
  if (isJsonArray(value)) return value.length === 0;
  return isJsonObject(value) ? Object.values(value).every(isZero) : !value;
}

function matchesAbsence(stated: Json, { exact, zeroIsAbsent, emptyMapCounts, supposing }: Rules): boolean {
  if (supposing) return isZero(stated);
  if (stated === null || (isJsonArray(stated) && stated.length === 0)) return exact || zeroIsAbsent;
  if (isJsonObject(stated)) return zeroIsAbsent && !emptyMapCounts && Object.keys(stated).length === 0;
  return zeroIsAbsent && (stated === false || stated === 0);
}

/** Whether the value is an empty map that stands for itself, and not for any map. */
export function statesEmpty(stated: Json, path: Path): boolean {
  if (!isJsonObject(stated) || !emptyMeansAll(path)) return false;
  return path.at(-1) === ITEM ? Object.keys(stated).length === 0 : isZero(stated);
}

/** Whether the live value already is what the definition states. */
export function matches(stated: Json | undefined, live: Json | undefined, rules: Rules, path: Path): boolean {
  if (stated === undefined || stated === live) return true;
  if (live === undefined || live === null) return matchesAbsence(stated, rules);
  if (rules.supposing === 'defaulted' && !stated) return true;
  if (stated === null) return !rules.exact && isJsonObject(live);
  if (isJsonArray(stated)) return isJsonArray(live) && listMatches(stated, live, rules, path);
  if (typeof stated === 'object') {
    if (!isJsonObject(live)) return false;
    if (statesEmpty(stated, path) && !statesEmpty(live, path)) return false;
    return (
      (!rules.exact || Object.keys(live).every((key) => live[key] === null || Object.hasOwn(stated, key))) &&
      Object.keys(stated).every((key) => matches(stated[key], valueAt(live, key), rules, [...path, key]))
    );
  }
  if (typeof live === 'object') return false;
  const text = String(stated);
  if (rules.supposing && text === String(live)) return true;
  if ((typeof stated === 'string' || rules.supposing) && path.at(-1) !== ITEM && isQuantity(text))
    return typeof live === 'string' && isSameQuantity(text, live, path);
  return text === String(live);
}

function listMatches(stated: readonly Json[], live: readonly Json[], rules: Rules, path: Path): boolean {
  if (rules.exact ? live.length !== stated.length : live.length < stated.length) return false;
  const itemPath = [...path, ITEM];
  const itemRules = stated.map((item) => ({
    ...rules,
    emptyMapCounts: !stringAt(item, 'name') || path.at(-1) === 'volumes',
  }));
  const fits = (one: number, other: number): boolean =>
    matches(stated[one], live[other], itemRules[one] ?? rules, itemPath);
  if (rules.exact && isOrdered(path)) return stated.every((_item, index) => fits(index, index));
  const pairing = new Pairing(live.length);
  return stated.every((_item, index) => pairing.add(index, fits));
}
