const SECONDS_PER_DAY = 86_400n;

export const MONTHS: readonly string[] =
  'January February March April May June July August September October November December'.split(' ');
export const WEEKDAYS: readonly string[] = 'Sunday Monday Tuesday Wednesday Thursday Friday Saturday'.split(
  ' ',
);

/** The calendar repeats every 400 years, weekdays included, which lets `Date` serve for any year. */
const CYCLE_YEARS = 400n;
const CYCLE_SECONDS = 146_097n * SECONDS_PER_DAY;

/** What a calendar and a clock on the wall show. Months and days count from one, weekdays from Sunday. */
export interface WallClock {
  readonly year: number;
  readonly month: number;
  readonly day: number;
  readonly yearDay: number;
  readonly weekday: number;
  readonly hour: number;
  readonly minute: number;
  readonly second: number;
}

/** Never negative, for a positive divisor. */
export function floorMod(dividend: bigint, divisor: bigint): bigint {
  return ((dividend % divisor) + divisor) % divisor;
}

export function floorDiv(dividend: bigint, divisor: bigint): bigint {
  return (dividend - floorMod(dividend, divisor)) / divisor;
}

/** `seconds` count from the start of 1970 on the same wall clock. */
export function wallClockAt(seconds: bigint): WallClock {
  const date = new Date(Number(floorMod(seconds, CYCLE_SECONDS)) * 1000);
  const year = date.getUTCFullYear();
  return {
    year: year + Number(floorDiv(seconds, CYCLE_SECONDS) * CYCLE_YEARS),
    month: date.getUTCMonth() + 1,
    day: date.getUTCDate(),
    yearDay: Math.floor((date.getTime() - Date.UTC(year, 0)) / 86_400_000) + 1,
    weekday: date.getUTCDay(),
    hour: date.getUTCHours(),
    minute: date.getUTCMinutes(),
    second: date.getUTCSeconds(),
  };
}

/** The wall-clock seconds at which a day starts. A month or day out of range carries over. */
export function startOfDay(year: bigint, month: bigint, day: bigint): bigint {
  const months = (year - 2000n) * 12n + month - 1n;
  const withinCycle = Date.UTC(2000, Number(floorMod(months, CYCLE_YEARS * 12n))) / 1000;
  const cycles = floorDiv(months, CYCLE_YEARS * 12n);
  return cycles * CYCLE_SECONDS + BigInt(withinCycle) + (day - 1n) * SECONDS_PER_DAY;
}
