import { quote } from '../go/format/quote.js';
import { HOUR, MILLISECOND, MINUTE, parseDuration, SECOND } from '../go/time/duration-text.js';
import { Duration } from '../go/time/duration.js';
import { GoTime, TIME, ZERO_TIME } from '../go/time/go-time.js';
import { parseTime } from '../go/time/parse-time.js';
import { localZone, namedZone, stepsToLoad, UTC } from '../go/time/zone.js';
import type { Bytes } from '../go/values/bytes.js';
import { atoi } from '../go/values/convert.js';
import { SizedInteger, wholeNumberOf, type Value } from '../go/values/value.js';
import type { Budget } from '../limits.js';
import { TemplateError } from '../template-error.js';
import { ANY, fixed, STRING, type CallContext, type FunctionFamily } from './signature.js';

const HTML_DATE = '2006-01-02';
const STEPS_PER_DURATION = 15;
const DAY = 24n * HOUR;
const ROUND_UNITS: readonly (readonly [string, bigint])[] = [
  ['y', 365n * DAY],
  ['mo', 30n * DAY],
  ['d', DAY],
  ['h', HOUR],
  ['m', MINUTE],
  ['s', SECOND],
];

/** The zones that each run has paid to load. */
const loadedZones = new WeakMap<Budget, Set<Bytes>>();

function now({ replay, budget }: CallContext): GoTime {
  return new GoTime(BigInt(Math.trunc(replay.now())) * MILLISECOND, localZone(), budget);
}

/** With loose typing, any whole number will do. */
function int64Of(value: Value, { typing }: CallContext): bigint | undefined {
  if (typing === 'loose') return wholeNumberOf(value);
  return value instanceof SizedInteger && value.type === 'int64' ? value.value : undefined;
}

/** A time, or integer Unix seconds. Anything else means now. */
function timeOf(value: Value, context: CallContext): GoTime {
  if (value instanceof GoTime) return new GoTime(value.epochNanoseconds, value.zone, context.budget);
  const seconds = typeof value === 'bigint' ? value : int64Of(value, context);
  return seconds === undefined ? now(context) : new GoTime(seconds * SECOND, localZone(), context.budget);
}

function since(time: GoTime, context: CallContext): Duration {
  context.budget.step(STEPS_PER_DURATION);
  return new Duration(now(context).epochNanoseconds - time.epochNanoseconds);
}

/** An unknown zone is UTC. */
function formatIn(layout: Bytes, time: Value, zoneName: Bytes, context: CallContext): Bytes {
  const loaded = loadedZones.get(context.budget) ?? new Set<Bytes>();
  if (!loaded.has(zoneName)) context.budget.step(stepsToLoad(zoneName));
  loadedZones.set(context.budget, loaded.add(zoneName));
  return timeOf(time, context)
    .in(namedZone(zoneName) ?? UTC)
    .format(layout);
}

function readDuration(text: Bytes, { budget }: CallContext): ReturnType<typeof parseDuration> {
  budget.step(STEPS_PER_DURATION + text.length * 5);
  return parseDuration(text);
}

function nanosecondsOf(value: Value, context: CallContext): bigint {
  if (value instanceof GoTime) return since(value, context).value;
  const span = typeof value === 'string' ? readDuration(value, context) : int64Of(value, context);
  return typeof span === 'bigint' ? span : 0n;
}

const dateInZone = fixed([STRING, ANY, STRING], ([layout, time, zone], context) =>
  formatIn(layout, time, zone, context),
);

const dateModify = fixed([STRING, TIME], ([change, time], context) => {
  const span = readDuration(change, context);
  return typeof span === 'bigint' ? time.add(span) : time;
});

const mustDateModify = fixed([STRING, TIME], ([change, time], context) => {
  const span = readDuration(change, context);
  if (typeof span !== 'bigint') throw new TemplateError(`time: ${span.errorMessage} ${quote(change)}`);
  return time.add(span);
});

export const dates: FunctionFamily = {
  now: fixed([], (_args, context) => now(context)),
  ago: fixed([ANY], ([time], context) => since(timeOf(time, context), context).round(SECOND).toText()),
  date: fixed([STRING, ANY], ([layout, time], context) => formatIn(layout, time, 'Local', context)),
  dateInZone,
  date_in_zone: dateInZone,
  htmlDate: fixed([ANY], ([time], context) => formatIn(HTML_DATE, time, 'Local', context)),
  htmlDateInZone: fixed([ANY, STRING], ([time, zone], context) => formatIn(HTML_DATE, time, zone, context)),
  dateModify,
  date_modify: dateModify,
  mustDateModify,
  must_date_modify: mustDateModify,
  unixEpoch: fixed([TIME], ([time]) => String(time.epochSeconds)),
  toDate: fixed([STRING, STRING], ([layout, text], { budget }) => {
    const time = parseTime(layout, text, localZone(), budget);
    return time instanceof GoTime ? time : new GoTime(ZERO_TIME, UTC, budget);
  }),
  mustToDate: fixed([STRING, STRING], ([layout, text], { budget }) => {
    const time = parseTime(layout, text, localZone(), budget);
    if (time instanceof GoTime) return time;
    throw new TemplateError(`parsing time ${quote(text)}${time.errorMessage}`);
  }),
  duration: fixed([ANY], ([value], context) => {
    context.budget.step(STEPS_PER_DURATION + (typeof value === 'string' ? value.length / 8 : 0));
    const seconds = typeof value === 'string' ? atoi(value) : (int64Of(value, context) ?? 0n);
    return new Duration(BigInt.asIntN(64, seconds * SECOND)).toText();
  }),
  durationRound: fixed([ANY], ([value], context) => {
    const span = nanosecondsOf(value, context);
    const length = span < 0n ? -span : span;
    const largest = ROUND_UNITS.find(([, unit]) => length > unit);
    return largest === undefined ? '0s' : `${length / largest[1]}${largest[0]}`;
  }),
};
