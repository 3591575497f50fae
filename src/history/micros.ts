import { parseTime } from '../api/time.js';

const FIRST = BigInt(Date.parse('0001-01-01T00:00:00Z')) * 1000n;
const LAST = BigInt(Date.parse('9999-12-31T23:59:59.999Z')) * 1000n + 999n;

/** Within the years 1 to 9999, which both RFC 3339 and PostgreSQL can write. */
export function isStorableTime(micros: bigint): boolean {
  return micros >= FIRST && micros <= LAST;
}

export function microsOfNanos(nanos: bigint): bigint {
  return (nanos + 500n) / 1000n;
}

/** RFC 3339 with any offset, rounded to microseconds since the Unix epoch. */
export function parseMicros(text: string | undefined): bigint | undefined {
  const [fraction = '', digits = ''] = /\.(\d+)/.exec(text ?? '') ?? [];
  const wholeMs = parseTime(text?.replace(fraction, ''));
  if (wholeMs === undefined) return undefined;
  const micros = BigInt(wholeMs) * 1000n + microsOfNanos(BigInt(digits.slice(0, 9).padEnd(9, '0')));
  return isStorableTime(micros) ? micros : undefined;
}

/** As `parseMicros`. A date alone stands for its first moment in UTC. */
export function parseDateOrTime(text: string): bigint | undefined {
  return parseMicros(/^\d{4}-\d\d-\d\d$/.test(text) ? `${text}T00:00:00Z` : text);
}

/** RFC 3339 in UTC, without trailing zeros. PostgreSQL reads it as a `timestamp` too. */
export function formatMicros(micros: bigint): string {
  const fraction = ((micros % 1_000_000n) + 1_000_000n) % 1_000_000n;
  const seconds = new Date(Number((micros - fraction) / 1000n)).toISOString().slice(0, -5);
  return `${seconds}${`.${String(fraction).padStart(6, '0')}`.replace(/\.?0+$/, '')}Z`;
}
