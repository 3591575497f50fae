import { locate, TemplateError } from '../../template-error.js';
import { quote } from '../format/quote.js';
import { toBytes, toText, type Bytes } from '../values/bytes.js';
import { DeclaredNames } from './declared-names.js';
import type { Token } from './lexer.js';
import { readString } from './literals.js';
import { nested, parsePipeline, type ParseScope } from './parse-pipeline.js';
import { isKeyword, Tokens, type Syntax } from './tokens.js';
import type { Arm, Body, Choice, Invocation, Range, Statement } from './tree.js';

/** What ends a body. */
type Closer = 'else' | 'end';

const NOT_SPACE = /\P{White_Space}/u;

/** Gives the body of each template that the source defines, the source itself included, by name. */
export function parse(
  source: Bytes,
  syntax: Syntax,
  findFunction: ParseScope['findFunction'],
): ReadonlyMap<Bytes, Body> {
  const tokens = new Tokens(source, syntax);
  const { expandString = (value: Bytes): Bytes => value } = syntax;
  const scope = { tokens, names: new DeclaredNames(), findFunction, expandString, depth: 0, inRange: false };
  try {
    return new Parser(source, tokens).parseSource(toBytes(syntax.name), scope);
  } catch (error) {
    throw locate(error, `template: ${syntax.name}:${tokens.line}`);
  }
}

class Parser {
  readonly #source: Bytes;
  readonly #tokens: Tokens;
  readonly #templates = new Map<Bytes, Body>();
  /** The names whose bodies are more than white space. Any other may be defined again. */
  readonly #settled = new Set<Bytes>();

  constructor(source: Bytes, tokens: Tokens) {
    this.#source = source;
    this.#tokens = tokens;
  }

  parseSource(name: Bytes, scope: ParseScope): ReadonlyMap<Bytes, Body> {
    const tokens = this.#tokens;
    const body: Statement[] = [];
    for (let token = tokens.next(); token.kind !== 'end'; token = tokens.next()) {
      if (token.kind === 'open' && isKeyword(tokens.peekWord(), 'define')) {
        tokens.next();
        const defined = this.#templateName('define clause');
        tokens.expectClose('define clause');
        this.#definition(defined, 'define clause', scope);
        continue;
      }
      const statement = this.#statement(token, scope);
      if (typeof statement === 'string') throw new TemplateError(`unexpected {{${statement}}}`);
      body.push(statement);
    }
    this.#define(name, body);
    return this.#templates;
  }

  #body(scope: ParseScope): { body: Body; closer: Closer } {
    const body: Statement[] = [];
    for (let token = this.#tokens.next(); token.kind !== 'end'; token = this.#tokens.next()) {
      const statement = this.#statement(token, scope);
      if (typeof statement === 'string') return { body, closer: statement };
      body.push(statement);
    }
    throw new TemplateError('unexpected EOF');
  }

  #statement(token: Token, scope: ParseScope): Statement | Closer {
    if (token.kind === 'text') return { kind: 'text', start: token.at, end: token.at + token.text.length };
    if (token.kind !== 'open') throw this.#tokens.unexpected(token, 'input');
    this.#tokens.actionStart = token.at;
    const statement = this.#action(scope);
    this.#tokens.actionStart = undefined;
    return statement;
  }

  #action(scope: ParseScope): Statement | Closer {
    const tokens = this.#tokens;
    const token = tokens.nextWord();
    const keyword = token.kind === 'keyword' ? token.text : '';
    switch (keyword) {
      case 'if':
      case 'with':
        return this.#choice(keyword, nested(scope));
      case 'range':
        return this.#range(nested(scope));
      case 'template':
      case 'block':
        return this.#invocation(keyword, scope);
      case 'break':
      case 'continue':
        tokens.expectClose(`{{${keyword}}}`);
        if (!scope.inRange) throw new TemplateError(`{{${keyword}}} outside {{range}}`);
        return { kind: keyword };
      case 'else': {
        const next = tokens.peekWord();
        if (!isKeyword(next, 'if') && !isKeyword(next, 'with')) tokens.expectClose(keyword);
        return keyword;
      }
      case 'end':
        tokens.expectClose(keyword);
        return keyword;
      default:
        tokens.putBack(token);
        return parsePipeline('command', scope);
    }
  }

  #choice(kind: Choice['kind'], scope: ParseScope): Choice {
    const { mark } = scope.names;
    const arms: Arm[] = [];
    for (;;) {
      const pipeline = parsePipeline(kind, scope);
      const { body, closer } = this.#body(scope);
      arms.push({ pipeline, body });
      if (closer === 'end' || !isKeyword(this.#tokens.peek(), kind)) {
        const otherwise = this.#otherwise(closer, scope);
        scope.names.dropTo(mark);
        return { kind, arms, otherwise };
      }
      this.#tokens.next();
    }
  }

  #range(scope: ParseScope): Range {
    const { mark } = scope.names;
    const pipeline = parsePipeline('range', scope);
    const { body, closer } = this.#body({ ...scope, inRange: true });
    const otherwise = this.#otherwise(closer, scope);
    scope.names.dropTo(mark);
    return { kind: 'range', pipeline, body, otherwise };
  }

  #otherwise(after: Closer, scope: ParseScope): Body {
    if (after === 'end') return [];
    const { body, closer } = this.#body(scope);
    if (closer !== 'end') throw new TemplateError('expected end; found {{else}}');
    return body;
  }

  #invocation(keyword: 'template' | 'block', scope: ParseScope): Invocation {
    const clause = `${keyword} clause`;
    const { at } = this.#tokens.peekWord();
    const name = this.#templateName(clause);
    const bare = keyword === 'template' && this.#tokens.peekWord().kind === 'close';
    if (bare) this.#tokens.next();
    const pipeline = bare ? undefined : parsePipeline(clause, scope);
    if (keyword === 'block') this.#definition(name, clause, scope);
    return { kind: 'template', at, name, pipeline };
  }

  #templateName(clause: string): Bytes {
    const token = this.#tokens.nextWord();
    if (token.kind !== 'string') throw this.#tokens.unexpected(token, clause);
    return readString(token.text);
  }

  #definition(name: Bytes, clause: string, outer: ParseScope): void {
    this.#tokens.actionStart = undefined;
    const { body, closer } = this.#body({ ...nested(outer), names: new DeclaredNames(), inRange: false });
    if (closer !== 'end') throw new TemplateError(`unexpected {{else}} in ${clause}`);
    this.#define(name, body);
  }

  #define(name: Bytes, body: Body): void {
    const substantial = body.some(
      (node) => node.kind !== 'text' || NOT_SPACE.test(toText(this.#source.slice(node.start, node.end))),
    );
    if (!this.#settled.has(name)) this.#templates.set(name, body);
    else if (substantial) throw new TemplateError(`template: multiple definition of template ${quote(name)}`);
    if (substantial) this.#settled.add(name);
  }
}
