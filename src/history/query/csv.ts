import { stringify, type Options } from 'csv-stringify/sync';
import { isJsonArray, type Json } from '../../api/json.js';
import type { StoredEvent } from './stored-event.js';

type Cell = string | number | bigint | null | undefined;
type CsvColumn = readonly [header: string, cell: (event: StoredEvent) => Cell];

const OPTIONS: Options = { record_delimiter: '\n', quoted_match: /^[\s\u0085]|[\r\n]/ };

/** Some spreadsheets trim a cell before they decide, and some take the full-width signs too. */
const FORMULA = /^(?:[\t\r]|\s*[=+\-@\uff1d\uff0b\uff0d\uff20])/;

function indented(value: Json, margin: string): string {
  if (typeof value === 'bigint') return value.toString();
  if (typeof value !== 'object' || value === null) return JSON.stringify(value);
  const inner = `${margin}  `;
  const block = (open: string, items: readonly string[], close: string): string =>
    items.length === 0 ? open + close : `${open}\n${inner}${items.join(`,\n${inner}`)}\n${margin}${close}`;
  if (isJsonArray(value))
    return block(
      '[',
      value.map((item) => indented(item, inner)),
      ']',
    );
  const members = Object.keys(value)
    .sort()
    .map((key) => `${JSON.stringify(key)}: ${indented(value[key] ?? null, inner)}`);
  return block('{', members, '}');
}

/** As Go writes JSON: sorted keys, and what HTML would read as markup escaped. */
function jsonCell(value: Json): Cell {
  if (value === null) return null;
  return indented(value, '').replace(
    /[<>&\u2028\u2029]/g,
    (character) => `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`,
  );
}

const COLUMNS: readonly CsvColumn[] = [
  ['compliance_events_id', (event) => event.id],
  ['compliance_events_compliance', (event) => event.compliance],
  ['compliance_events_message', (event) => event.message],
  ['compliance_events_metadata', (event) => jsonCell(event.metadata)],
  ['compliance_events_reported_by', (event) => event.reportedBy],
  ['compliance_events_timestamp', (event) => event.timestamp.replace('T', ' ').replace('Z', ' +0000 +0000')],
  ['clusters_cluster_id', (event) => event.clusterId],
  ['clusters_name', (event) => event.cluster],
  ['parent_policies_id', (event) => event.parentId],
  ['parent_policies_name', (event) => event.parentName],
  ['parent_policies_namespace', (event) => event.parentNamespace],
  ['parent_policies_categories', (event) => event.categories?.join(', ')],
  ['parent_policies_controls', (event) => event.controls?.join(', ')],
  ['parent_policies_standards', (event) => event.standards?.join(', ')],
  ['policies_id', (event) => event.policyId],
  ['policies_api_group', (event) => event.apiGroup],
  ['policies_kind', (event) => event.kind],
  ['policies_name', (event) => event.policyName],
  ['policies_namespace', (event) => event.policyNamespace],
  ['policies_severity', (event) => event.severity],
];
const SPEC_COLUMN: CsvColumn = ['policies_spec', (event) => jsonCell(event.spec)];

/** A leading apostrophe makes a spreadsheet show a formula as text. */
function inert(cell: Cell): Cell {
  return typeof cell === 'string' && FORMULA.test(cell) ? `'${cell}` : cell;
}

/** Whole lines, in which no cell can be taken for a formula. */
export function csvLines(records: readonly (readonly Cell[])[]): string {
  return stringify(
    records.map((record) => record.map(inert)),
    OPTIONS,
  );
}

/**
 * One piece for each batch. The header goes with the first, so that a query that fails at once does so
 * before anything is sent.
 */
export async function* csvReport(
  batches: AsyncIterable<readonly StoredEvent[]> | Iterable<readonly StoredEvent[]>,
  { includeSpec }: { readonly includeSpec: boolean },
): AsyncIterable<string> {
  const columns = includeSpec ? [...COLUMNS, SPEC_COLUMN] : COLUMNS;
  let header = stringify([columns.map(([name]) => name)], OPTIONS);
  for await (const events of batches) {
    const records = events.map((event) => columns.map(([, cell]) => cell(event)));
    yield header + csvLines(records);
    header = '';
  }
  if (header) yield header;
}
