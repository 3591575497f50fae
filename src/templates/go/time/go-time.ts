import { INT, STRING, type Parameter } from '../../functions/signature.js';
import { Budget } from '../../limits.js';
import { TemplateError } from '../../template-error.js';
import type { Bytes } from '../values/bytes.js';
import { int64, Struct, type Value } from '../values/value.js';
import { floorDiv, floorMod, MONTHS, startOfDay, wallClockAt, WEEKDAYS } from './calendar.js';
import { MICROSECOND, MILLISECOND, SECOND } from './duration-text.js';
import { Duration, durationMethod } from './duration.js';
import { formatLayout, STEPS_PER_LAYOUT_BYTE, type Reading } from './layout.js';
import { callMethod, getter, method, type Method } from './methods.js';
import { NamedInteger } from './named-integer.js';
import { epochSecondsOf, localZone, UTC, type Zone } from './zone.js';

/** The start of the year 1, in nanoseconds since the Unix epoch. */
export const ZERO_TIME = -62_135_596_800n * SECOND;

const STEPS_PER_READING = 15;
const STEPS_PER_METHOD = 10;

/** Go's `time.Time`. */
export class GoTime extends Struct {
  readonly type = 'time.Time';

  constructor(
    readonly epochNanoseconds: bigint,
    readonly zone: Zone,
    /** Pays for the methods of this time and of those made from it. By default they have one of their own. */
    private readonly budget: Budget = new Budget(),
  ) {
    super();
  }

  get epochSeconds(): bigint {
    return floorDiv(this.epochNanoseconds, SECOND);
  }

  in(zone: Zone): GoTime {
    return new GoTime(this.epochNanoseconds, zone, this.budget);
  }

  add(nanoseconds: bigint): GoTime {
    return new GoTime(this.epochNanoseconds + nanoseconds, this.zone, this.budget);
  }

  /** Keeps the time of day. The 31st of a month of 30 days is the 1st of the next. */
  addDate(years: bigint, months: bigint, days: bigint): GoTime {
    const { year, month, day, hour, minute, second } = this.read();
    const midnight = startOfDay(BigInt(year) + years, BigInt(month) + months, BigInt(day) + days);
    const wall = BigInt.asIntN(64, midnight + BigInt(hour * 3600 + minute * 60 + second));
    return this.add((epochSecondsOf(wall, this.zone) - this.epochSeconds) * SECOND);
  }

  /** Down to a multiple of `unit` since the zero time. */
  truncate(unit: bigint): GoTime {
    return unit > 0n ? this.add(-floorMod(this.epochNanoseconds - ZERO_TIME, unit)) : this;
  }

  read(): Reading {
    const { zone, epochSeconds } = this;
    this.budget.step(STEPS_PER_READING + 3 * zone.steps);
    const offset = zone.offsetAt(epochSeconds);
    let abbreviation: string | undefined;
    return Object.assign(wallClockAt(epochSeconds + BigInt(offset)), {
      nanosecond: Number(floorMod(this.epochNanoseconds, SECOND)),
      offset,
      abbreviation: () => (abbreviation ??= zone.abbreviationAt(epochSeconds)),
    });
  }

  format(layout: Bytes): Bytes {
    this.budget.step(layout.length * STEPS_PER_LAYOUT_BYTE);
    const text = formatLayout(layout, this.read());
    this.budget.text(text.length);
    return text;
  }

  toText(): Bytes {
    return this.format('2006-01-02 15:04:05.999999999 -0700 MST');
  }

  toData(): Bytes {
    const text = this.format('2006-01-02T15:04:05.999999999Z07:00');
    if (!/^\d{4}-/.test(text)) throw new TemplateError('Time.MarshalJSON: year outside of range [0,9999]');
    return text;
  }

  member(name: string, args: readonly Value[]): Value | undefined {
    this.budget.step(STEPS_PER_METHOD);
    return callMethod(METHODS, this, name, args);
  }
}

class Location extends Struct {
  readonly type = '*time.Location';

  constructor(readonly zone: Zone) {
    super();
  }

  toText(): Bytes {
    return this.zone.name;
  }

  toData(): Bytes {
    return this.zone.name;
  }

  member(name: string, args: readonly Value[]): Value | undefined {
    return callMethod({ String: getter(() => this.zone.name) }, this, name, args);
  }
}

export const TIME: Parameter<GoTime> = {
  type: 'time.Time',
  accepts: (value) => value instanceof GoTime,
  coerce: (value) => value,
};

const LOCATION: Parameter<Location> = {
  type: '*time.Location',
  accepts: (value) => value instanceof Location,
  coerce: (value) => value,
};

function field(name: Exclude<keyof Reading, 'abbreviation'>): Method<GoTime> {
  return getter((time) => BigInt(time.read()[name]));
}

function sinceEpoch(unit: bigint): Method<GoTime> {
  return getter((time) => int64(floorDiv(time.epochNanoseconds, unit)));
}

function byDifference(result: (nanoseconds: bigint) => Value): Method<GoTime> {
  return method(TIME, 1, (time, other) => result(time.epochNanoseconds - other.epochNanoseconds));
}

/** `Intl` does not say, so this takes the smaller of the offsets in January and July as standard time. */
function isDaylightSaving(time: GoTime): boolean {
  const { year, offset } = time.read();
  return [1n, 7n].some((month) => time.zone.offsetAt(startOfDay(BigInt(year), month, 1n)) < offset);
}

const METHODS: Readonly<Record<string, Method<GoTime>>> = {
  Year: field('year'),
  YearDay: field('yearDay'),
  Day: field('day'),
  Hour: field('hour'),
  Minute: field('minute'),
  Second: field('second'),
  Nanosecond: field('nanosecond'),
  Month: getter((time) => {
    const { month } = time.read();
    return new NamedInteger('time.Month', BigInt(month), MONTHS[month - 1] ?? '');
  }),
  Weekday: getter((time) => {
    const { weekday } = time.read();
    return new NamedInteger('time.Weekday', BigInt(weekday), WEEKDAYS[weekday] ?? '');
  }),
  Unix: sinceEpoch(SECOND),
  UnixMilli: sinceEpoch(MILLISECOND),
  UnixMicro: sinceEpoch(MICROSECOND),
  UnixNano: sinceEpoch(1n),
  IsZero: getter((time) => time.epochNanoseconds === ZERO_TIME),
  IsDST: getter(isDaylightSaving),
  String: getter((time) => time.toText()),
  Format: method(STRING, 1, (time, layout) => time.format(layout)),
  UTC: getter((time) => time.in(UTC)),
  Local: getter((time) => time.in(localZone())),
  Location: getter((time) => new Location(time.zone)),
  In: method(LOCATION, 1, (time, location) => time.in(location.zone)),
  Add: durationMethod((time, span) => time.add(span)),
  AddDate: method(INT, 3, (time, years, months, days) => time.addDate(years, months, days)),
  Truncate: durationMethod((time, unit) => time.truncate(unit)),
  Round: durationMethod((time, unit) => (unit > 0n ? time.add(unit / 2n).truncate(unit) : time)),
  Sub: byDifference((difference) => new Duration(difference)),
  Before: byDifference((difference) => difference < 0n),
  After: byDifference((difference) => difference > 0n),
  Equal: byDifference((difference) => difference === 0n),
  Compare: byDifference((difference) => BigInt(Math.sign(Number(difference)))),
};
