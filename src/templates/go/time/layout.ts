import type { Bytes } from '../values/bytes.js';
import { MONTHS, WEEKDAYS, type WallClock } from './calendar.js';

/** The parts of the reference time, `Mon Jan 2 15:04:05 MST 2006`, that a layout can hold. */
const ELEMENT =
  /(January|Monday|(?:Jan|Mon)(?![a-z])|MST|0[1-6]|002|15|2006|_2(?!006)|__2|[1-5]|PM|pm|[-Z]07(?:0000|:00:00|00|:00)?|[.,](?:0+|9+)(?!\d))/;

export const STEPS_PER_LAYOUT_BYTE = 2;
const MAX_FRACTION_DIGITS = 9;

export interface Reading extends WallClock {
  readonly nanosecond: number;
  readonly offset: number;
  readonly abbreviation: () => string;
}

/** Literal text at the even positions, and elements at the odd ones. */
export function splitLayout(layout: Bytes): Bytes[] {
  return layout.split(ELEMENT);
}

export function isFraction(element: string): boolean {
  return element.startsWith('.') || element.startsWith(',');
}

function padded(value: number, width: number): string {
  return (value < 0 ? '-' : '') + String(Math.abs(value)).padStart(width, '0');
}

function formatOffset(element: string, offset: number): string {
  if (offset === 0 && element.startsWith('Z')) return 'Z';
  const wholeMinutes = Math.trunc(offset / 60);
  const minutes = Math.abs(wholeMinutes);
  const fields = [Math.trunc(minutes / 60), minutes % 60, (wholeMinutes < 0 ? -offset : offset) % 60];
  return (
    (wholeMinutes < 0 ? '-' : '+') + element.slice(1).replace(/\d\d/g, () => padded(fields.shift() ?? 0, 2))
  );
}

function formatFraction(element: string, nanosecond: number): string {
  const text = element.charAt(0) + padded(nanosecond, MAX_FRACTION_DIGITS).slice(0, element.length - 1);
  return element.endsWith('9') ? text.replace(/[.,]?0*$/, '') : text;
}

const FORMATS: Readonly<Record<string, (time: Reading) => string>> = {
  '2006': ({ year }) => padded(year, 4),
  '06': ({ year }) => padded(Math.abs(year) % 100, 2),
  January: ({ month }) => MONTHS[month - 1] ?? '',
  Jan: ({ month }) => MONTHS[month - 1]?.slice(0, 3) ?? '',
  '1': ({ month }) => String(month),
  '01': ({ month }) => padded(month, 2),
  Monday: ({ weekday }) => WEEKDAYS[weekday] ?? '',
  Mon: ({ weekday }) => WEEKDAYS[weekday]?.slice(0, 3) ?? '',
  '2': ({ day }) => String(day),
  _2: ({ day }) => String(day).padStart(2),
  '02': ({ day }) => padded(day, 2),
  __2: ({ yearDay }) => String(yearDay).padStart(3),
  '002': ({ yearDay }) => padded(yearDay, 3),
  '15': ({ hour }) => padded(hour, 2),
  '3': ({ hour }) => String(hour % 12 || 12),
  '03': ({ hour }) => padded(hour % 12 || 12, 2),
  '4': ({ minute }) => String(minute),
  '04': ({ minute }) => padded(minute, 2),
  '5': ({ second }) => String(second),
  '05': ({ second }) => padded(second, 2),
  PM: ({ hour }) => (hour < 12 ? 'AM' : 'PM'),
  pm: ({ hour }) => (hour < 12 ? 'am' : 'pm'),
  MST: ({ abbreviation, offset }) => abbreviation() || formatOffset('-0700', offset),
};

function formatElement(element: string, time: Reading): string {
  if (isFraction(element)) return formatFraction(element, time.nanosecond);
  return FORMATS[element]?.(time) ?? formatOffset(element, time.offset);
}

export function formatLayout(layout: Bytes, time: Reading): Bytes {
  return splitLayout(layout)
    .map((part, index) => (index % 2 === 0 ? part : formatElement(part, time)))
    .join('');
}
