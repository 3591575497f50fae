import { count, result } from '../history/report.js';
import { mean, trendOf } from './trend.js';

const WARM_UP_SHARE = 0.2;
/** Memory is flat if the last third exceeds the first by no more than this share. */
const FLAT_GROWTH = 0.05;
const FIGURES = Object.entries({ residentMegabytes: 'resident', heapMegabytes: 'live heap' });

const inMegabytes = (megabytes) => `${megabytes.toFixed(1)} MB`;
const total = (done) => count([...done.values()].reduce((sum, times) => sum + times, 0));

export function printMinute(minute, samples, done) {
  const recent = samples.filter((sample) => sample.minute >= minute - 1);
  const means = FIGURES.map(
    ([figure, name]) => `${name} ${inMegabytes(mean(recent.map((sample) => sample[figure])))}`,
  );
  console.log(`minute ${String(minute).padStart(2)}: ${means.join(', ')}, ${total(done)} operations`);
}

export function printReport({ samples, done }) {
  const [start, end] = [samples[0], samples.at(-1)];
  const warmUp = end.minute * WARM_UP_SHARE;
  const cores = (end.cpuSeconds - start.cpuSeconds) / (60 * (end.minute - start.minute));
  console.log(
    `${total(done)} operations: ${[...done].map(([name, times]) => `${count(times)} ${name}`).join(', ')}`,
  );
  console.log(
    `The operator used ${cores.toFixed(3)} of a core. After ${warmUp.toFixed(1)} minutes of warm-up:`,
  );
  const warm = samples.filter(({ minute }) => minute >= warmUp);
  for (const [figure, name] of FIGURES) {
    const { first, last, slope } = trendOf(warm, figure);
    result(
      `${name}: first third ${inMegabytes(first)}, last third ${inMegabytes(last)}, ` +
        `slope ${inMegabytes(slope)} an hour (target flat: at most ${FLAT_GROWTH * 100}% more)`,
      last <= first * (1 + FLAT_GROWTH),
    );
  }
}
