import { quote } from '../format/quote.js';
import type { Bytes } from '../values/bytes.js';
import { MONTHS, WEEKDAYS } from './calendar.js';
import { isFraction, splitLayout } from './layout.js';

type NumericField = 'year' | 'month' | 'day' | 'yearDay' | 'hour' | 'minute' | 'second' | 'nanosecond';

/** What a text says of a time, before the parts are checked against each other. */
export type TimeFields = Partial<Record<NumericField, number>> & {
  afternoon?: boolean;
  utc?: boolean;
  offset?: number;
  abbreviation?: string;
};

/** The end of an error message, after the text that was parsed. */
export interface ScanError {
  readonly errorMessage: Bytes;
}

interface Element {
  readonly pattern: RegExp;
  /** Gives the name of a part that is out of range, if one is. */
  readonly store: (match: string, fields: TimeFields) => string | undefined;
}

function numeric(field: NumericField, pattern: RegExp, least = 0, most = Infinity): Element {
  return {
    pattern,
    store(match, fields) {
      const value = (fields[field] = Number(match));
      return value < least || value > most ? field : undefined;
    },
  };
}

function setting(pattern: RegExp, read: (match: string) => TimeFields): Element {
  return { pattern, store: (match, fields) => void Object.assign(fields, read(match)) };
}

function named(names: readonly string[], length: number, read: (index: number) => TimeFields): Element {
  const spellings = names.map((name) => name.slice(0, length).toLowerCase());
  return setting(new RegExp(spellings.join('|'), 'iy'), (match) =>
    read(spellings.indexOf(match.toLowerCase())),
  );
}

function fraction(pattern: RegExp): Element {
  return setting(pattern, (match) =>
    match === '' ? {} : { nanosecond: Number(match.slice(1, 10).padEnd(9, '0')) },
  );
}

/** Go skips whatever follows the ninth digit. */
function exactFraction(digits: number): Element {
  return fraction(new RegExp(`[.,]\\d{${Math.min(digits, 9)}}[^]{${Math.max(digits - 9, 0)}}`, 'y'));
}

function storeOffset(match: string, fields: TimeFields): string | undefined {
  const [hours = 0, minutes = 0, seconds = 0] = match.match(/\d\d/g)?.map(Number) ?? [];
  if (match === 'Z') fields.utc = true;
  else fields.offset = (match.startsWith('-') ? -1 : 1) * (hours * 3600 + minutes * 60 + seconds);
  if (seconds > 60) return 'time zone offset second';
  if (minutes > 60) return 'time zone offset minute';
  return hours > 24 ? 'time zone offset hour' : undefined;
}

const OFFSETS = ['07', '0700', '07:00', '070000', '07:00:00'].flatMap((shape): [string, Element][] => {
  const signed = `[+-]${shape.replace(/\d/g, '\\d')}`;
  return [
    [`-${shape}`, { pattern: new RegExp(signed, 'y'), store: storeOffset }],
    [`Z${shape}`, { pattern: new RegExp(`Z|${signed}`, 'y'), store: storeOffset }],
  ];
});

const SIGNED_HOURS = String.raw`[+-]0*(?:2[0-3]|1?\d)(?!\d)`;
const ABBREVIATION = new RegExp(
  `(?=[^]{3})(?:UTC|ChST|MeST|GMT(?:${SIGNED_HOURS})?|${SIGNED_HOURS}|(?:[A-Z]{3,4}T|WITA|[A-Z]{3})(?![A-Z]))`,
  'y',
);
const [SHORT, TWO_DIGITS] = [/\d\d?/y, /\d\d/y];
const ANY_FRACTION = fraction(/(?:[.,]\d+)?/y);

const ELEMENTS: Readonly<Record<string, Element>> = {
  ...Object.fromEntries(OFFSETS),
  '2006': numeric('year', /\d{4}/y),
  '06': setting(/[\d+-]\d/y, (match) => ({ year: Number(match) + (Number(match) < 69 ? 2000 : 1900) })),
  January: named(MONTHS, Infinity, (index) => ({ month: index + 1 })),
  Jan: named(MONTHS, 3, (index) => ({ month: index + 1 })),
  '1': numeric('month', SHORT, 1, 12),
  '01': numeric('month', TWO_DIGITS, 1, 12),
  Monday: named(WEEKDAYS, Infinity, () => ({})),
  Mon: named(WEEKDAYS, 3, () => ({})),
  '2': numeric('day', SHORT),
  _2: numeric('day', / ?\d\d?/y),
  '02': numeric('day', TWO_DIGITS),
  __2: numeric('yearDay', / {0,2}\d{1,3}/y),
  '002': numeric('yearDay', /\d{3}/y),
  '15': numeric('hour', SHORT, 0, 23),
  '3': numeric('hour', SHORT, 0, 12),
  '03': numeric('hour', TWO_DIGITS, 0, 12),
  '4': numeric('minute', SHORT, 0, 59),
  '04': numeric('minute', TWO_DIGITS, 0, 59),
  '5': numeric('second', SHORT, 0, 59),
  '05': numeric('second', TWO_DIGITS, 0, 59),
  PM: setting(/[AP]M/y, (match) => ({ afternoon: match === 'PM' })),
  pm: setting(/[ap]m/y, (match) => ({ afternoon: match === 'pm' })),
  MST: setting(ABBREVIATION, (match) => (match === 'UTC' ? { utc: true } : { abbreviation: match })),
};

/** Where the literal ends in the text. A run of spaces matches any run of spaces, or the end. */
function skipLiteral(literal: Bytes, text: Bytes, start: number): number | undefined {
  let position = start;
  for (const piece of literal.match(/ +|[^ ]+/g) ?? []) {
    if (piece.startsWith(' ')) {
      if (position < text.length && text[position] !== ' ') return undefined;
      while (text[position] === ' ') position++;
    } else if (text.startsWith(piece, position)) position += piece.length;
    else return undefined;
  }
  return position;
}

/** An error never quotes a fragment of the text, which redaction would miss. */
export function scanTime(layout: Bytes, text: Bytes): TimeFields | ScanError {
  const parts = splitLayout(layout);
  const fields: TimeFields = {};
  let position = 0;

  const mismatch = (part: Bytes): ScanError => {
    const isFragment = position > 0 && position < text.length;
    const rest = isFragment ? `the text at byte ${position}` : quote(text.slice(position));
    return { errorMessage: ` as ${quote(layout)}: cannot parse ${rest} as ${quote(part)}` };
  };
  const take = ({ pattern, store }: Element, part: Bytes): ScanError | undefined => {
    pattern.lastIndex = position;
    const match = pattern.exec(text)?.[0];
    if (match === undefined) return mismatch(part);
    position += match.length;
    const excess = store(match, fields);
    return excess === undefined ? undefined : { errorMessage: `: ${excess} out of range` };
  };

  for (const [index, part] of parts.entries()) {
    if (index % 2 === 0) {
      const end = skipLiteral(part, text, position);
      if (end === undefined) return mismatch(part);
      position = end;
      continue;
    }
    const element = ELEMENTS[part] ?? (part.endsWith('9') ? ANY_FRACTION : exactFraction(part.length - 1));
    const errorMessage = take(element, part);
    if (errorMessage) return errorMessage;
    // Seconds may have a fraction that the layout does not mention.
    if ((part === '5' || part === '05') && !isFraction(parts[index + 2] ?? '')) take(ANY_FRACTION, part);
  }
  return position < text.length ? { errorMessage: `: extra text at byte ${position}` } : fields;
}
