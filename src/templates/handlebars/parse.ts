import Handlebars from 'handlebars';
import type { TemplateOptions } from '../environment.js';
import { findFunction } from '../functions/library.js';
import { checkArgumentCount, type TemplateFunction } from '../functions/signature.js';
import { toBytes } from '../go/values/bytes.js';
import { checkDepth } from '../limits.js';
import { locate, TemplateError } from '../template-error.js';
import { FIELD_HELPER } from './pipeline.js';
import { describePosition, type Segment } from './scan.js';
import { translate, unescapeText, type Translation } from './translate.js';
import type { Body, Call, Expression, Path, Statement, StringTemplate } from './tree.js';

/** The package's own types do not discriminate on `type`, and omit what may be absent. */
interface Nodes {
  ContentStatement: hbs.AST.ContentStatement;
  MustacheStatement: hbs.AST.MustacheStatement;
  BlockStatement: hbs.AST.BlockStatement;
  SubExpression: hbs.AST.SubExpression;
  PathExpression: hbs.AST.PathExpression;
  StringLiteral: hbs.AST.StringLiteral;
  BooleanLiteral: hbs.AST.BooleanLiteral;
}

function is<T extends keyof Nodes>(node: hbs.AST.Node | undefined, type: T): node is Nodes[T] {
  return node?.type === type;
}

/** Functions that a bare name calls even as an argument, as in `default dict`. */
const CONSTRUCTORS: readonly string[] = ['dict', 'list'];

function isBareName({ parts, original }: hbs.AST.PathExpression): boolean {
  return parts.length === 1 && parts[0] === original;
}

/** Turns Handlebars' syntax tree into ours, with every function resolved. */
class TreeBuilder {
  usesEncryption = false;
  readonly #source: string;
  readonly #translation: Translation;
  readonly #options: TemplateOptions;

  constructor(source: string, translation: Translation, options: TemplateOptions) {
    this.#source = source;
    this.#translation = translation;
    this.#options = options;
  }

  body(program: Partial<hbs.AST.Program> | undefined): Body {
    return {
      statements: program?.body?.flatMap((node) => this.#statement(node) ?? []) ?? [],
      parameters: program?.blockParams?.map(toBytes) ?? [],
    };
  }

  #statement(node: hbs.AST.Node): Statement | undefined {
    if (is(node, 'ContentStatement')) return { kind: 'text', text: toBytes(unescapeText(node.value)) };
    const offset = this.#translation.offsetOfLine(node.loc.start.line);
    if (is(node, 'MustacheStatement')) return { kind: 'print', offset, value: this.#operand(node, offset) };
    if (!is(node, 'BlockStatement')) return undefined;

    const value = this.#operand(node, offset);
    const [body, otherwise] = [this.body(node.program), this.body(node.inverse)];
    const name = node.path.original;
    if (name === 'unless') return { kind: 'if', offset, value, body: otherwise, otherwise: body };
    return { kind: name === 'each' || name === 'with' ? name : 'if', offset, value, body, otherwise };
  }

  #operand(node: hbs.AST.MustacheStatement | hbs.AST.BlockStatement, offset: number): Expression {
    const [operand] = node.params;
    // What a block tests is an argument, so a bare name there is a field even if a function shares it.
    const isArgument =
      node.type === 'BlockStatement' && is(operand, 'SubExpression') && operand.params.length === 0;
    try {
      return this.#expression(isArgument ? operand.path : operand, 0);
    } catch (error) {
      throw locate(error, describePosition(this.#source, offset));
    }
  }

  #expression(node: hbs.AST.Node | undefined, depth: number): Expression {
    checkDepth(depth);
    if (is(node, 'SubExpression')) return this.#subExpression(node, depth);
    if (is(node, 'PathExpression')) return this.#path(node, CONSTRUCTORS.includes(node.original));
    if (is(node, 'BooleanLiteral')) return { kind: 'literal', value: node.value };
    const value = is(node, 'StringLiteral') ? this.#translation.literals[Number(node.value)] : null;
    return { kind: 'literal', value: value ?? null };
  }

  #subExpression(node: hbs.AST.SubExpression, depth: number): Expression {
    const head: hbs.AST.Node = node.path;
    const args = node.params.map((param) => this.#expression(param, depth + 1));
    const [subject, selector] = args;
    if (subject === undefined)
      return is(head, 'PathExpression') ? this.#path(head, true) : this.#expression(head, depth);
    if (!is(head, 'PathExpression')) throw new TemplateError('only a function takes arguments');
    if (head.original === FIELD_HELPER && selector?.kind === 'path') {
      return { kind: 'selection', subject, fields: selector.fields };
    }
    const callee = this.#callee(head);
    if (callee === undefined) throw new TemplateError(`function "${toBytes(head.original)}" not defined`);
    checkArgumentCount(head.original, callee, args.length);
    this.usesEncryption ||= callee.encrypts === true;
    return { kind: 'call', name: head.original, callee, args };
  }

  #path(node: hbs.AST.PathExpression, mayCall: boolean): Path {
    const callee = mayCall ? this.#callee(node) : undefined;
    const otherwise: Call | undefined = callee && { kind: 'call', name: node.original, callee, args: [] };
    const scoped = /^(?:\.|this(?:$|[./]))/.test(node.original) ? 'this' : 'name';
    return {
      kind: 'path',
      text: node.original.replace(/^\.\//, '.'),
      start: node.data ? 'data' : scoped,
      up: node.depth,
      fields: node.parts.map(toBytes),
      otherwise,
    };
  }

  #callee(node: hbs.AST.PathExpression): TemplateFunction | undefined {
    const found = isBareName(node) ? findFunction(node.original, this.#options) : undefined;
    return found?.handlebars ?? found;
  }
}

/** The parser's message quotes the translation, which the author never saw, so only its line is used. */
function parseCode(source: string, translation: Translation): hbs.AST.Program {
  try {
    return Handlebars.parse(translation.code);
  } catch (error) {
    const [, line = '1'] = /(?:on line | - )(\d+)/.exec(error instanceof Error ? error.message : '') ?? [];
    const position = describePosition(source, translation.offsetOfLine(Number(line)));
    throw new TemplateError('the action has a malformed path or expression', [position]);
  }
}

export function parseTemplate(
  source: string,
  segments: readonly Segment[],
  options: TemplateOptions,
): StringTemplate {
  const translation = translate(source, segments);
  const builder = new TreeBuilder(source, translation, options);
  const { statements } = builder.body(parseCode(source, translation));
  const [first] = statements;
  const sole = segments.length === 1 && first?.kind === 'print' ? first : undefined;
  return { source, statements, sole, usesEncryption: builder.usesEncryption };
}
