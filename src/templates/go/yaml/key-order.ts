import type { Budget } from '../../limits.js';
import { compareBytes, toText, type Bytes } from '../values/bytes.js';
import { compareNumbers } from '../values/structure.js';
import { numberOf, Struct, typeOf, type Value } from '../values/value.js';

const LETTER = /^\p{L}/u;
const DIGIT = /^\p{Nd}/u;
const TYPE_ORDER: readonly string[] = ['bool', 'int', 'uint64', 'float64', '<nil>', 'string', 'time.Time'];
const STEPS_PER_COMPARISON = 2;
const CHARACTERS_PER_STEP = 8;

type Characters = readonly string[];

/** The number whose digits begin at `start`, wrapping at 64 bits, and where they end. */
function digitRun(key: Characters, start: number, lead: bigint, budget: Budget): [bigint, number] {
  let value = lead;
  let end = start;
  for (; DIGIT.test(key[end] ?? ''); end++) {
    budget.step();
    value = BigInt.asIntN(64, value * 10n + BigInt((key[end]?.codePointAt(0) ?? 0) - 0x30));
  }
  return [value, end];
}

function continuesNumber(key: Characters, at: number): boolean {
  let before = at - 1;
  while (key[before] === '0') before--;
  return DIGIT.test(key[before] ?? '');
}

function compareNaturally(left: Characters, right: Characters, budget: Budget): number {
  let at = 0;
  while (at < left.length && left[at] === right[at]) at++;
  budget.step(at / CHARACTERS_PER_STEP);
  const [first, second] = [left[at], right[at]];
  if (first === undefined || second === undefined) return left.length - right.length;
  const byCodePoint = (first.codePointAt(0) ?? 0) - (second.codePointAt(0) ?? 0);
  const [firstIsLetter, secondIsLetter] = [LETTER.test(first), LETTER.test(second)];
  if (firstIsLetter && secondIsLetter) return byCodePoint;
  if (firstIsLetter || secondIsLetter) return firstIsLetter === DIGIT.test(left[at - 1] ?? '') ? -1 : 1;
  const lead = (first === '0' || second === '0') && continuesNumber(left, at) ? 1n : 0n;
  const [leftNumber, leftEnd] = digitRun(left, at, lead, budget);
  const [rightNumber, rightEnd] = digitRun(right, at, lead, budget);
  return compareNumbers(leftNumber, rightNumber) || leftEnd - rightEnd || byCodePoint;
}

function compareOthers(left: Value, right: Value): number {
  const [first, second] = [left, right].map((key) =>
    typeof key === 'boolean' ? Number(key) : numberOf(key),
  );
  const bySize = first === undefined || second === undefined ? 0 : compareNumbers(first, second);
  const textOf = (key: Value): Bytes => (key instanceof Struct ? key.toText() : '');
  const byType = TYPE_ORDER.indexOf(typeOf(left)) - TYPE_ORDER.indexOf(typeOf(right));
  return bySize || byType || compareBytes(textOf(left), textOf(right));
}

/** Numbers by size, then strings in natural order: `k-`, `k1`, `k01`, `k2`, `k10`, `kB`, `ka`. */
export function inKeyOrder(
  entries: readonly (readonly [Value, Value])[],
  budget: Budget,
): (readonly [Value, Value])[] {
  const keyed = entries.map((entry) => {
    const [key] = entry;
    if (typeof key !== 'string') return { entry, characters: undefined };
    budget.step(key.length / CHARACTERS_PER_STEP);
    return { entry, characters: Array.from(toText(key)) };
  });
  keyed.sort((left, right) => {
    budget.step(STEPS_PER_COMPARISON);
    return left.characters === undefined || right.characters === undefined
      ? compareOthers(left.entry[0], right.entry[0])
      : compareNaturally(left.characters, right.characters, budget);
  });
  return keyed.map(({ entry }) => entry);
}
