import type { Bytes } from '../values/bytes.js';
import { fitsInt64 } from '../values/value.js';

export const MICROSECOND = 1000n;
export const MILLISECOND = 1000n * MICROSECOND;
export const SECOND = 1000n * MILLISECOND;
export const MINUTE = 60n * SECOND;
export const HOUR = 60n * MINUTE;

/** The micro sign in UTF-8. The Greek letter mu is read as well. */
const MICRO: Bytes = '\xc2\xb5';
const UNITS: ReadonlyMap<Bytes, bigint> = new Map([
  ['ns', 1n],
  ['us', MICROSECOND],
  [`${MICRO}s`, MICROSECOND],
  ['\xce\xbcs', MICROSECOND],
  ['ms', MILLISECOND],
  ['s', SECOND],
  ['m', MINUTE],
  ['h', HOUR],
]);
const MAX_DIGITS = 19;

function inUnits(nanoseconds: bigint, unit: bigint): string {
  const fraction = String(unit + (nanoseconds % unit))
    .slice(1)
    .replace(/0+$/, '');
  return String(nanoseconds / unit) + (fraction === '' ? '' : `.${fraction}`);
}

/** `1h2m0.5s`, or a smaller unit for less than a second. */
export function formatDuration(nanoseconds: bigint): Bytes {
  if (nanoseconds < 0n) return `-${formatDuration(-nanoseconds)}`;
  if (nanoseconds === 0n) return '0s';
  if (nanoseconds < MICROSECOND) return `${nanoseconds}ns`;
  if (nanoseconds < MILLISECOND) return `${inUnits(nanoseconds, MICROSECOND)}${MICRO}s`;
  if (nanoseconds < SECOND) return `${inUnits(nanoseconds, MILLISECOND)}ms`;
  const hours = nanoseconds < HOUR ? '' : `${nanoseconds / HOUR}h`;
  const minutes = nanoseconds < MINUTE ? '' : `${(nanoseconds % HOUR) / MINUTE}m`;
  return `${hours}${minutes}${inUnits(nanoseconds % MINUTE, SECOND)}s`;
}

/** Go scales a fraction in floating point, and drops the digits that do not fit 64 bits. */
function fractionOf(digits: string, unit: bigint): bigint {
  const zeros = digits.search(/[^0]|$/);
  let kept = digits.slice(zeros, zeros + MAX_DIGITS);
  if (!fitsInt64(BigInt(kept))) kept = kept.slice(0, -1);
  return BigInt(Math.trunc(Number(kept) * (Number(unit) / 10 ** (zeros + kept.length))));
}

/** Nanoseconds, or else what is wrong with the text. That quotes none of it. */
export function parseDuration(text: Bytes): bigint | { readonly errorMessage: string } {
  const invalid = { errorMessage: 'invalid duration' };
  const unsigned = text.replace(/^[+-]/, '');
  if (unsigned === '0') return 0n;
  const term = /(\d*)(?:\.(\d*))?([^\d.]*)/y;
  let total = 0n;
  do {
    const [, whole = '', fraction = '', unitName = ''] = term.exec(unsigned) ?? [];
    const significant = whole.replace(/^0+/, '');
    if (whole + fraction === '' || significant.length > MAX_DIGITS) return invalid;
    const unit = UNITS.get(unitName);
    if (unit === undefined)
      return { errorMessage: `${unitName === '' ? 'missing' : 'unknown'} unit in duration` };
    total += BigInt(significant) * unit + fractionOf(fraction, unit);
  } while (term.lastIndex < unsigned.length);
  const signed = text.startsWith('-') ? -total : total;
  return fitsInt64(signed) ? signed : invalid;
}
