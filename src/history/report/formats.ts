import { reportCsv } from './csv.js';
import { reportHtml } from './html/page.js';
import { reportJson } from './json.js';
import type { Report } from './model.js';

export interface ReportFormat {
  readonly mediaType: string;
  /** How many violations it lists unless it is told otherwise. */
  readonly limit: number;
  readonly write: (report: Report) => Iterable<string>;
}

/** How many violations a form lists that a person reads. */
export const READABLE_LIMIT = 1000;

/** The forms that are files. Those for programs list every violation, and a page lists what a person can read. */
export const REPORT_FORMATS: Readonly<Record<'json' | 'csv' | 'html', ReportFormat>> = {
  json: { mediaType: 'application/json', limit: Infinity, write: reportJson },
  csv: { mediaType: 'text/csv', limit: Infinity, write: reportCsv },
  html: { mediaType: 'text/html', limit: READABLE_LIMIT, write: reportHtml },
};
