// How every form of the report writes its figures.
import type { Gap, Report, Seconds, State } from './model.js';

export const STATES: readonly State[] = ['compliant', 'violating', 'pending', 'exempt', 'unknown'];

export const GAP_CAUSES: Readonly<Record<Gap['cause'], string>> = {
  Unreachable: 'The cluster was unreachable',
  NotRecording: 'No operator was recording',
  Pruned: 'Retention has deleted the events',
};

export function totalOf(seconds: Seconds): number {
  return STATES.reduce((sum, state) => sum + seconds[state], 0);
}

/** Only all of the time shows as 100%, and only none of it as 0%. */
export function percentOf(seconds: Seconds, state: State): string {
  if (seconds[state] === 0) return '0%';
  const total = totalOf(seconds);
  if (seconds[state] === total) return '100%';
  const percent = (100 * seconds[state]) / total;
  if (percent < 0.01) return '<0.01%';
  return `${Math.min(percent, 99.99).toFixed(2)}%`;
}

const UNITS = [
  ['d', 86_400],
  ['h', 3600],
  ['m', 60],
  ['s', 1],
] as const;

/** The two largest units, such as `3d 4h`. */
export function durationText(seconds: number): string {
  const first = UNITS.findIndex(([, size]) => seconds >= size);
  if (first < 0) return '<1s';
  let rest = seconds;
  return UNITS.slice(first, first + 2)
    .flatMap(([unit, size]) => {
      const count = Math.floor(rest / size);
      rest -= count * size;
      return count > 0 ? [`${count}${unit}`] : [];
    })
    .join(' ');
}

export function wholeSeconds(time: string): string {
  return time.replace(/\.\d+/, '');
}

/** Such as `control AC-6, AC-3; cluster east`. It is empty for a report of everything. */
export function filterText({ filter }: Report): string {
  const { standards, categories, controls, policies, clusters } = filter;
  return Object.entries({
    standard: standards,
    category: categories,
    control: controls,
    policy: policies,
    cluster: clusters,
  })
    .flatMap(([noun, names]) => (names.length > 0 ? [`${noun} ${names.join(', ')}`] : []))
    .join('; ');
}
