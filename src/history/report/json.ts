import { printable } from '../../api/printable.js';
import type { Report } from './model.js';

const LINES_AT_ONCE = 1000;

/** One document in pieces, with a line for each item of a list. It has no raw control characters. */
export function* reportJson(report: Report): Iterable<string> {
  let opening = '{';
  for (const [field, value] of Object.entries<unknown>({ ...report })) {
    yield `${opening}\n  "${field}": `;
    opening = ',';
    if (!Array.isArray(value) || value.length === 0) {
      yield printable(JSON.stringify(value));
      continue;
    }
    for (let start = 0; start < value.length; start += LINES_AT_ONCE) {
      const lines = value.slice(start, start + LINES_AT_ONCE).map((item) => printable(JSON.stringify(item)));
      yield `${start === 0 ? '[' : ','}\n    ${lines.join(',\n    ')}`;
    }
    yield '\n  ]';
  }
  yield '\n}\n';
}
