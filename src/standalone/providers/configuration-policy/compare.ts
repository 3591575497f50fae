import { canonicalJson, isJsonArray, isJsonObject, stringAt, valueAt, type Json } from '../../../api/json.js';
import { isQuantity } from '../../../api/quantity.js';
import { Pairing, type Fits } from './pairing.js';
import { isSameQuantity } from './quantity.js';

/** The keys that lead to a value. A list's items are under `ITEM`. */
type Path = readonly string[];
const ITEM = '[]';

interface Rules {
  /** Whether the live value may hold nothing more than is stated. */
  readonly exact: boolean;
  /** Whether `false`, `0`, `null`, `[]` and `{}` match an absent field, for where no dry run can decide. */
  readonly zeroIsAbsent: boolean;
}

const STRICT: Rules = { exact: false, zeroIsAbsent: false };
const LENIENT: Rules = { exact: false, zeroIsAbsent: true };

function matchesAbsence(stated: Json, { exact, zeroIsAbsent }: Rules): boolean {
  if (stated === null || (isJsonArray(stated) && stated.length === 0)) return exact || zeroIsAbsent;
  if (isJsonObject(stated)) return zeroIsAbsent && Object.keys(stated).length === 0;
  return zeroIsAbsent && (stated === false || stated === 0);
}

/** Whether the live value already is what the definition states, in any order of lists. */
export function matches(stated: Json | undefined, live: Json | undefined, rules: Rules, path: Path): boolean {
  if (stated === undefined || stated === live) return true;
  if (live === undefined || live === null) return matchesAbsence(stated, rules);
  if (stated === null) return !rules.exact && isJsonObject(live);
  if (isJsonArray(stated)) {
    if (!isJsonArray(live) || (rules.exact ? live.length !== stated.length : live.length < stated.length))
      return false;
    const pairing = new Pairing(live.length);
    const fits = fitting(stated, live, rules, path);
    return stated.every((_item, index) => pairing.add(index, fits));
  }
  if (typeof stated === 'object') {
    return (
      isJsonObject(live) &&
      (!rules.exact || Object.keys(live).every((key) => live[key] === null || Object.hasOwn(stated, key))) &&
      Object.keys(stated).every((key) => matches(stated[key], valueAt(live, key), rules, [...path, key]))
    );
  }
  if (typeof live === 'object') return false;
  if (typeof stated === 'string' && path.at(-1) !== ITEM && isQuantity(stated))
    return typeof live === 'string' && isSameQuantity(stated, live, path);
  return String(stated) === String(live);
}

function fitting(stated: readonly Json[], live: readonly Json[], rules: Rules, path: Path): Fits {
  const itemPath = [...path, ITEM];
  return (one, other) => matches(stated[one], live[other], rules, itemPath);
}

function pairItems(stated: readonly Json[], live: readonly Json[], path: Path): Pairing {
  const indexes = [...stated.keys()];
  const fits = fitting(stated, live, LENIENT, path);
  const complete = new Pairing(live.length);
  if (indexes.every((index) => complete.add(index, fits))) return complete;

  // Named items choose first: one that was left over would be added under a name that is taken.
  const named = indexes.filter((index) => stringAt(stated[index], 'name'));
  const fitsOrShares: Fits = (one, other) => {
    const name = stringAt(stated[one], 'name');
    return (Boolean(name) && name === stringAt(live[other], 'name')) || fits(one, other);
  };
  const pairing = new Pairing(live.length);
  for (const index of named) pairing.add(index, fits);
  for (const index of [...named, ...indexes]) pairing.add(index, fitsOrShares);
  return pairing;
}

/** The `musthave` merge. Live items keep their order, and new ones follow them. */
export function merge(stated: Json, live: Json | undefined, path: Path): Json {
  if (live !== undefined && matches(stated, live, STRICT, path)) return live;
  if (isJsonArray(stated) && isJsonArray(live)) {
    const pairing = pairItems(stated, live, path);
    const merged = live.map((item, index) => {
      const partner = pairing.partnerOf(index);
      return partner === undefined ? item : merge(stated[partner] ?? null, item, [...path, ITEM]);
    });
    return [...merged, ...stated.filter((_item, index) => !pairing.isPaired(index))];
  }
  if (!isJsonObject(stated) || !isJsonObject(live)) return stated;
  const members = Object.entries(stated).flatMap(([key, value]): [string, Json][] =>
    value === undefined ? [] : [[key, merge(value, valueAt(live, key), [...path, key])]],
  );
  return { ...live, ...Object.fromEntries(members) };
}

/** Text that is equal for values that differ only in the order of their lists. */
export function unorderedText(value: Json): string {
  if (isJsonArray(value)) return `[${value.map(unorderedText).sort().join(',')}]`;
  if (!isJsonObject(value)) return canonicalJson(value);
  const members = Object.entries(value).flatMap(([key, member]) =>
    member === undefined ? [] : [`${JSON.stringify(key)}:${unorderedText(member)}`],
  );
  return `{${members.sort().join(',')}}`;
}
