import { isAlias, isMap, isScalar, isSeq, parseDocument, type Scalar, type YAMLMap } from 'yaml';
import { quote } from '../format/quote.js';
import { checkDepth, type Budget } from '../limits.js';
import { TemplateError } from '../template-error.js';
import { isValidUtf8, toBytes, toText, type Bytes } from '../values/bytes.js';
import { parseDecimal, parseIntegerLiteral } from '../values/convert.js';
import { Dict } from '../values/dict.js';
import { deepCopy } from '../values/structure.js';
import { fitsInt64, List, SizedInteger, type Value } from '../values/value.js';

const STEPS_PER_DOCUMENT = 1000;
const STEPS_PER_INDICATOR = 60;
const BYTES_PER_STEP = 2;

const WORDS: ReadonlyMap<string, Value> = new Map(
  (
    [
      [null, ['', '~', 'null', 'Null', 'NULL']],
      [true, ['true', 'True', 'TRUE']],
      [false, ['false', 'False', 'FALSE']],
      [Infinity, ['.inf', '.Inf', '.INF', '+.inf', '+.Inf', '+.INF']],
      [-Infinity, ['-.inf', '-.Inf', '-.INF']],
      [NaN, ['.nan', '.NaN', '.NAN']],
    ] as const
  ).flatMap(([value, words]) => words.map((word): [string, Value] => [word, value])),
);

/** Types an unquoted scalar as go-yaml does: `010` is eight, but `yes` is a string. */
export function resolvePlain(text: Bytes): Value {
  const word = WORDS.get(text);
  if (word !== undefined) return word;
  if (!/^[\d+.-]/.test(text)) return text;
  const digits = text.replaceAll('_', '');
  const integer = parseIntegerLiteral(digits);
  if (integer !== undefined && fitsInt64(integer)) return integer;
  if (integer !== undefined && BigInt.asUintN(64, integer) === integer)
    return new SizedInteger('uint64', integer);
  return parseDecimal(digits) ?? text;
}

function scalarOf(node: Scalar): Value {
  const text = toBytes(node.source ?? '');
  if (node.tag === 'tag:yaml.org,2002:binary') return Buffer.from(text, 'base64').toString('latin1');
  const typed = node.tag === undefined ? node.type === 'PLAIN' : /:(?:int|float|bool|null)$/.test(node.tag);
  return typed ? resolvePlain(text) : text;
}

/** Walks the syntax tree itself, so that aliases are paid for and keys never meet a prototype. */
class Reader {
  readonly #anchors = new Map<string, Value>();
  readonly #budget: Budget;

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  read(node: unknown, depth: number): Value {
    checkDepth(depth);
    if (isAlias(node)) {
      const target = this.#anchors.get(node.source);
      if (target === undefined) throw new TemplateError('yaml: an alias refers to an unknown anchor');
      return deepCopy(target, this.#budget, depth);
    }
    let value: Value;
    if (isScalar(node)) value = scalarOf(node);
    else if (isSeq(node)) value = new List(node.items.map((item) => this.read(item, depth + 1)));
    else if (isMap(node)) value = this.#readMap(node, depth + 1);
    else return null;
    if (node.anchor !== undefined) this.#anchors.set(node.anchor, value);
    return value;
  }

  #readMap(node: YAMLMap, depth: number): Dict {
    const dict = Dict.of();
    const merged: Value[] = [];
    for (const { key, value } of node.items) {
      if (!isScalar(key)) throw new TemplateError('yaml: a mapping key must be a scalar');
      const name = toBytes(key.source ?? '');
      const member = this.read(value, depth);
      if (name === '<<' && key.type === 'PLAIN')
        merged.push(...(member instanceof List ? member.items : [member]));
      else if (dict.has(name)) throw new TemplateError(`yaml: mapping key ${quote(name)} already defined`);
      else dict.set(name, member);
    }
    for (const source of merged) {
      if (!(source instanceof Dict)) {
        throw new TemplateError('yaml: map merge requires map or sequence of maps as the value');
      }
      for (const [name, member] of source.entries(this.#budget)) if (!dict.has(name)) dict.set(name, member);
    }
    return dict;
  }
}

/** The parser's time goes into tokens, and nearly every token has one of these characters. */
function chargeForParsing(text: Bytes, budget: Budget): void {
  budget.step(STEPS_PER_DOCUMENT + text.length / BYTES_PER_STEP);
  const indicator = /[\n\r,[\]{}&*!#"']|[:?-]\s/g;
  while (indicator.test(text)) budget.step(STEPS_PER_INDICATOR);
}

/** Reads the first document. A syntax error gives the line but not its text, which may be secret. */
export function readYaml(bytes: Bytes, budget: Budget): Value {
  chargeForParsing(bytes, budget);
  if (!isValidUtf8(bytes)) throw new TemplateError('yaml: invalid UTF-8');
  const text = toText(bytes);
  const document = parseDocument(text, { schema: 'failsafe', uniqueKeys: false, prettyErrors: false });
  const error = document.errors.find(({ code }) => code !== 'MULTIPLE_DOCS');
  if (error !== undefined) {
    const line = text.slice(0, error.pos[0]).split('\n').length;
    throw new TemplateError(`yaml: line ${line}: ${error.code.toLowerCase().replaceAll('_', ' ')}`);
  }
  return new Reader(budget).read(document.contents, 0);
}
