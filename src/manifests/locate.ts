import { isMap, isScalar, isSeq, type ParsedNode } from 'yaml';
import type { FieldPath } from './manifest.js';
import { resolvePlain } from './scalars.js';
import type { Source } from './source.js';

function isKey(node: ParsedNode, name: string): boolean {
  return isScalar(node) && String(node.type === 'PLAIN' ? resolvePlain(node.source) : node.source) === name;
}

/** Matches however the file folds the text, or escapes its quotes and backslashes. */
function patternFor(text: string): RegExp {
  const pattern = text
    .trim()
    .slice(0, 200)
    .replace(/\s+|[^\w]/gu, (found) => {
      if (/\s/.test(found)) return String.raw`(?:\s|\\[nt\s])+`;
      if (found === "'") return "''?";
      return String.raw`\\?` + found.replace(/[$()*+.?[\\\]^{|}]/, '\\$&');
    });
  return new RegExp(pattern);
}

/** The offset of a field's key or a list's item. What an alias or a merge brought is found where it is used. */
export function offsetOf(source: Source, root: ParsedNode, path: FieldPath, text?: string): number {
  let node = root;
  let offset = root.range[0];
  for (const step of path) {
    const pair = isMap<ParsedNode, ParsedNode | null>(node)
      ? node.items.findLast(({ key }) => isKey(key, String(step)))
      : undefined;
    const next = isSeq<ParsedNode>(node) ? node.items[Number(step)] : pair?.value;
    offset = (pair?.key ?? next)?.range[0] ?? offset;
    if (!next) return offset;
    node = next;
  }
  if (!text) return offset;
  const within = source.text.slice(node.range[0], node.range[1]).search(patternFor(text));
  return within < 0 ? offset : node.range[0] + within;
}
