import { createHash } from 'node:crypto';
import type { Report } from '../model.js';
import { timelineSection } from './chart.js';
import { clustersSection, controlsSection, policiesSection } from './figure-sections.js';
import { markup, type Markup } from './markup.js';
import { METHOD_SECTION } from './method.js';
import { exemptionsSection, gapsSection, overridesSection, violationsSection } from './period-sections.js';
import { contents, sectionMarkup, type Section } from './section.js';
import { PATTERNS } from './states.js';
import { STYLES } from './styles.js';
import { heading, headline, notes, nothingInScope } from './summary.js';
import { moment, shortTimeText } from './text.js';

function sectionsOf(report: Report): Section[] {
  const lists = [exemptionsSection, overridesSection, violationsSection, gapsSection].map((of) => of(report));
  if (report.total.clusters === 0) return [...lists.filter(({ count }) => count !== 0), METHOD_SECTION];
  const figures = [timelineSection, controlsSection, policiesSection, clustersSection].map((of) =>
    of(report),
  );
  return [...figures, ...lists, METHOD_SECTION];
}

function* page(report: Report): Iterable<Markup> {
  const styleDigest = createHash('sha256').update(STYLES.toString()).digest('base64');
  const sections = sectionsOf(report);
  yield markup`<!doctype html>
    <html lang="en"><head><meta charset="utf-8">
    <meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'sha256-${styleDigest}'; base-uri 'none'; form-action 'none'">
    <meta name="viewport" content="width=device-width, initial-scale=1">
    <title>Compliance report from ${shortTimeText(report.since)} until ${shortTimeText(report.until)}</title>
    <style>${STYLES}</style></head>
    <body>${PATTERNS}${heading(report)}<main>${notes(report)}`;
  yield report.total.clusters > 0 ? markup`${headline(report)}${contents(sections)}` : nothingInScope(report);
  for (const section of sections) yield* sectionMarkup(section);
  yield markup`</main><footer>End of the report, made by policy-propagator at ${moment(report.generatedAt)} UTC.</footer></body></html>\n`;
}

/** One page that needs nothing else and runs no script. Its only control character is the line feed. */
export function* reportHtml(report: Report): Iterable<string> {
  for (const piece of page(report)) yield piece.toString();
}
