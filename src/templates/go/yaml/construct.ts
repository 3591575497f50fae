import { checkDepth, type Budget } from '../../limits.js';
import { TemplateError } from '../../template-error.js';
import { quote } from '../format/quote.js';
import { AnyMap, keyIdentity } from '../values/any-map.js';
import type { Bytes } from '../values/bytes.js';
import { Dict, List, type Value } from '../values/value.js';
import type { YamlNode } from './parse.js';
import { resolvePlain, resolveTagged } from './resolve.js';
import { CORE_PREFIX } from './scan-properties.js';

type Pair = readonly [key: YamlNode, value: YamlNode];

const STEPS_PER_NODE = 6;
const STEPS_PER_TYPED_SCALAR = 10;
const BYTES_PER_STEP = 16;
const MAX_PROBLEMS = 20;

function targetOf(node: YamlNode): YamlNode {
  return node.kind === 'alias' ? (node.children[0] ?? node) : node;
}

/** The tag `!` says nothing. */
function tagOf({ tag }: YamlNode): Bytes | undefined {
  return tag === '!' ? undefined : tag;
}

function isMergeKey(node: YamlNode): boolean {
  if (node.kind !== 'scalar' || node.text !== '<<') return false;
  return tagOf(node) === undefined ? node.plain : node.tag === `${CORE_PREFIX}merge`;
}

function isStringKey(key: YamlNode): boolean {
  const node = targetOf(key);
  const tag = tagOf(node);
  if (tag !== undefined) return tag === `${CORE_PREFIX}str` || tag === `${CORE_PREFIX}merge`;
  return !node.plain || typeof resolvePlain(node.text) === 'string';
}

function pairsOf({ children }: YamlNode): Pair[] {
  const pairs: Pair[] = [];
  for (let index = 0; index < children.length; index += 2) {
    const [key, value] = [children[index], children[index + 1]];
    if (key !== undefined && value !== undefined) pairs.push([key, value]);
  }
  return pairs;
}

/** An alias is built anew each time, so it is paid for and shares nothing with its anchor. */
class Constructor {
  /** Duplicate keys, which are reported together. */
  readonly problems: Bytes[] = [];
  readonly #budget: Budget;

  constructor(budget: Budget) {
    this.#budget = budget;
  }

  value(source: YamlNode, depth: number): Value {
    checkDepth(depth);
    this.#budget.step(STEPS_PER_NODE);
    const node = targetOf(source);
    if (node.kind === 'scalar') return this.#scalar(node);
    if (node.kind === 'map') return this.#map(node, depth + 1);
    this.#budget.items(node.children.length);
    return new List(node.children.map((item) => this.value(item, depth + 1)));
  }

  #scalar(node: YamlNode): Value {
    const tag = tagOf(node);
    if (tag === undefined && !node.plain) return node.text;
    this.#budget.step(node.text.length / BYTES_PER_STEP);
    const value =
      tag === undefined ? resolvePlain(node.text, this.#budget) : resolveTagged(node.text, tag, this.#budget);
    if (typeof value !== 'string') this.#budget.step(STEPS_PER_TYPED_SCALAR);
    return value;
  }

  #map(node: YamlNode, depth: number): Value {
    const stringKeys = node.children.every((child, index) => index % 2 === 1 || isStringKey(child));
    const members = new Map<string, [Value, Value]>();
    this.#collect(node, { members, stringKeys, merging: false }, depth);
    this.#budget.items(members.size);
    if (!stringKeys) return new AnyMap([...members.values()], this.#budget);
    const dict = Dict.of();
    for (const [name, [, member]] of members) dict.set(name, member);
    return dict;
  }

  #collect(
    node: YamlNode,
    into: { members: Map<string, [Value, Value]>; stringKeys: boolean; merging: boolean },
    depth: number,
  ): void {
    checkDepth(depth - 1);
    this.#budget.step(STEPS_PER_NODE + node.children.length);
    const pairs = pairsOf(node);
    if (this.#hasDuplicates(pairs)) return;
    for (const [keyNode, valueNode] of pairs) {
      if (isMergeKey(keyNode)) continue;
      const { kind, text } = targetOf(keyNode);
      if (kind !== 'scalar') throw new TemplateError(`yaml: line ${keyNode.line}: invalid map key`);
      this.#budget.read(text.length);
      const key = this.value(keyNode, depth);
      // Merged into a map of strings, a key counts as it was written, and a null key is dropped.
      if (into.stringKeys && key === null) continue;
      const name = typeof key === 'string' ? key : text;
      const identity = into.stringKeys ? name : keyIdentity(key);
      if (into.merging && into.members.has(identity)) continue;
      into.members.set(identity, [key, this.value(valueNode, depth)]);
    }
    const merge = pairs.find(([key]) => isMergeKey(key))?.[1];
    if (merge === undefined) return;
    for (const source of (merge.kind === 'list' ? merge.children : [merge]).map(targetOf)) {
      if (source.kind !== 'map') {
        throw new TemplateError('yaml: map merge requires map or sequence of maps as the value');
      }
      this.#collect(source, { ...into, merging: true }, depth + 1);
    }
  }

  /** Keys are compared as they were written: `1` and `"1"` clash, `1` and `01` do not. */
  #hasDuplicates(pairs: readonly Pair[]): boolean {
    const firstLines = new Map<string, number>();
    const repeats: [first: number, key: YamlNode][] = [];
    for (const [key] of pairs) {
      this.#budget.read(key.text.length);
      const spelling = `${key.kind} ${key.text}`;
      const first = firstLines.get(spelling);
      if (first === undefined) firstLines.set(spelling, key.line);
      else repeats.push([first, key]);
    }
    repeats.sort(([left], [right]) => left - right);
    for (const [first, { line, text }] of repeats.slice(0, MAX_PROBLEMS - this.problems.length)) {
      this.#budget.step(text.length);
      this.problems.push(`line ${line}: mapping key ${quote(text)} already defined at line ${first}`);
    }
    return repeats.length > 0;
  }
}

export function construct(root: YamlNode, budget: Budget): Value {
  const constructor = new Constructor(budget);
  const value = constructor.value(root, 0);
  if (constructor.problems.length === 0) return value;
  throw new TemplateError(['yaml: unmarshal errors:', ...constructor.problems].join('\n  '));
}
