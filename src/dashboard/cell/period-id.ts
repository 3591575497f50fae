import { formatMicros, parseMicros } from '../../history/micros.js';

const ID_DIGITS = 19;
const FORM = /^(?<time>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{6}Z)_(?<event>\d{19})$/;

/** A place in the order of events: by time, and then by id. */
export interface Position {
  /** RFC 3339 in UTC. */
  readonly time: string;
  readonly eventId: bigint;
}

/** The time must have six fractional digits, so that all ids are equally long and sort as text. */
export function periodIdOf({ time, eventId }: Position): string {
  return `${time}_${String(eventId).padStart(ID_DIGITS, '0')}`;
}

/** `undefined` for a text that is no id, or that PostgreSQL would refuse. */
export function parsePeriodId(text: string): Position | undefined {
  const { time, event } = FORM.exec(text)?.groups ?? {};
  const micros = parseMicros(time);
  if (micros === undefined || event === undefined) return undefined;
  const eventId = BigInt(event);
  return BigInt.asIntN(64, eventId) === eventId ? { time: formatMicros(micros), eventId } : undefined;
}
