import {
  isJsonArray,
  isJsonObject,
  stringAt,
  valueAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import { isQuantity } from '../../../api/quantity.js';
import { STRICT, type Rules } from './comparison-rules.js';
import { ItemIndex } from './item-index.js';
import { emptyMeansAll, isOrdered, ITEM, type Path } from './lists.js';
import { Pairing, type Relation } from './pairing.js';
import { isSameQuantity, STEPS_PER_QUANTITY } from './quantity.js';
import type { Work } from './work.js';

export const SUPPOSING_DROPPED: Rules = { ...STRICT, supposing: 'dropped' };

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

/** Whether the live value already is what the definition states. It looks no deeper than the stated value goes. */
export function* matches(
  stated: Json | undefined,
  live: Json | undefined,
  rules: Rules,
  path: Path,
): Work<boolean> {
  // Both the path and the chain of paused calls grow with the depth.
  yield 1 + path.length / 4;
  if (stated === undefined || stated === live) return true;
  if (live === undefined || live === null) return matchesAbsence(stated, rules);
  if (rules.supposing === 'defaulted' && !stated) return true;
  if (stated === null) return !rules.exact && isJsonObject(live);
  if (isJsonArray(stated)) return isJsonArray(live) && (yield* listMatches(stated, live, rules, path));
  if (typeof stated === 'object') return isJsonObject(live) && (yield* mapMatches(stated, live, rules, path));
  if (typeof live === 'object') return false;
  const text = String(stated);
  if (rules.supposing && text === String(live)) return true;
  if ((typeof stated !== 'string' && !rules.supposing) || path.at(-1) === ITEM || !isQuantity(text))
    return text === String(live);
  yield 2 * STEPS_PER_QUANTITY;
  return typeof live === 'string' && isSameQuantity(text, live, path);
}

function* mapMatches(stated: JsonObject, live: JsonObject, rules: Rules, path: Path): Work<boolean> {
  const [keys, liveKeys] = [Object.keys(stated), rules.exact ? Object.keys(live) : []];
  yield (keys.length + liveKeys.length) / 2;
  if (statesEmpty(stated, path) && !statesEmpty(live, path)) return false;
  if (!liveKeys.every((key) => live[key] === null || Object.hasOwn(stated, key))) return false;
  for (const key of keys) {
    const found = valueAt(live, key);
    if (stated[key] !== found && !(yield* matches(stated[key], found, rules, [...path, key]))) return false;
  }
  return true;
}

function* listMatches(
  stated: readonly Json[],
  live: readonly Json[],
  rules: Rules,
  path: Path,
): Work<boolean> {
  if (rules.exact ? live.length !== stated.length : live.length < stated.length) return false;
  yield 2 + live.length / 16;
  const itemPath = [...path, ITEM];
  const unnamedRules = { ...rules, emptyMapCounts: true };
  const namedRules = { ...rules, emptyMapCounts: path.at(-1) === 'volumes' };
  const fits: Relation['fits'] = (one, other) =>
    matches(stated[one], live[other], stringAt(stated[one], 'name') ? namedRules : unnamedRules, itemPath);
  // Most lists that comply are in the stated order, and need no index.
  let same = 0;
  while (same < stated.length && (yield* fits(same, same))) same++;
  if (same === stated.length) return true;
  if (live.length === 1 || (rules.exact && isOrdered(path))) return false;

  const index = new ItemIndex(live, stated.length);
  const relation: Relation = {
    fits,
    *candidates(one) {
      return [yield* index.candidatesFor(stated[one], rules)];
    },
  };
  const pairing = new Pairing();
  for (const one of stated.keys()) if (!(yield* pairing.add(one, relation))) return false;
  return true;
}
