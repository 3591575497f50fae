const MINUTE = 60_000;
export const DAY = 1440 * MINUTE;
const TIME_STEPS = [1, 2, 5, 10, 15, 30, 60, 120, 180, 360, 720, 1440, 2880, 7200, 14_400].map(
  (n) => n * MINUTE,
);

/** Round percentages, from at most `lowest` up to 100. */
export function percentTicks(lowest: number): number[] {
  const step = [1, 2, 5, 10, 20].find((size) => 100 - 3 * size <= lowest) ?? 25;
  const steps = Math.max(2, Math.ceil((100 - lowest) / step));
  return Array.from({ length: steps + 1 }, (_, index) => 100 - (steps - index) * step);
}

/** About `most` times that are round on the viewer's clock. */
export function timeTicks(from: number, to: number, most: number): { step: number; times: number[] } {
  const step = TIME_STEPS.find((size) => (to - from) / size <= most) ?? 15 * DAY;
  const offset = new Date(to).getTimezoneOffset() * MINUTE;
  const times: number[] = [];
  for (let time = Math.ceil((from - offset) / step) * step + offset; time <= to; time += step)
    times.push(time);
  return { step, times };
}
