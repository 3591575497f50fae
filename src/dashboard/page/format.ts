const COUNT = new Intl.NumberFormat('en');
const MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'short' });
const EXACT_MOMENT = new Intl.DateTimeFormat(undefined, { dateStyle: 'medium', timeStyle: 'long' });
const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['min', 60],
  ['s', 1],
] as const;

export function count(value: number): string {
  return COUNT.format(value);
}

export function counted(value: number, one: string, many = `${one}s`): string {
  return `${count(value)} ${value === 1 ? one : many}`;
}

/** Rounds down, so that a fleet with one violation never reads 100%. */
export function percent(part: number, whole: number): string {
  return whole === 0 ? '–' : `${Math.floor((part * 1000) / whole) / 10}%`;
}

/** A cluster may report anything as a time; what is not one is shown as it came. */
function formatted(format: Intl.DateTimeFormat, time: string | number): string {
  const date = new Date(time);
  return Number.isNaN(date.getTime()) ? String(time) : format.format(date);
}

export function moment(time: string | number): string {
  return formatted(MOMENT, time);
}

/** With the seconds and the viewer's zone, so that it can be compared with a log. */
export function exactMoment(time: string | number): string {
  return formatted(EXACT_MOMENT, time);
}

/** The largest unit and the one after it, rounded down, as in `2 h 5 min`. */
export function duration(ms: number): string {
  const seconds = Math.floor(ms / 1000);
  const index = UNITS.findIndex(([, size]) => seconds >= size);
  const [large, small] = [UNITS[index], UNITS[index + 1]];
  if (!large) return 'under 1 s';
  const whole = `${count(Math.floor(seconds / large[1]))} ${large[0]}`;
  const rest = small ? Math.floor((seconds % large[1]) / small[1]) : 0;
  return small && rest > 0 ? `${whole} ${rest} ${small[0]}` : whole;
}

export function messageOf(error: unknown): string {
  return error instanceof Error ? error.message : String(error);
}
