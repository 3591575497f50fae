import type { ParsedNode } from 'yaml';
import { decodeObject } from '../../../api/json-codec.js';
import type { Json } from '../../../api/json.js';
import { offsetOf } from './locate.js';
import { LIMITS, ManifestError, TOO_DEEP, type Locate } from './manifest.js';
import type { Source } from './source.js';
import { parseNodes } from './yaml-syntax.js';
import { ValueReader } from './yaml-values.js';

export interface Document {
  readonly value: Json;
  readonly locate: Locate;
}

/** Just past the brace that closes the one at `start`. */
function endOfObject(source: Source, start: number): number {
  const { text } = source;
  let [depth, quoted] = [0, false];
  for (let offset = start; offset < text.length; offset++) {
    const character = text[offset];
    if (character === '"') quoted = !quoted;
    else if (quoted) offset += character === '\\' ? 1 : 0;
    else if ((character === '{' || character === '[') && ++depth > LIMITS.depth)
      throw source.errorAt(offset, TOO_DEEP);
    else if ((character === '}' || character === ']') && --depth === 0) return offset + 1;
  }
  return text.length;
}

function* yamlDocuments(source: Source, start: number, end?: number): Generator<Document> {
  const values = new ValueReader(source);
  for (const root of parseNodes(source, start, end)) {
    const locate: Locate = (path, index) => source.positionOf(offsetOf(source, root, path, index));
    yield { value: values.read(root), locate };
  }
}

/** JSON is read by the far quicker JSON parser, and again as YAML only if a position is wanted. */
function jsonDocument(source: Source, start: number, end: number): Document | undefined {
  let root: ParsedNode | undefined;
  const locate: Locate = (path, index) => {
    try {
      root ??= [...parseNodes(source, start, end)][0];
    } catch (error) {
      if (!(error instanceof ManifestError)) throw error;
    }
    return source.positionOf(root ? offsetOf(source, root, path, index) : start);
  };
  const json = source.text.slice(start, end);
  // The parser for 64-bit integers does not keep this key.
  if (json.includes('"__proto__"')) return [...yamlDocuments(source, start, end)][0];
  try {
    return { value: decodeObject(json), locate };
  } catch {
    return undefined;
  }
}

/** JSON objects one after another, and YAML from the first thing that is not one. */
export function* documentsOf(source: Source): Generator<Document> {
  const opening = /\s*\{/y;
  let offset = 0;
  while (opening.test(source.text)) {
    const start = opening.lastIndex - 1;
    const end = endOfObject(source, start);
    const document = jsonDocument(source, start, end);
    if (!document) break;
    yield document;
    offset = opening.lastIndex = end;
  }
  yield* yamlDocuments(source, offset);
}
