// The top of the page: what the report covers, its notes and its headline figures.
import type { Report } from '../model.js';
import { durationText, filterText, percentOf, STATES } from '../wording.js';
import { markup, type Content, type Markup } from './markup.js';
import { bar, STATE_NAMES, swatch } from './states.js';
import { countText, moment, numberText, secondsBetween } from './text.js';

const LOGO = markup`<svg class="logo" viewBox="0 0 20 20" aria-hidden="true"><rect width="9" height="9" rx="2.5"/>
  <rect x="11" width="9" height="9" rx="2.5"/><rect y="11" width="9" height="9" rx="2.5"/>
  <circle cx="15.5" cy="15.5" r="4.5"/></svg>`;

const entry = (term: Content, value: Content): Markup => markup`<div><dt>${term}</dt><dd>${value}</dd></div>`;

export function heading(report: Report): Markup {
  return markup`<header class="top"><p class="product">${LOGO}policy-propagator</p><h1>Compliance report</h1>
    <dl>${[
      entry('From', markup`${moment(report.since)} UTC`),
      entry('Until (excluded)', markup`${moment(report.until)} UTC`),
      entry('Length', durationText(secondsBetween(report))),
      entry('Made', markup`${moment(report.generatedAt)} UTC`),
      entry('Filter', filterText(report) || 'None'),
    ]}</dl></header>\n`;
}

export function notes(report: Report): Content {
  return (
    report.notes.length > 0 &&
    markup`<section id="notes" aria-labelledby="notes-title"><h2 id="notes-title">Read this first</h2>
      <ul>${report.notes.map((note) => markup`<li>${note}</li>`)}</ul></section>\n`
  );
}

export function headline({ total, policies, violationCount }: Report): Markup {
  const { seconds, clusters } = total;
  const outOf = (some: number, all: number): Markup =>
    markup`<b>${numberText(some)}</b> of ${numberText(all)}`;
  const violated = policies.filter(({ violatingClusters }) => violatingClusters > 0);
  const shares = STATES.map((state) =>
    entry(markup`${swatch(state)}${STATE_NAMES[state]}`, percentOf(seconds, state)),
  );
  return markup`<section class="card" id="summary" aria-label="Summary">
    <div><h2>Compliant</h2><p class="figure">${percentOf(seconds, 'compliant')}</p>
    <p class="lead">of the time in scope, over ${countText(clusters, 'cluster')} and ${countText(policies.length, 'policy', 'policies')}</p>
    ${bar(seconds)}<dl class="shares">${shares}</dl></div>
    <dl class="counts">${[
      entry('Violations', markup`<b>${numberText(violationCount)}</b>`),
      entry('Policies violated', outOf(violated.length, policies.length)),
      entry('Clusters that violated', outOf(total.violatingClusters, clusters)),
      entry('Clusters with an exemption', outOf(total.exemptClusters, clusters)),
    ]}</dl></section>\n`;
}

/** It takes the place of the headline when no cluster was in scope. */
export function nothingInScope(report: Report): Markup {
  const advice = filterText(report) ? 'Check the period and the filter.' : 'Check the period.';
  return markup`<section class="card" id="nothing" aria-labelledby="nothing-title">
    <h2 id="nothing-title">There are no figures for this period</h2>
    <p class="lead">The history shows no policy on any cluster that this report covers.
    That is not evidence of compliance. ${advice}</p></section>\n`;
}
