// Finds Secrets that are written as YAML or JSON inside a string, such as `object-templates-raw`.
import { LRUCache } from 'lru-cache';
import {
  isAlias,
  isCollection,
  isMap,
  isNode,
  isPair,
  isScalar,
  isSeq,
  parseAllDocuments,
  type Scalar,
} from 'yaml';
import type { Span } from './search.js';
import {
  DATA_FIELDS,
  freeLiteralsOf,
  isReference,
  isSecret,
  secretPartsOf,
  tokensIn,
  type Found,
} from './secret-data.js';
import { DATA_KEY, scanUnparsable, SECRET_KIND } from './unparsable-text.js';

/** Stands in for each character of a token while the text is parsed, so that all positions stay. */
const FILLER = '\ue000';
/** Each level of text inside text is parsed once more, so this keeps the cost linear. */
const MAX_NESTING = 4;
const MAX_CACHED_LENGTH = 8_000_000;

interface RawSecrets extends Found {
  /** The names and namespaces of the objects in the text. */
  readonly names: string[];
}

/** The text as YAML can read it: a line of tokens alone becomes blank, and any other token a word. */
function parsable(text: string, tokens: readonly Span[]): string {
  let [filled, from] = ['', 0];
  for (const { start, end } of tokens) {
    filled += text.slice(from, start) + FILLER.repeat(end - start);
    from = end;
  }
  return (filled + text.slice(from))
    .split('\n')
    .map((line) => (line.replaceAll(FILLER, '').trim() === '' ? line.replaceAll(FILLER, ' ') : line))
    .join('\n');
}

function textOf(node: unknown): string | undefined {
  return isScalar(node) ? String(node.value) : undefined;
}

class RawScan {
  readonly found: RawSecrets = { spans: [], values: [], names: [] };
  readonly #text: string;
  readonly #nesting: number;
  readonly #anchors = new Map<string, unknown>();
  readonly #taken = new Set<unknown>();
  /** Marks the positions that are under a Secret's data keys. */
  readonly #inData: Uint8Array;

  constructor(text: string, nesting: number) {
    this.#text = text;
    this.#nesting = nesting;
    this.#inData = new Uint8Array(text.length);
  }

  visit(node: unknown): void {
    if (isNode(node) && node.anchor) this.#anchors.set(node.anchor, node);
    if (isScalar(node)) this.#visitNestedText(node);
    if (isSeq(node)) for (const item of node.items) this.visit(item);
    if (!isMap(node)) return;

    const fields = node.items.map(({ key, value }) => ({
      name: textOf(key)?.replaceAll(FILLER, '') ?? '',
      start: isNode(key) ? key.range?.[0] : undefined,
      value,
    }));
    const has = (wanted: string): boolean => fields.some(({ name }) => name === wanted);
    // The branches of a condition can each give a kind.
    const kinds = fields.filter(({ name }) => name === 'kind').map(({ value }) => this.#kindOf(value));
    const kind = kinds.some((text) => /(?<![A-Za-z])Secret\b/.test(text)) ? 'Secret' : kinds[0];
    const holdsSecrets = isSecret(kind, has('stringData') || (kind === undefined && has('<<')));
    for (const [index, { name, start, value }] of fields.entries()) {
      if (holdsSecrets && DATA_FIELDS.includes(name)) {
        this.#inData.fill(1, start, fields[index + 1]?.start ?? this.#endOfField(start ?? 0, value));
        this.#take(value);
        continue;
      }
      if (name === 'metadata' && isMap(value))
        this.found.names.push(...['name', 'namespace'].flatMap((key) => textOf(value.get(key, true)) ?? []));
      this.visit(value);
    }
  }

  /** An action on a line of its own is no YAML node, and one elsewhere may set a variable that the data uses. */
  takeActions(actions: readonly Span[]): void {
    const sourceOf = ({ start, end }: Span): string => this.#text.slice(start, end);
    const inData = actions.filter(({ start }) => this.#inData[start] === 1);
    const variables = new Set(inData.flatMap((action) => sourceOf(action).match(/\$\w+/g) ?? []));
    for (const action of actions) {
      const source = sourceOf(action);
      const setsData = variables.has(/^\{\{(?:hub)?[-\s]*(\$\w+)\s*:?=/.exec(source)?.[1] ?? '');
      if ((setsData || this.#inData[action.start] === 1) && !isReference(source))
        this.#add({ spans: [action], values: freeLiteralsOf(source) });
    }
  }

  #kindOf(node: unknown): string {
    return textOf(isAlias(node) ? this.#anchors.get(node.source) : node) ?? '';
  }

  /** The end of the lines that follow a mapping's last value and are indented further than its key. */
  #endOfField(keyStart: number, value: unknown): number {
    let end = (isNode(value) ? value.range?.[1] : undefined) ?? keyStart;
    if (isCollection(value) && value.flow) return end;
    const line = /[ \t\r]*\n?( *)[{<][^\n]*/y;
    let column = 0;
    while (/[ -]/.test(this.#text.charAt(keyStart - column - 1))) column++;
    for (line.lastIndex = end; (line.exec(this.#text)?.[1]?.length ?? -1) >= column;) end = line.lastIndex;
    return end;
  }

  #take(node: unknown): void {
    if (this.#taken.has(node)) return;
    this.#taken.add(node);
    if (isNode(node) && node.anchor) this.#anchors.set(node.anchor, node);
    if (isAlias(node) && this.#anchors.has(node.source)) this.#take(this.#anchors.get(node.source));
    else if (isAlias(node)) this.#takeMisread(node.range?.[0]);
    else if (isPair(node) && !textOf(node.value) && isScalar(node.key) && isScalar(node.value))
      this.#takeMisread(node.key.range?.[1]);
    else if (isPair(node)) this.#take(node.value);
    else if (isCollection(node)) node.items.forEach((item) => this.#take(item));
    else if (isScalar(node)) {
      const { start, end } = this.#contentOf(node);
      const source = this.#text.slice(start, end);
      const { spans, values } = secretPartsOf(source, start);
      const isLiteral = spans.length > 0 && tokensIn(source).length === 0;
      this.#add({ spans, values: isLiteral ? secretPartsOf(String(node.value)).values : values });
    }
  }

  /** A password without quotes that starts with one of YAML's marks reads as an alias, anchor, tag or comment. */
  #takeMisread(from = 0): void {
    const misread = /[: ]*([*&!#](\S+))/y;
    misread.lastIndex = from;
    const [, word, name] = misread.exec(this.#text) ?? [];
    if (word === undefined || name === undefined) return;
    this.#add({
      spans: [{ start: misread.lastIndex - word.length, end: misread.lastIndex }],
      values: [word, name],
    });
  }

  #visitNestedText(node: Scalar): void {
    const span = this.#contentOf(node);
    const source = this.#text.slice(span.start, span.end);
    if (!mayHoldSecret(source)) return;
    // Only a literal block reads as it is written, so in any other scalar the parts cannot be told apart.
    const isVerbatim = node.type === 'BLOCK_LITERAL';
    const { spans, values } = scan(isVerbatim ? source : String(node.value), this.#nesting + 1);
    const moved = spans.map(({ start, end }) => ({ start: span.start + start, end: span.start + end }));
    if (spans.length > 0) this.#add({ spans: isVerbatim ? moved : [span], values });
  }

  /** Without the quotes, or the header of a block. */
  #contentOf({ range, type }: Scalar): Span {
    const [start = 0, end = 0] = range ?? [];
    if (type?.startsWith('QUOTE')) return { start: start + 1, end: end - 1 };
    if (!type?.startsWith('BLOCK')) return { start, end };
    return { start: this.#text.indexOf('\n', start) + 1 || end, end };
  }

  #add({ spans, values }: Found): void {
    for (const span of spans) this.found.spans.push(span);
    for (const value of values) this.found.values.push(value);
  }
}

function mayHoldSecret(text: string): boolean {
  return (text.includes('Secret') || text.includes('stringData')) && DATA_KEY.test(text);
}

function scanParsed(text: string, nesting: number): RawSecrets | undefined {
  const tokens = tokensIn(text);
  const actions = tokens.filter(({ isAction }) => isAction);
  const hidesManifest = ({ start, end }: Span): boolean =>
    [SECRET_KIND, /[\s"'{](?:data|stringData)\\*["']?:/].some((key) => key.test(text.slice(start, end)));
  if (nesting > MAX_NESTING || actions.some(hidesManifest)) return undefined;
  const options = { schema: 'failsafe', uniqueKeys: false, prettyErrors: false } as const;
  const documents = parseAllDocuments(parsable(text, tokens), options);
  const isWhole = ({ errors, contents }: (typeof documents)[number]): boolean =>
    errors.length === 0 && !(isScalar(contents) && contents.type === 'PLAIN' && contents.value !== '');
  if (!documents.every(isWhole)) return undefined;
  const rawScan = new RawScan(text, nesting);
  for (const { contents } of documents) rawScan.visit(contents);
  rawScan.takeActions(actions);
  return rawScan.found;
}

function scan(text: string, nesting: number): RawSecrets {
  try {
    const found = scanParsed(text, nesting);
    if (found) return found;
  } catch (error) {
    // A text can nest deeper than the stack allows.
    if (!(error instanceof RangeError)) throw error;
  }
  const namesSecret = SECRET_KIND.test(text) || text.includes('stringData');
  return { ...(namesSecret ? scanUnparsable(text) : { spans: [], values: [] }), names: [] };
}

/** The replicas of one policy mostly have the same text. */
const scanned = new LRUCache<string, RawSecrets>({
  maxSize: MAX_CACHED_LENGTH,
  sizeCalculation: (_, text) => text.length,
});

/** `undefined` for a text that cannot hold a Secret. The result is shared, and must not be changed. */
export function secretsInText(text: string): RawSecrets | undefined {
  if (!mayHoldSecret(text)) return undefined;
  const found = scanned.get(text) ?? scan(text, 0);
  scanned.set(text, found);
  return found;
}
