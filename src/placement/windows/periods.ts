import { Cron } from 'croner';
import { messageOf } from '../../api/errors.js';
import type { WindowSpec } from '../../api/maintenance-window.js';
import { parseTime } from '../../api/time.js';
import { MILLISECOND, parseDuration } from '../../templates/go/time/duration-text.js';

const LOCAL_TIME = /^\d{4}-\d\d-\d\dT\d\d:\d\d(:\d\d)?$/;
const MAX_REMEMBERED_SPANS = 64;

/** Whether a time lies in one of a window's periods. That holds at least until `until`. */
export interface Span {
  readonly isInPeriod: boolean;
  readonly until: number;
}

/** The times that one window names, in one zone. */
export type Periods = (time: number) => Span;

function requireZone(zone: string): void {
  // The runtime would take CST for Chicago's and IST for India's, which are only one of their meanings each.
  if (/^(?!UTC|GMT)[A-Z]{3,4}$/.test(zone))
    throw new Error(`the abbreviation ${zone} is ambiguous: give a time zone such as Europe/Oslo`);
  try {
    new Intl.DateTimeFormat('en', { timeZone: zone });
  } catch {
    throw new Error(`${JSON.stringify(zone.slice(0, 64))} is not a time zone such as Europe/Oslo`);
  }
}

function instantOf(field: string, written: string, timezone: string): number {
  const text = written.replace(' ', 'T');
  const isLocal = LOCAL_TIME.test(text) && parseTime(`${text.slice(0, 16)}:00Z`) !== undefined;
  const time = isLocal ? new Cron(text, { timezone }).getOnce()?.getTime() : parseTime(text);
  if (time === undefined)
    throw new Error(`${field} is not a time such as 2027-01-04T06:00:00 or 2027-01-04T06:00:00Z`);
  return time;
}

function onePeriod(start: number, end: number): Periods {
  if (end <= start) throw new Error('end must be later than start');
  return (time) =>
    time < start
      ? { isInPeriod: false, until: start }
      : { isInPeriod: time < end, until: time < end ? end : Infinity };
}

function cronOf(schedule: string, timezone: string): Cron {
  // The library takes a text with a colon for a single date.
  if (schedule.includes(':') || (!schedule.startsWith('@') && schedule.split(/\s+/).length !== 5))
    throw new Error('schedule is not a cron expression of five fields, such as "0 2 * * 1-5"');
  try {
    return new Cron(schedule, { timezone, mode: '5-part' });
  } catch (error) {
    throw new Error(
      `schedule is not a cron expression: ${messageOf(error).replace(/^CronPattern: |\.$/g, '')}`,
      {
        cause: error,
      },
    );
  }
}

/** A period lasts for its duration in elapsed time, whatever the clocks do meanwhile. */
function repeatedPeriods(cron: Cron, durationMs: number): Periods {
  const startAfter = (time: number): number => cron.nextRun(new Date(time))?.getTime() ?? Infinity;
  if (startAfter(0) === Infinity) throw new Error('schedule names a day that never comes');
  return (time) => {
    const first = startAfter(time - durationMs);
    if (first > time) return { isInPeriod: false, until: first };
    // Periods may overlap, and going by the latest saves a step for each of the others.
    const latest = startAfter((cron.previousRuns(1, new Date(time))[0]?.getTime() ?? first) - 1);
    return { isInPeriod: true, until: (latest <= time ? Math.max(first, latest) : first) + durationMs };
  };
}

/** A fleet's deadlines all ask about the same few spans, and the library takes long for each. */
function remembering(periods: Periods): Periods {
  let known: (Span & { readonly from: number })[] = [];
  return (time) => {
    const found = known.find(({ from, until }) => from <= time && time < until);
    if (found) return found;
    const span = { ...periods(time), from: time };
    known = [span, ...known.filter(({ until }) => until !== span.until)].slice(0, MAX_REMEMBERED_SPANS);
    return span;
  };
}

/** Throws an error that says what is wrong with the window's times. */
export function periodsOf({ schedule, duration, start, end }: WindowSpec, zone: string): Periods {
  requireZone(zone);
  if (start !== undefined && end !== undefined && (schedule ?? duration) === undefined)
    return onePeriod(instantOf('start', start, zone), instantOf('end', end, zone));
  if (schedule === undefined || duration === undefined || (start ?? end) !== undefined)
    throw new Error('it needs either schedule and duration, or start and end');
  const nanos = parseDuration(duration);
  if (typeof nanos !== 'bigint' || nanos < MILLISECOND)
    throw new Error('duration is not a length of time such as 2h or 90m');
  return remembering(repeatedPeriods(cronOf(schedule.trim(), zone), Number(nanos / MILLISECOND)));
}
