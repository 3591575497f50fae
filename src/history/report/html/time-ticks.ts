export interface Tick {
  /** Milliseconds since the Unix epoch. */
  readonly time: number;
  readonly label: string;
}

const MOST_TICKS = 7;
const [SECOND, MINUTE, HOUR, DAY] = [1000, 60_000, 3_600_000, 86_400_000];
const INTERVALS = [
  ...[1, 5, 15, 30].flatMap((count) => [count * SECOND, count * MINUTE]),
  ...[1, 2, 4, 6, 12].map((count) => count * HOUR),
  ...[1, 2, 7, 14].map((count) => count * DAY),
].sort((left, right) => left - right);

const dateText = (time: number, part: Intl.DateTimeFormatOptions): string =>
  new Date(time).toLocaleDateString('en-US', { timeZone: 'UTC', month: 'short', ...part });

function monthTicks(since: number, until: number): Tick[] {
  const shortest = (until - since) / (30 * DAY) / MOST_TICKS;
  const months = [1, 2, 3, 6].find((count) => count >= shortest) ?? 12 * Math.ceil(shortest / 12);
  const date = new Date(since);
  date.setUTCMonth(0, 1);
  date.setUTCHours(0, 0, 0, 0);
  const ticks: Tick[] = [];
  for (let time = date.getTime(); time < until; time = date.setUTCMonth(date.getUTCMonth() + months))
    if (time >= since) ticks.push({ time, label: dateText(time, { year: 'numeric' }) });
  return ticks;
}

/** A few round moments in UTC within the period, for the axis of a chart. */
export function timeTicks(since: number, until: number): Tick[] {
  const interval = INTERVALS.find((size) => size * MOST_TICKS >= until - since);
  if (interval === undefined) return monthTicks(since, until);
  const unit = Math.min(interval, DAY);
  const ticks: Tick[] = [];
  for (let time = Math.ceil(since / unit) * unit; time < until; time += interval) {
    const clock = new Date(time).toISOString().slice(11, interval < MINUTE ? 19 : 16);
    ticks.push({ time, label: time % DAY === 0 ? dateText(time, { day: 'numeric' }) : clock });
  }
  return ticks;
}
