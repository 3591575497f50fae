import { isMap, isScalar, isSeq, type ParsedNode, type Scalar } from 'yaml';
import type { FieldPath } from './manifest.js';
import { resolvePlain } from './scalars.js';
import type { Source } from './source.js';

function isKey(node: ParsedNode, name: string): boolean {
  return isScalar(node) && String(node.type === 'PLAIN' ? resolvePlain(node.source) : node.source) === name;
}

/** However a string is folded, indented or escaped, the file has its visible ASCII in the same order. */
function offsetWithin({ text }: Source, node: Scalar.Parsed, index: number): number | undefined {
  const [start, end] = node.range;
  const written = text.slice(start, end);
  let found = node.type === 'PLAIN' ? -1 : node.type?.startsWith('BLOCK') ? written.indexOf('\n') : 0;
  for (const { 0: character, index: at } of node.source.matchAll(/[!-~]/g)) {
    found = written.indexOf(character, found + 1);
    if (found < 0) return undefined;
    if (at >= index) break;
  }
  return start + Math.max(found, 0);
}

/** The offset of a field's key or a list's item. What an alias or a merge brought is found where it is used. */
export function offsetOf(source: Source, root: ParsedNode, path: FieldPath, index?: number): number {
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
  return (index !== undefined && isScalar(node) ? offsetWithin(source, node, index) : undefined) ?? offset;
}
