import { compareText } from '../../api/compare-text.js';
import { hasTooManyCombinations, pathsOf } from './classification.js';
import type { Classification, Figures, ReportFilter, Shares, StandardFigures, State } from './model.js';
import { totalOf } from './wording.js';

export type Micros = Record<State, number>;

export const noTime = (): Micros => ({ compliant: 0, violating: 0, pending: 0, exempt: 0, unknown: 0 });

export function sharesOf(micros: Micros): Shares {
  const total = totalOf(micros);
  return {
    seconds: {
      compliant: micros.compliant / 1e6,
      violating: micros.violating / 1e6,
      pending: micros.pending / 1e6,
      exempt: micros.exempt / 1e6,
      unknown: micros.unknown / 1e6,
    },
    shareCompliant: total > 0 ? micros.compliant / total : null,
  };
}

const inNaturalOrder = new Intl.Collator('en', { numeric: true });

/** `AC-6` comes before `AC-10`, and the row without a name comes last. */
export function compareRowNames(left: string, right: string): number {
  return (
    Number(left === '') - Number(right === '') ||
    inNaturalOrder.compare(left, right) ||
    compareText(left, right)
  );
}

/** One line of the report's figures, added up over clusters. */
export class Row {
  readonly micros: Micros = noTime();
  clusters = 0;
  violatingClusters = 0;
  exemptClusters = 0;
  readonly #children = new Map<string, Row>();

  child(name: string): Row {
    const child = this.#children.get(name) ?? new Row();
    this.#children.set(name, child);
    return child;
  }

  /** Those that had time in scope, in order. */
  children(): [name: string, row: Row][] {
    return [...this.#children]
      .filter(([, row]) => row.clusters > 0)
      .sort(([left], [right]) => compareRowNames(left, right));
  }

  figures(): Figures {
    const { clusters, violatingClusters, exemptClusters } = this;
    return { clusters, violatingClusters, exemptClusters, ...sharesOf(this.micros) };
  }
}

/** A policy under one classification, and the rows that its time then counts in. It has none if it is filtered out. */
export interface Filing {
  readonly policy: string;
  readonly classification: Classification;
  readonly rows: readonly Row[];
}

/** The report's rows: the total, with standards, categories and controls below it, and one for each policy. */
export class Outline {
  readonly total: Row = new Row();
  readonly policies: Row = new Row();
  /** The policies that have too many combinations to be filed under their controls. */
  readonly unfiled: Set<string> = new Set();
  readonly #filter: ReportFilter;
  readonly #filings = new Map<string, Filing>();
  /** For each control's row, the filings that count in it. */
  readonly #filingsByControl = new Map<Row, Filing[]>();
  readonly #used = new Set<Filing>();

  constructor(filter: ReportFilter) {
    this.#filter = filter;
  }

  /** Equal arguments give the same object. */
  file(policy: string, { standards, categories, controls }: Classification): Filing {
    const key = JSON.stringify([policy, standards, categories, controls]);
    const filing = this.#filings.get(key) ?? this.#newFiling(policy, { standards, categories, controls });
    this.#filings.set(key, filing);
    return filing;
  }

  /** Notes that some cluster had time in scope under this filing. */
  use(filing: Filing): void {
    if (this.#used.has(filing)) return;
    this.#used.add(filing);
    if (hasTooManyCombinations(filing.classification)) this.unfiled.add(filing.policy);
  }

  standards(): StandardFigures[] {
    return this.total.children().map(([standard, standardRow]) => ({
      standard,
      ...standardRow.figures(),
      categories: standardRow.children().map(([category, categoryRow]) => ({
        category,
        ...categoryRow.figures(),
        controls: categoryRow
          .children()
          .map(([control, row]) => ({ control, ...row.figures(), policies: this.#policiesOf(row) })),
      })),
    }));
  }

  #policiesOf(control: Row): string[] {
    const used = this.#filingsByControl.get(control)?.filter((filing) => this.#used.has(filing));
    return [...new Set(used?.map(({ policy }) => policy))].sort();
  }

  #newFiling(policy: string, classification: Classification): Filing {
    const rows = new Set<Row>();
    const controls = pathsOf(classification, this.#filter).map(([standard, category, control]) => {
      const standardRow = this.total.child(standard);
      const categoryRow = standardRow.child(category);
      const controlRow = categoryRow.child(control);
      for (const row of [this.total, this.policies.child(policy), standardRow, categoryRow, controlRow])
        rows.add(row);
      return controlRow;
    });
    const filing = { policy, classification, rows: [...rows] };
    for (const control of controls) {
      const filings = this.#filingsByControl.get(control) ?? [];
      filings.push(filing);
      this.#filingsByControl.set(control, filings);
    }
    return filing;
  }
}
