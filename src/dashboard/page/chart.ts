import type { Trend, TrendPoint } from '../trend/wire.js';
import { fetchTrend } from './api.js';
import { DAY, percentTicks, timeTicks } from './axes.js';
import { byId, fill, oncePerFrame, setText, svg } from './dom.js';
import { counted, messageOf, moment, percent } from './format.js';
import { shareOf, wholeOf } from './share.js';

const REFRESH_MS = 60_000;
/** It is longer than the server keeps an answer, so that the next one has the change. */
const AFTER_CHANGE_MS = 12_000;
const SHORTEST_SPAN_MS = 300_000;
const MARGIN = { left: 38, right: 8, top: 8, bottom: 20 };
const CLOCK = new Intl.DateTimeFormat(undefined, { hour: '2-digit', minute: '2-digit', hourCycle: 'h23' });
const DATE = new Intl.DateTimeFormat(undefined, { month: 'short', day: 'numeric' });

const SOURCES: Readonly<Record<Trend['source'], { readonly note: string; readonly empty: string }>> = {
  database: { note: 'Counts only replicas that have reported.', empty: 'Nothing was reported in this time.' },
  memory: { note: 'Kept only while the operator runs.', empty: 'Nothing was placed in this time.' },
};

function tickLabel(time: number, step: number): string {
  const clock = CLOCK.format(time);
  return step >= DAY || clock === CLOCK.format(new Date(time).setHours(0, 0)) ? DATE.format(time) : clock;
}

const textOf = (point: TrendPoint): string => percent(point.compliant, wholeOf(point));

/** The compliant share over time. Its caption says the same in words, or reads the point under the pointer. */
export class Chart {
  readonly #plot = byId('plot');
  readonly #caption = byId('trend-caption');
  readonly #redraw = oncePerFrame(() => this.#draw());
  #trend: Trend | undefined;
  #problem: string | undefined;
  #now: Omit<TrendPoint, 'time'> | undefined;
  #hours: number | undefined;
  #pointer: number | undefined;
  #request = new AbortController();
  #isReloadDue = false;

  constructor() {
    new ResizeObserver(this.#redraw).observe(this.#plot);
    setInterval(() => void this.#load(), REFRESH_MS);
    for (const type of ['pointermove', 'pointerleave'] as const) {
      this.#plot.addEventListener(type, ({ clientX }) => {
        this.#pointer =
          type === 'pointermove' ? clientX - this.#plot.getBoundingClientRect().left : undefined;
        this.#redraw();
      });
    }
  }

  /** `now` has the counts of the live matrix. */
  show(hours: number, now: Omit<TrendPoint, 'time'>): void {
    if (this.#now && JSON.stringify(now) !== JSON.stringify(this.#now)) this.#reloadSoon();
    this.#now = now;
    if (hours !== this.#hours) {
      this.#hours = hours;
      void this.#load();
    }
    this.#redraw();
  }

  #reloadSoon(): void {
    if (this.#isReloadDue) return;
    this.#isReloadDue = true;
    setTimeout(() => {
      this.#isReloadDue = false;
      void this.#load();
    }, AFTER_CHANGE_MS);
  }

  /** The live counts continue only a trend from memory. The database counts other cells, so they would make a step. */
  #points(): TrendPoint[] {
    if (this.#trend === undefined) return [];
    const points = this.#trend.points.flatMap((point) => (point.dip ? [point.dip, point] : [point]));
    if (this.#trend.source === 'memory' && this.#now)
      points.push({ ...this.#now, time: Math.max(Date.now(), points.at(-1)?.time ?? 0) });
    return points.filter((point) => wholeOf(point) > 0);
  }

  async #load(): Promise<void> {
    if (this.#hours === undefined) return;
    this.#request.abort();
    const { signal } = (this.#request = new AbortController());
    try {
      [this.#trend, this.#problem] = [await fetchTrend(this.#hours, signal), undefined];
    } catch (error) {
      if (signal.aborted) return;
      [this.#trend, this.#problem] = [undefined, `The trend is unavailable. ${messageOf(error)}`];
    }
    this.#redraw();
  }

  #draw(): void {
    const points = this.#points();
    const source = this.#trend && SOURCES[this.#trend.source];
    const [first, last] = [points[0], points.at(-1)];
    if (first === undefined || last === undefined) {
      fill(this.#plot);
      setText(this.#caption, this.#problem ?? source?.empty ?? 'Loading…');
      return;
    }
    const { clientWidth: width, clientHeight: height } = this.#plot;
    const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
    const to = Math.max(Date.now(), last.time);
    const from = Math.min(first.time, to - SHORTEST_SPAN_MS);
    const lowest = points.reduce((a, b) => (shareOf(b) < shareOf(a) ? b : a));
    const levels = percentTicks(shareOf(lowest));
    const x = (time: number): number => MARGIN.left + ((time - from) / (to - from)) * (right - MARGIN.left);
    const y = (share: number): number =>
      MARGIN.top + ((100 - share) / (100 - (levels[0] ?? 0))) * (bottom - MARGIN.top);
    const { step, times } = timeTicks(from, to, Math.max(4, width / 80));
    const line = points
      .map((point) => `${x(point.time).toFixed(1)},${y(shareOf(point)).toFixed(1)}`)
      .join(' ');
    const distance = (point: TrendPoint): number => Math.abs(x(point.time) - (this.#pointer ?? width));
    const marked = points.reduce((a, b) => (distance(b) <= distance(a) ? b : a));
    const summary = `From ${textOf(first)} to ${textOf(last)}, lowest ${textOf(lowest)}. ${source?.note ?? ''}`;
    const picture = svg(
      'svg',
      { width, height, role: 'img', 'aria-label': `Share of replicas that are compliant. ${summary}` },
      ...levels.flatMap((level) => [
        svg('line', { class: 'level', x1: MARGIN.left, x2: right, y1: y(level), y2: y(level) }),
        svg('text', { x: MARGIN.left - 7, y: y(level) + 4, 'text-anchor': 'end' }, `${level}%`),
      ]),
      ...times
        .filter((time) => x(time) < width - 20)
        .map((time) =>
          svg('text', { x: x(time), y: height - 3, 'text-anchor': 'middle' }, tickLabel(time, step)),
        ),
      svg('polygon', {
        class: 'area',
        points: `${x(first.time)},${bottom} ${line} ${x(last.time)},${bottom}`,
      }),
      svg('polyline', { class: 'line', points: line }),
      svg('circle', { cx: x(marked.time), cy: y(shareOf(marked)), r: 4 }),
    );
    fill(this.#plot, picture);
    const reading = `${moment(marked.time)}: ${textOf(marked)} compliant, ${counted(marked.nonCompliant, 'violation')}.`;
    setText(this.#caption, this.#pointer === undefined ? summary : reading);
  }
}
