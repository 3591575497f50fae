import { markup, type Content, type Markup } from './markup.js';

export interface Column<Row> {
  readonly heading: string;
  /** The class that gives it a width and an alignment. */
  readonly kind: 'name' | 'text' | 'prose' | 'time' | 'duration' | 'count' | 'share' | 'drawing';
  /** A heading that it shares with its neighbours. */
  readonly group?: string;
  /** It is drawn with the heading. */
  readonly symbol?: Markup;
  /** Its heading on a narrow screen, where each cell has its own and groups are not shown. */
  readonly label?: string;
  readonly cell: (row: Row) => Content;
}

export interface Table<Row> {
  /** For screen readers. */
  readonly caption: string;
  /** The first one names the row. */
  readonly columns: readonly Column<Row>[];
  readonly rows: readonly Row[];
  readonly classOf?: (row: Row) => string;
}

function head<Row>(columns: readonly Column<Row>[]): Markup {
  const starts = columns.flatMap(({ group }, index) =>
    index === 0 || group !== columns[index - 1]?.group ? [index] : [],
  );
  const groups = starts.map((start, index) => columns.slice(start, starts[index + 1]));
  const widths = groups.map(
    (group) => markup`<colgroup>${group.map(({ kind }) => markup`<col class="${kind}">`)}</colgroup>`,
  );
  const groupHeadings = groups.map((group) =>
    group[0]?.group === undefined
      ? markup`<td colspan="${group.length}"></td>`
      : markup`<th scope="colgroup" colspan="${group.length}"><span>${group[0].group}</span></th>`,
  );
  const headings = columns.map(
    ({ kind, heading, symbol }) => markup`<th scope="col" class="${kind}">${symbol ?? false}${heading}</th>`,
  );
  return markup`${widths}<thead>${groups.length > 1 && markup`<tr class="groups">${groupHeadings}</tr>`}<tr>${headings}</tr></thead>`;
}

/** It gives a row at a time, so that a long list is never one string. */
export function* table<Row>({ caption, columns, rows, classOf }: Table<Row>): Iterable<Markup> {
  yield markup`<table><caption class="unseen">${caption}</caption>${head(columns)}<tbody>\n`;
  for (const row of rows) {
    const cells = columns.map(({ kind, heading, label = heading, cell }, index) =>
      index === 0
        ? markup`<th scope="row">${cell(row)}</th>`
        : markup`<td class="${kind}" data-label="${label}">${cell(row)}</td>`,
    );
    yield markup`<tr${classOf !== undefined && markup` class="${classOf(row)}"`}>${cells}</tr>\n`;
  }
  yield markup`</tbody></table>\n`;
}
