import type { Budget } from '../../limits.js';
import type { Bytes } from '../values/bytes.js';
import { startOfDay, wallClockAt } from './calendar.js';
import { SECOND } from './duration-text.js';
import { GoTime } from './go-time.js';
import { STEPS_PER_LAYOUT_BYTE } from './layout.js';
import { scanTime, type ScanError, type TimeFields } from './scan-time.js';
import { epochSecondsOf, fixedZone, UTC, type Zone } from './zone.js';

const STEPS_PER_PARSE = 40;
const HALF_A_YEAR = 182n * 86_400n;

function midnightOf({ year = 0, month, day, yearDay }: TimeFields): bigint | ScanError {
  if (yearDay === undefined) {
    const midnight = startOfDay(BigInt(year), BigInt(month ?? 1), BigInt(day ?? 1));
    return wallClockAt(midnight).day === (day ?? 1) ? midnight : { errorMessage: ': day out of range' };
  }
  const midnight = startOfDay(BigInt(year), 1n, BigInt(yearDay));
  const date = wallClockAt(midnight);
  if (date.year !== year) return { errorMessage: ': day-of-year out of range' };
  if (date.month !== (month ?? date.month)) return { errorMessage: ': day-of-year does not match month' };
  return date.day === (day ?? date.day) ? midnight : { errorMessage: ': day-of-year does not match day' };
}

function secondOfDay({ hour = 0, minute = 0, second = 0, afternoon }: TimeFields): bigint {
  let hours = hour;
  if (afternoon === true && hour < 12) hours += 12;
  if (afternoon === false && hour === 12) hours = 0;
  return BigInt(hours * 3600 + minute * 60 + second);
}

/** The Unix time and the zone. An abbreviation shifts the time only if it is one of `home`'s own. */
function place(wall: bigint, { utc, offset, abbreviation }: TimeFields, home: Zone): [bigint, Zone] {
  if (utc === true) return [wall, UTC];
  if (offset !== undefined) {
    const moment = wall - BigInt(offset);
    const isHome =
      home.offsetAt(moment) === offset && [undefined, home.abbreviationAt(moment)].includes(abbreviation);
    return [moment, isHome ? home : fixedZone(offset, abbreviation)];
  }
  if (abbreviation === undefined) return [epochSecondsOf(wall, home), home];
  const inUse = [wall, wall - HALF_A_YEAR / 2n, wall + HALF_A_YEAR / 2n, wall + HALF_A_YEAR].find(
    (moment) => home.abbreviationAt(moment) === abbreviation,
  );
  if (inUse !== undefined) return [wall - BigInt(home.offsetAt(inUse)), home];
  const hours = abbreviation.startsWith('GMT') ? Number(abbreviation.slice(3)) : 0;
  return [wall, fixedZone(hours * 3600, abbreviation)];
}

/** Go's `ParseInLocation`: a text that names no zone is in `home`. */
export function parseTime(layout: Bytes, text: Bytes, home: Zone, budget: Budget): GoTime | ScanError {
  budget.step(STEPS_PER_PARSE + (layout.length + text.length) * STEPS_PER_LAYOUT_BYTE + 4 * home.steps);
  const fields = scanTime(layout, text);
  if ('errorMessage' in fields) return fields;
  const midnight = midnightOf(fields);
  if (typeof midnight !== 'bigint') return midnight;
  const [seconds, zone] = place(midnight + secondOfDay(fields), fields, home);
  return new GoTime(seconds * SECOND + BigInt(fields.nanosecond ?? 0), zone, budget);
}
