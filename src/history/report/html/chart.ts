import type { Report, State } from '../model.js';
import { durationText, percentOf, STATES, totalOf } from '../wording.js';
import { shareColumns } from './figure-sections.js';
import { markup, type Markup } from './markup.js';
import type { Section } from './section.js';
import { length, sharesText, STATE_NAMES, swatch } from './states.js';
import { table } from './table.js';
import { moment, secondsBetween, shortTimeText } from './text.js';
import { timeTicks } from './time-ticks.js';

type Step = Report['timeline'][number];

/** From the bottom up. Violating time stands on the axis, where its heights are easiest to compare. */
const STACK: readonly State[] = ['violating', 'unknown', 'pending', 'exempt', 'compliant'];
/** The shares at which the enlarged chart may end. */
const ENLARGED_TOPS = [0.001, 0.002, 0.005, 0.01, 0.02, 0.05, 0.1, 0.2, 0.3, 0.4, 0.5];

interface Plot {
  readonly size: 'whole' | 'enlarged';
  readonly states: readonly State[];
  /** The share at the top of the axis. */
  readonly top: number;
  readonly description: string;
}

const shareOf = ({ seconds }: Step, state: State): number => seconds[state] / (totalOf(seconds) || 1);

function plot(report: Report, { size, states, top, description }: Plot): Markup {
  const [since, until] = [Date.parse(report.since), Date.parse(report.until)];
  const across = (time: number): number => (time - since) / Math.max(until - since, 1);
  const columns = report.timeline.map((step) => {
    const [left, right] = [across(Date.parse(step.since)), across(Date.parse(step.until))];
    let y = 1;
    const parts = states.map((state) => {
      const height = shareOf(step, state) / top;
      y -= height;
      return (
        height > 0 &&
        markup`<rect class="${state}" x="${length(left)}" y="${length(y)}" width="${length(right - left)}" height="${length(height)}"/>`
      );
    });
    return markup`<g><title>${shortTimeText(step.since)}: ${sharesText(step.seconds)}</title>${parts}</g>\n`;
  });
  const levels = (size === 'whole' ? [0, 0.25, 0.5, 0.75, 1] : [0, 0.5, 1]).map((level) => {
    const y = length(1 - level);
    return markup`<line x1="-4" x2="100%" y1="${y}" y2="${y}"/><text class="level" x="-8" y="${y}" dy="0.35em">${length(level * top)}</text>`;
  });
  const ticks = timeTicks(since, until).map(({ time, label }) => {
    const x = length(across(time));
    return markup`<g class="tick"><line x1="${x}" x2="${x}" y1="100%" y2="100%"/><text x="${x}" y="100%" dy="1.6em">${label}</text></g>`;
  });
  return markup`<div class="plot"><svg class="${size}" role="img" aria-label="${description}">
    <g class="columns">${columns}</g>${levels}<g>${ticks}</g></svg></div>`;
}

function* charts(report: Report): Iterable<Markup> {
  const steps = report.timeline.filter(({ shareCompliant }) => shareCompliant !== null);
  const [lowest] = steps.toSorted((left, right) => shareOf(left, 'compliant') - shareOf(right, 'compliant'));
  const [peak] = steps.toSorted((left, right) => shareOf(right, 'violating') - shareOf(left, 'violating'));
  if (!lowest || !peak) return;
  const shareAt = (step: Step, state: State): string =>
    `${percentOf(step.seconds, state)}, in the step from ${shortTimeText(step.since)}`;
  const low = steps.every(({ shareCompliant }) => shareCompliant === lowest.shareCompliant)
    ? `The compliant share was ${percentOf(lowest.seconds, 'compliant')} throughout.`
    : `The compliant share was lowest at ${shareAt(lowest, 'compliant')}.`;
  const isViolated = peak.seconds.violating > 0;
  const high = isViolated
    ? `The violating share was highest at ${shareAt(peak, 'violating')}.`
    : 'No time counts as violating.';
  const blank = steps.length < report.timeline.length && ' Where the chart is blank, nothing was in scope.';

  const description = `Stacked chart of the share of time in each state. ${low}`;
  yield markup`<figure><ul class="legend">${STATES.map((state) => markup`<li>${swatch(state)}${STATE_NAMES[state]}</li>`)}</ul>
    ${plot(report, { size: 'whole', states: STACK, top: 1, description })}
    <figcaption>${low} ${high}${blank}</figcaption></figure>\n`;

  const top = ENLARGED_TOPS.find((share) => share >= shareOf(peak, 'violating'));
  if (isViolated && top !== undefined) {
    yield markup`<figure><figcaption><h3>The violating share alone, enlarged</h3></figcaption>
      ${plot(report, { size: 'enlarged', states: ['violating'], top, description: `Chart of the violating share. ${high}` })}</figure>\n`;
  }

  yield markup`<details><summary>The chart as a table</summary>`;
  yield* table<Step>({
    caption: 'Share of time in each step',
    columns: [{ heading: 'Step from', kind: 'name', cell: ({ since }) => moment(since) }, ...shareColumns()],
    rows: steps,
  });
  yield markup`</details>\n`;
}

export function timelineSection(report: Report): Section {
  const step = Math.max(0, ...report.timeline.map(secondsBetween));
  return {
    id: 'timeline',
    title: 'Over time',
    lead: `The share of time in each state, over all clusters, in steps of ${durationText(step)}.`,
    body: charts(report),
  };
}
