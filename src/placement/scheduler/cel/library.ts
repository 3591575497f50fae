import type { Environment } from '@marcbachmann/cel-js';
import type { Decimal } from 'decimal.js';
import { LRUCache } from 'lru-cache';
import { RE2JS } from 're2js';
import { decodeObject } from '../../../api/json-codec.js';
import { isJsonArray, isJsonObject, type Json } from '../../../api/json.js';
import { isQuantity, parseQuantity } from '../../../api/quantity.js';
import { compareVersions, parseVersion, type Version } from '../../../templates/semver/version.js';
import type { Meter } from './meter.js';

const MAX_PATTERN_LENGTH = 1000;
const MAX_KEPT_INSTRUCTIONS = 500_000;
const FULL_VERSION = /^(?:0|[1-9]\d*)(?:\.(?:0|[1-9]\d*)){2}(?:[-+]|$)/;

class Quantity {
  constructor(readonly amount: Decimal) {}
}

class Semver {
  constructor(readonly version: Version) {}
}

const programs = new LRUCache<string, RE2JS>({
  max: 100,
  maxSize: MAX_KEPT_INSTRUCTIONS,
  sizeCalculation: (program) => program.programSize(),
  memoMethod: (pattern) => RE2JS.compile(pattern),
});

export function compilePattern(pattern: string): RE2JS {
  if (pattern.length > MAX_PATTERN_LENGTH)
    throw new Error(`a regular expression can have at most ${MAX_PATTERN_LENGTH} characters`);
  return programs.memo(pattern);
}

/** Whole numbers become CEL's `int`. Objects become maps, in which no key is special. */
export function toCel(value: Json | undefined): unknown {
  if (isJsonArray(value)) return value.map(toCel);
  if (isJsonObject(value))
    return new Map(
      Object.entries(value).flatMap(([key, item]) =>
        item === undefined ? [] : [[key, toCel(item)] as const],
      ),
    );
  return typeof value === 'number' && Number.isInteger(value) ? BigInt(value) : value;
}

function quantity(text: string): Quantity {
  const amount = parseQuantity(text);
  if (!amount) throw new Error('not a quantity');
  return new Quantity(amount);
}

function semver(text: string, normalize = false): Semver {
  if (!normalize && !FULL_VERSION.test(text)) throw new Error('not a semantic version');
  return new Semver(parseVersion(text));
}

function isSemver(text: string, normalize = false): boolean {
  try {
    semver(text, normalize);
    return true;
  } catch {
    return false;
  }
}

function addOrder<T>(env: Environment, type: string, compare: (left: T, right: T) => number): void {
  env
    .registerFunction(`${type}.compareTo(${type}): int`, (left: T, right: T) => BigInt(compare(left, right)))
    .registerFunction(`${type}.isLessThan(${type}): bool`, (left: T, right: T) => compare(left, right) < 0)
    .registerFunction(`${type}.isGreaterThan(${type}): bool`, (left: T, right: T) => compare(left, right) > 0)
    .registerOperator(`${type} == ${type}`, (left: T, right: T) => compare(left, right) === 0);
}

/** Counts code points. The position just past the end gives the empty string. */
function charAt(text: string, index: bigint): string {
  const characters = Array.from(text);
  if (index < 0 || index > characters.length) throw new Error(`index out of range: ${index.toString()}`);
  return characters[Number(index)] ?? '';
}

function sign({ amount }: Quantity): bigint {
  return BigInt(amount.comparedTo(0));
}

function addStrings(env: Environment, meter: Meter): void {
  const matcher = (text: string, pattern: string): ReturnType<RE2JS['matcher']> => {
    const program = compilePattern(pattern);
    // A pattern that is worked out while the expression runs may be compiled for each call.
    meter.spend((1 + text.length / 10) * program.programSize());
    return program.matcher(text);
  };
  /** As in Go, a negative limit means all, and an empty match straight after another match is left out. */
  const findAll = (text: string, pattern: string, limit = -1n): string[] => {
    const search = matcher(text, pattern);
    const size = compilePattern(pattern).programSize();
    const found: string[] = [];
    let [position, previousEnd] = [0, -1];
    while (position <= text.length && (limit < 0 || found.length < limit) && search.find(position)) {
      const [start, end] = [search.start(), search.end()];
      if (end !== previousEnd) found.push(text.slice(start, end));
      previousEnd = end;
      position = end > start ? end : end + ((text.codePointAt(end) ?? 0) > 0xffff ? 2 : 1);
      // The next search may read all the rest of the text. Few do, so it costs less than the first.
      meter.spend(1 + ((text.length - end) * size) / 50);
    }
    return found;
  };
  const join = (items: readonly string[], separator = ''): string => {
    meter.spend(items.length * separator.length);
    return items.join(separator);
  };
  env
    .registerFunction('string.matchesRe2(string): bool', (text: string, pattern: string) =>
      matcher(text, pattern).find(),
    )
    .registerFunction('matches(string, string): bool', (text: string, pattern: string) =>
      matcher(text, pattern).find(),
    )
    .registerFunction('string.find(string): string', (text: string, pattern: string) => {
      const search = matcher(text, pattern);
      return search.find() ? search.group() : '';
    })
    .registerFunction('string.findAll(string): list<string>', findAll)
    .registerFunction('string.findAll(string, int): list<string>', findAll)
    .registerFunction('string.charAt(int): string', charAt)
    .registerFunction('list<string>.joinMetered(): string', join)
    .registerFunction('list<string>.joinMetered(string): string', join)
    .registerFunction('string.replace(string, string): string', (text: string, old: string, fresh: string) =>
      join(old === '' ? ['', ...Array.from(text), ''] : text.split(old), fresh),
    )
    .registerFunction('string.parseJSON(): dyn', (text: string) => {
      JSON.parse(text);
      return toCel(decodeObject(`{"value":${text}}`).value);
    });
}

/** Adds the parts of Kubernetes' CEL libraries that we have. */
export function addLibrary(env: Environment, meter: Meter): void {
  addStrings(env, meter);
  env
    .registerType('Quantity', Quantity)
    .registerFunction('quantity(string): Quantity', quantity)
    .registerFunction('isQuantity(string): bool', isQuantity)
    .registerFunction('Quantity.sign(): int', sign)
    .registerFunction('sign(Quantity): int', sign)
    .registerFunction('Quantity.isInteger(): bool', ({ amount }: Quantity) => amount.isInteger())
    .registerFunction('Quantity.asInteger(): int', ({ amount }: Quantity) => BigInt(amount.toFixed()))
    .registerFunction('Quantity.asApproximateFloat(): double', ({ amount }: Quantity) => amount.toNumber())
    .registerFunction(
      'Quantity.add(Quantity): Quantity',
      (left: Quantity, right: Quantity) => new Quantity(left.amount.plus(right.amount)),
    )
    .registerFunction(
      'Quantity.sub(Quantity): Quantity',
      (left: Quantity, right: Quantity) => new Quantity(left.amount.minus(right.amount)),
    )
    .registerType('Semver', Semver)
    .registerFunction('semver(string): Semver', semver)
    .registerFunction('semver(string, bool): Semver', semver)
    .registerFunction('isSemver(string): bool', isSemver)
    .registerFunction('isSemver(string, bool): bool', isSemver);
  for (const part of ['major', 'minor', 'patch'] as const)
    env.registerFunction(`Semver.${part}(): int`, ({ version }: Semver) => version[part]);
  addOrder<Quantity>(env, 'Quantity', (left, right) => left.amount.comparedTo(right.amount));
  addOrder<Semver>(env, 'Semver', (left, right) => compareVersions(left.version, right.version));
}
