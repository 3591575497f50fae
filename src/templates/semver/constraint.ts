import { quote } from '../go/format/quote.js';
import type { Bytes } from '../go/values/bytes.js';
import { TemplateError } from '../template-error.js';
import { compareVersions, IDENTIFIERS, parseVersion, type Version } from './version.js';

/** A version in a constraint, with zeros for the numbers that it leaves open. */
interface Bound extends Version {
  /** How many numbers come before the first that is missing or a wildcard. */
  readonly given: number;
}

type Test = (version: Version, bound: Bound) => boolean;

interface Comparison {
  readonly operator: string;
  readonly bound: Bound;
}

/** Holds if all the comparisons of any one alternative do. */
type Constraint = readonly (readonly Comparison[])[];

const NUMBERS = ['major', 'minor', 'patch'] as const;
const PATTERN = String.raw`v?[\dxX*]+(?:\.[\dxX*]+){0,2}(?:-${IDENTIFIERS})?(?:\+${IDENTIFIERS})?`;
const OPERATOR = String.raw`(?:!=|[<>]=?|=[<>]?|~>?|\^)?`;
const HYPHEN_RANGE = new RegExp(` ?(${PATTERN}) - (${PATTERN}) ?`, 'g');
const COMPARISON = new RegExp(`(${OPERATOR}) ?(${PATTERN})(?:$| ?, ?(?!$)| )`, 'gy');

/** Compares only the first `count` numbers. */
function comparePrefix(version: Version, bound: Bound, count: number): number {
  const differing = NUMBERS.slice(0, count).find((name) => version[name] !== bound[name]);
  return differing === undefined ? 0 : Number(version[differing] - bound[differing]);
}

function within(version: Version, bound: Bound, count: number): boolean {
  return compareVersions(version, bound) >= 0 && comparePrefix(version, bound, count) === 0;
}

/** `~0.0.0` allows everything, as `*` does. */
const tilde: Test = (version, bound) => {
  const isZero = bound.given === 3 && NUMBERS.every((name) => bound[name] === 0n);
  return within(version, bound, isZero ? 0 : Math.min(bound.given, 2));
};

/** Pins the numbers up to the first that is not zero. */
const caret: Test = (version, bound) => {
  const significant = NUMBERS.findIndex((name) => bound[name] > 0n) + 1;
  return within(version, bound, significant || bound.given || 3);
};

const equal: Test = (version, bound) =>
  bound.given < 3 ? tilde(version, bound) : compareVersions(version, bound) === 0;

const unequal: Test = (version, bound) => {
  if (bound.given % 3 === 0) return compareVersions(version, bound) !== 0;
  if (comparePrefix(version, bound, bound.given) !== 0) return true;
  return bound.given === 2 && version.prerelease !== bound.prerelease;
};

const above: Test = (version, bound) =>
  (bound.given % 3 === 0 ? compareVersions(version, bound) : comparePrefix(version, bound, bound.given)) > 0;

const atLeast: Test = (version, bound) => compareVersions(version, bound) >= 0;

const atMost: Test = (version, bound) =>
  (bound.given === 3 ? compareVersions(version, bound) : comparePrefix(version, bound, bound.given || 2)) <=
  0;

const TESTS: Readonly<Record<string, Test>> = {
  '': equal,
  '=': equal,
  '!=': unequal,
  '>': above,
  '<': (version, bound) => compareVersions(version, bound) < 0,
  '>=': atLeast,
  '=>': atLeast,
  '<=': atMost,
  '=<': atMost,
  '~': tilde,
  '~>': tilde,
  '^': caret,
};

function parseBound(text: Bytes): Bound {
  const [, core = '', prerelease = ''] = /^v?([^+-]+)(-[^+]+)?/.exec(text) ?? [];
  const numbers = core.split('.');
  const wildcard = numbers.findIndex((number) => /^[xX*]$/.test(number));
  const given = wildcard < 0 ? numbers.length : wildcard;
  try {
    return { ...parseVersion((numbers.slice(0, given).join('.') || '0') + prerelease), given };
  } catch (error) {
    throw error instanceof TemplateError ? new TemplateError('constraint parser error') : error;
  }
}

function parseAlternative(text: Bytes): Comparison[] {
  const trimmed = text.replace(/^ +| +$/g, '');
  const matches = [...trimmed.matchAll(COMPARISON)];
  if (trimmed === '' || matches.map(([whole]) => whole).join('') !== trimmed) {
    throw new TemplateError(`improper constraint: ${quote(text)}`);
  }
  return matches.map(([, operator = '', bound = '']) => ({ operator, bound: parseBound(bound) }));
}

/** The rules are those of Masterminds' Go library, which differ from npm's. Quadratic at worst. */
export function parseConstraint(text: Bytes): Constraint {
  const spaced = text.replace(/[\t\n\f\r ]+/g, ' ');
  return spaced.replace(HYPHEN_RANGE, '>= $1, <= $2 ').split('||').map(parseAlternative);
}

/** A pre-release can only satisfy an alternative that names one. */
export function satisfies(version: Version, constraint: Constraint): boolean {
  return constraint.some((comparisons) => {
    const admitted = version.prerelease === '' || comparisons.some(({ bound }) => bound.prerelease !== '');
    return admitted && comparisons.every(({ operator, bound }) => TESTS[operator]?.(version, bound));
  });
}
