export const mean = (values) => values.reduce((sum, value) => sum + value, 0) / values.length;

/** The means of one figure's first and last third, and its least-squares slope an hour. */
export function trendOf(samples, figure) {
  const values = samples.map((sample) => sample[figure]);
  const hours = samples.map(({ minute }) => minute / 60);
  const middle = mean(hours);
  const offsets = hours.map((hour) => hour - middle);
  const third = Math.ceil(values.length / 3);
  return {
    first: mean(values.slice(0, third)),
    last: mean(values.slice(-third)),
    slope:
      mean(offsets.map((offset, index) => offset * values[index])) /
      mean(offsets.map((offset) => offset ** 2)),
  };
}
