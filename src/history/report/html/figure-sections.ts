// The tables of shares: by control, by policy and by cluster.
import type { Figures, Report, Shares, StandardFigures } from '../model.js';
import { percentOf, STATES, totalOf } from '../wording.js';
import { markup, type Content, type Markup } from './markup.js';
import { cutNotice, type Section } from './section.js';
import { bar, STATE_NAMES, swatch } from './states.js';
import { table, type Column } from './table.js';
import { absent, nameList, numberText } from './text.js';

export const MOST_CLUSTERS = 100;
const MOST_POLICIES_OF_A_CONTROL = 50;

/** Zeros are faint and violations are bold, so that a reader finds the rows that need a look. */
function figure(text: string, value: number, isViolation: boolean): Content {
  if (value === 0) return markup`<span class="zero">${text}</span>`;
  return isViolation ? markup`<b class="bad">${text}</b>` : text;
}

export function shareColumns(): Column<Shares>[] {
  const group = 'Share of time in scope';
  return [
    { heading: 'All states', group, kind: 'drawing', cell: ({ seconds }) => bar(seconds) },
    ...STATES.map((state): Column<Shares> => ({
      heading: STATE_NAMES[state],
      group,
      kind: 'share',
      symbol: swatch(state),
      cell: ({ seconds }) => figure(percentOf(seconds, state), seconds[state], state === 'violating'),
    })),
  ];
}

const CLUSTER_COUNTS = [
  ['In scope', 'clusters'],
  ['Violating', 'violatingClusters'],
  ['Exempt', 'exemptClusters'],
] as const;

function figureColumns(): Column<Figures>[] {
  const counts = CLUSTER_COUNTS.map(([heading, field]): Column<Figures> => ({
    heading,
    group: 'Clusters',
    label: `Clusters ${heading.toLowerCase()}`,
    kind: 'count',
    cell: (row) => figure(numberText(row[field]), row[field], field === 'violatingClusters'),
  }));
  return [...counts, ...shareColumns()];
}

interface OutlineRow extends Figures {
  readonly level: 'standard' | 'category' | 'control';
  readonly name: Content;
}

function outlineRows(standard: StandardFigures): OutlineRow[] {
  const rows: OutlineRow[] = [
    { ...standard, level: 'standard', name: standard.standard || absent('No standard') },
  ];
  for (const category of standard.categories) {
    // The row of a standard's only category would repeat the standard's, so it is left out if it has no name.
    if (category.category !== '' || standard.categories.length > 1)
      rows.push({ ...category, level: 'category', name: category.category || absent('No category') });
    for (const control of category.controls) {
      const policies = nameList(control.policies, MOST_POLICIES_OF_A_CONTROL);
      const name = markup`${control.control || absent('No control')}<span class="unseen">, with the policies</span>${policies}`;
      rows.push({ ...control, level: 'control', name });
    }
  }
  return rows;
}

/** Each standard has its own table, whose heading names it on every printed page. */
function* outlineTables({ standards }: Report): Iterable<Markup> {
  for (const standard of standards) {
    const heading = standard.standard || 'No standard';
    yield* table<OutlineRow>({
      caption: `${heading}, by category and control`,
      columns: [{ heading, kind: 'name', cell: ({ name }) => name }, ...figureColumns()],
      rows: outlineRows(standard),
      classOf: ({ level }) => level,
    });
  }
}

export function controlsSection(report: Report): Section {
  return {
    id: 'controls',
    title: 'By control',
    lead: 'Each standard with its categories and controls, and under each control its policies. A cluster is counted as violating or exempt if it was so at any time in the period.',
    body: outlineTables(report),
  };
}

export function policiesSection({ policies }: Report): Section {
  return {
    id: 'policies',
    title: 'By policy',
    count: policies.length,
    lead: 'Each policy over the clusters that it applied to.',
    body: table<Report['policies'][number]>({
      caption: 'Figures by policy',
      columns: [{ heading: 'Policy', kind: 'name', cell: ({ policy }) => policy }, ...figureColumns()],
      rows: policies,
    }),
  };
}

function worstFirst(left: Shares, right: Shares): number {
  const violating = ({ seconds }: Shares): number => seconds.violating / totalOf(seconds);
  return (left.shareCompliant ?? 0) - (right.shareCompliant ?? 0) || violating(right) - violating(left);
}

export function clustersSection({ clusters }: Report): Section {
  const rest = clusters.length - MOST_CLUSTERS;
  return {
    id: 'clusters',
    title: 'By cluster',
    count: clusters.length,
    lead: [
      'Each cluster over all of its policies, with the least compliant first.',
      rest > 0 &&
        cutNotice(
          `The worst ${MOST_CLUSTERS} are shown, which leaves out ${numberText(rest)}. The JSON and CSV forms of this report have every cluster.`,
        ),
    ],
    body: table<Report['clusters'][number]>({
      caption: 'Figures by cluster',
      columns: [{ heading: 'Cluster', kind: 'name', cell: ({ cluster }) => cluster }, ...shareColumns()],
      rows: clusters.toSorted(worstFirst).slice(0, MOST_CLUSTERS),
    }),
  };
}
