import type { Parameter } from '../../functions/signature.js';
import { fitsInt64, int64, type Value } from '../values/value.js';
import { formatDuration, HOUR, MICROSECOND, MILLISECOND, MINUTE, SECOND } from './duration-text.js';
import { callMethod, getter, method, type Method } from './methods.js';
import { NamedInteger } from './named-integer.js';

/** Go's `time.Duration`. One too long for 64 bits of nanoseconds becomes the longest that fits. */
export class Duration extends NamedInteger {
  constructor(nanoseconds: bigint) {
    const limit = nanoseconds < 0n ? -(2n ** 63n) : 2n ** 63n - 1n;
    const value = fitsInt64(nanoseconds) ? nanoseconds : limit;
    super('time.Duration', value, formatDuration(value));
  }

  /** Halves go away from zero. */
  round(unit: bigint): Duration {
    if (unit <= 0n) return this;
    const shifted = this.value + (this.value < 0n ? -unit : unit) / 2n;
    return new Duration(shifted - (shifted % unit));
  }

  override member(name: string, args: readonly Value[]): Value | undefined {
    return callMethod(METHODS, this, name, args) ?? super.member(name, args);
  }
}

/** A method cannot tell a literal, which Go adapts to a duration, from a computed `int`. */
const DURATION: Parameter<Duration | bigint> = {
  type: 'time.Duration',
  accepts: (value) => value instanceof Duration || typeof value === 'bigint',
  coerce: (value) => value,
};

/** Declares a method of one duration, which it is given in nanoseconds. */
export function durationMethod<Receiver>(
  implementation: (receiver: Receiver, nanoseconds: bigint) => Value,
): Method<Receiver> {
  return method(DURATION, 1, (receiver, span) =>
    implementation(receiver, span instanceof Duration ? span.value : span),
  );
}

function inUnits(unit: bigint): Method<Duration> {
  return getter(({ value }) => Number(value / unit) + Number(value % unit) / Number(unit));
}

const METHODS: Readonly<Record<string, Method<Duration>>> = {
  Hours: inUnits(HOUR),
  Minutes: inUnits(MINUTE),
  Seconds: inUnits(SECOND),
  Milliseconds: getter(({ value }) => int64(value / MILLISECOND)),
  Microseconds: getter(({ value }) => int64(value / MICROSECOND)),
  Nanoseconds: getter(({ value }) => int64(value)),
  Abs: getter(({ value }) => new Duration(value < 0n ? -value : value)),
  Round: durationMethod((duration, unit) => duration.round(unit)),
  Truncate: durationMethod(({ value }, unit) => new Duration(unit > 0n ? value - (value % unit) : value)),
};
