import { checkDepth } from '../../limits.js';
import type { TemplateError } from '../../template-error.js';
import type { Bytes } from '../values/bytes.js';
import { syntaxError } from './cursor.js';
import { LOOKAHEAD, type Token, type TokenKind, type Tokens } from './token.js';

export interface YamlNode {
  kind: 'scalar' | 'list' | 'map' | 'alias';
  /** Counted from one. */
  readonly line: number;
  /** A scalar's content or an alias's name. */
  text: Bytes;
  plain: boolean;
  tag: Bytes | undefined;
  /** A list's items, a map's keys and values in turn, or the one node that an alias refers to. */
  readonly children: YamlNode[];
}

export type TokenListener = (offset: number) => void;

function emptyNode(line: number): YamlNode {
  return { kind: 'scalar', line: line + 1, text: '', plain: true, tag: undefined, children: [] };
}

class Parser {
  readonly #source: Tokens;
  readonly #onToken: TokenListener | undefined;
  readonly #anchors = new Map<Bytes, YamlNode>();
  readonly #unfinished = new Set<YamlNode>();
  #index = 0;

  constructor(source: Tokens, onToken: TokenListener | undefined) {
    this.#source = source;
    this.#onToken = onToken;
  }

  /** Whatever follows the top node is ignored, but the listener is told where that starts. */
  document(): YamlNode {
    let hasDirectives = false;
    while (this.#accept('directive')) hasDirectives = true;
    const isExplicit = this.#accept('---');
    if (hasDirectives && !isExplicit) throw this.#error('did not find expected <document start>');
    const root = this.#nodeUnless(isExplicit ? ['---', '...', 'directive', 'end'] : ['end'], 0);
    const rest = this.#source.tokens.slice(this.#index).find(({ offset }) => offset !== undefined);
    if (this.#next.kind !== 'end' && rest?.offset !== undefined) this.#onToken?.(rest.offset);
    return root;
  }

  get #next(): Token {
    const { tokens, failure } = this.#source;
    if (failure !== undefined && this.#index + LOOKAHEAD >= tokens.length - 1) throw failure;
    const token = tokens[this.#index];
    if (token === undefined) throw new RangeError('read beyond the end token');
    return token;
  }

  #accept(kind: TokenKind): boolean {
    const token = this.#next;
    if (token.kind !== kind) return false;
    if (token.offset !== undefined) this.#onToken?.(token.offset);
    this.#index++;
    return true;
  }

  /** go-yaml names the line before the one on which the collection, or failing that the error, begins. */
  #error(problem: string, startLine = 0): TemplateError {
    return syntaxError(problem, startLine === 0 ? this.#next.line : startLine);
  }

  #nodeUnless(ends: readonly TokenKind[], depth: number, inBlockMap = false): YamlNode {
    if (!ends.includes(this.#next.kind)) return this.#node(depth, inBlockMap);
    return emptyNode(this.#source.tokens[this.#index - 1]?.line ?? 0);
  }

  #node(depth: number, inBlockMap = false): YamlNode {
    checkDepth(depth);
    const first = this.#next;
    const node = emptyNode(first.line);
    if (this.#accept('alias')) return this.#alias(node, first.text);
    let anchor: Bytes | undefined;
    for (let token = first; ; token = this.#next) {
      if (anchor === undefined && this.#accept('anchor')) anchor = token.text;
      else if (node.tag === undefined && this.#accept('tag')) node.tag = token.text;
      else break;
    }
    if (anchor !== undefined) {
      this.#anchors.set(anchor, node);
      this.#unfinished.add(node);
    }
    if (!this.#content(node, depth + 1, inBlockMap) && this.#next === first) {
      // Here the line is the true one, where go-yaml names the one before.
      throw syntaxError('did not find expected node content', first.line + 1);
    }
    if (anchor !== undefined) this.#unfinished.delete(node);
    return node;
  }

  #alias(node: YamlNode, name: Bytes): YamlNode {
    const target = this.#anchors.get(name);
    if (target === undefined) throw syntaxError('unknown anchor referenced', node.line);
    if (this.#unfinished.has(target)) throw syntaxError('anchor value contains itself', node.line);
    return { ...node, kind: 'alias', text: name, children: [target] };
  }

  #content(node: YamlNode, depth: number, inBlockMap: boolean): boolean {
    const { kind, text, line } = this.#next;
    if (this.#accept('plain') || this.#accept('string')) {
      node.text = text;
      node.plain = kind === 'plain';
    } else if (kind === '-' && inBlockMap) {
      // A list may be level with the key that it belongs to.
      this.#blockList(node, depth, ['-', '?', ':', 'dedent']);
    } else if (this.#accept('block-list')) {
      this.#blockList(node, depth, ['-', 'dedent']);
      if (!this.#accept('dedent')) throw this.#error("did not find expected '-' indicator", line);
    } else if (this.#accept('block-map')) {
      this.#blockMap(node, depth);
      if (!this.#accept('dedent')) throw this.#error('did not find expected key', line);
    } else if (this.#accept('[') || this.#accept('{')) {
      this.#flow(node, depth, kind === '[' ? ']' : '}', line);
    } else {
      return false;
    }
    return true;
  }

  #blockList(node: YamlNode, depth: number, ends: readonly TokenKind[]): void {
    node.kind = 'list';
    while (this.#accept('-')) node.children.push(this.#nodeUnless(ends, depth));
  }

  #blockMap(node: YamlNode, depth: number): void {
    node.kind = 'map';
    const part = (): YamlNode => this.#nodeUnless(['?', ':', 'dedent'], depth, true);
    while (this.#accept('?')) node.children.push(part(), this.#accept(':') ? part() : emptyNode(node.line));
  }

  #flow(node: YamlNode, depth: number, close: ']' | '}', line: number): void {
    node.kind = close === ']' ? 'list' : 'map';
    while (!this.#accept(close)) {
      const entry = emptyNode(this.#next.line);
      if (this.#accept('?')) {
        const key = this.#nodeUnless(close === '}' ? [':', ',', close] : [], depth);
        const pair = [key, this.#accept(':') ? this.#nodeUnless([',', close], depth) : entry];
        if (close === '}') node.children.push(...pair);
        else node.children.push({ ...entry, kind: 'map', children: pair });
      } else {
        node.children.push(this.#node(depth));
        if (close === '}') node.children.push(entry);
      }
      if (this.#next.kind !== close && !this.#accept(',')) {
        throw this.#error(`did not find expected ',' or '${close}'`, line);
      }
    }
  }
}

/** The tree of the first document. No alias in it leads to a cycle. */
export function parse(tokens: Tokens, onToken?: TokenListener): YamlNode {
  return new Parser(tokens, onToken).document();
}
