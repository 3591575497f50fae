import { quote } from '../go/format/quote.js';
import { compareBytes, type Bytes } from '../go/values/bytes.js';
import { TemplateError } from '../template-error.js';

export interface Version {
  readonly major: bigint;
  readonly minor: bigint;
  readonly patch: bigint;
  readonly prerelease: Bytes;
  readonly metadata: Bytes;
}

/** The source of a pattern for a pre-release or for metadata. */
export const IDENTIFIERS = String.raw`[\dA-Za-z-]+(?:\.[\dA-Za-z-]+)*`;

const VERSION = new RegExp(
  String.raw`^v?(\d+)(?:\.(\d+))?(?:\.(\d+))?(?:-(${IDENTIFIERS}))?(?:\+(${IDENTIFIERS}))?$`,
);

/** `undefined` unless the text is a decimal number that fits 64 bits. */
function unsigned(text: Bytes): bigint | undefined {
  const digits = text.replace(/^0+(?=\d)/, '');
  const value = /^\d{1,20}$/.test(digits) ? BigInt(digits) : undefined;
  return value !== undefined && value < 2n ** 64n ? value : undefined;
}

function segment(digits: Bytes = '0'): bigint {
  const value = unsigned(digits);
  if (value !== undefined) return value;
  throw new TemplateError(
    `error parsing version segment: strconv.ParseUint: parsing ${quote(digits)}: value out of range`,
  );
}

export function checkIdentifiers(text: Bytes, part: 'prerelease' | 'metadata'): void {
  for (const identifier of text === '' ? [] : text.split('.')) {
    if (!/^[\dA-Za-z-]+$/.test(identifier)) throw new TemplateError(`invalid ${part} string`);
    if (part === 'prerelease' && /^0\d+$/.test(identifier)) {
      throw new TemplateError('version segment starts with 0');
    }
  }
}

/** Looser than the standard: a leading `v` and leading zeros are allowed, and missing numbers are zero. */
export function parseVersion(text: Bytes): Version {
  const [, major, minor, patch, prerelease = '', metadata = ''] = VERSION.exec(text) ?? [];
  if (major === undefined) throw new TemplateError('invalid semantic version');
  const numbers = { major: segment(major), minor: segment(minor), patch: segment(patch) };
  checkIdentifiers(prerelease, 'prerelease');
  return { ...numbers, prerelease, metadata };
}

export function formatVersion({ major, minor, patch, prerelease, metadata }: Version): Bytes {
  return `${major}.${minor}.${patch}${prerelease && `-${prerelease}`}${metadata && `+${metadata}`}`;
}

function compareIdentifiers(left: Bytes, right: Bytes): number {
  const [first, second] = [unsigned(left), unsigned(right)];
  if (first !== undefined && second !== undefined) return Math.sign(Number(first - second));
  if (first === undefined && second === undefined) return compareBytes(left, right);
  return first === undefined ? 1 : -1;
}

/** A release, whose pre-release is empty, comes after all of its pre-releases. */
function comparePrereleases(left: Bytes, right: Bytes): number {
  if (left === '' || right === '') return Number(left === '') - Number(right === '');
  const [first, second] = [left.split('.'), right.split('.')];
  for (const [index, identifier] of first.entries()) {
    const other = second[index];
    const order = other === undefined ? 1 : compareIdentifiers(identifier, other);
    if (order !== 0) return order;
  }
  return first.length < second.length ? -1 : 0;
}

/** -1, 0 or 1. Metadata does not count. */
export function compareVersions(left: Version, right: Version): number {
  const difference = left.major - right.major || left.minor - right.minor || left.patch - right.patch;
  return Math.sign(Number(difference)) || comparePrereleases(left.prerelease, right.prerelease);
}
