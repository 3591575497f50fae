import { secretPartsOf, type Found } from './secret-data.js';

export const SECRET_KIND = /kind\\*["']?\s*:\s*\\*["']?Secret\b/;
export const DATA_KEY = /(?:\b|\\n)(?:data|stringData)\\*["']?\s*:/;
const ENTRY_KEY = /^\s*["']?[\w.-]+["']?:(?:\s|$)/;
const AFTER_DATA = /^\s*(?:-|(?:apiVersion|kind|metadata|type|immutable|complianceType):)/;

/**
 * For a text that names a Secret and is not valid YAML. Its indentation cannot be trusted, so everything from a
 * data key to the next field of a manifest counts as secret.
 */
export function scanUnparsable(text: string): Found {
  const found: Found = { spans: [], values: [] };
  let [offset, dataIndent] = [0, -1];
  for (const line of text.split('\n')) {
    const indent = line.search(/\S/);
    if (indent <= dataIndent && AFTER_DATA.test(line)) dataIndent = -1;
    const opener = dataIndent < 0 ? DATA_KEY.exec(line) : null;
    if (opener) dataIndent = indent;
    if (dataIndent >= 0) {
      const from = opener ? opener.index + opener[0].length : (ENTRY_KEY.exec(line)?.[0].length ?? 0);
      const { spans, values } = secretPartsOf(line.slice(from), offset + from);
      for (const span of spans) found.spans.push(span);
      for (const value of values.flatMap((part) => [part, ...entryValuesOf(part)])) found.values.push(value);
    }
    offset += line.length + 1;
  }
  return found;
}

/** The values of a flow mapping on one line, without their keys and quotes. */
function entryValuesOf(text: string): string[] {
  const [mapping = ''] = text.split('}', 1);
  return mapping
    .split(/,|\\n/)
    .map((entry) => entry.replace(/^[\s{\\"']*(?:[\w.-]+\\*["']?:)?/, ''))
    .map((value) => /[^\s\\"'](?:.*[^\s\\"'])?/.exec(value)?.[0] ?? '');
}
