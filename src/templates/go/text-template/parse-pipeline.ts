import type { TemplateFunction } from '../../functions/signature.js';
import { checkDepth } from '../../limits.js';
import { TemplateError } from '../../template-error.js';
import { quote } from '../format/quote.js';
import type { Bytes } from '../values/bytes.js';
import type { DeclaredNames } from './declared-names.js';
import type { Token } from './lexer.js';
import { readCharacter, readNumber, readString } from './literals.js';
import { isSymbol, type Tokens } from './tokens.js';
import { spell, type Command, type Constant, type Operand, type Pipeline } from './tree.js';

/** What the parser knows at one point of one template. */
export interface ParseScope {
  readonly tokens: Tokens;
  readonly names: DeclaredNames;
  readonly findFunction: (name: Bytes) => TemplateFunction | undefined;
  readonly expandString: (value: Bytes) => Bytes;
  /** Of blocks and parentheses together. */
  readonly depth: number;
  readonly inRange: boolean;
}

const PARENTHESIZED = 'parenthesized pipeline';

export function nested(scope: ParseScope): ParseScope {
  checkDepth(scope.depth + 1);
  return { ...scope, depth: scope.depth + 1 };
}

function literal({ at, text }: Token, { value, asInt, asFloat }: Constant): Operand {
  return { kind: 'literal', at, text, value, asInt, asFloat };
}

function parseTerm(token: Token, scope: ParseScope): Operand | undefined {
  const { at, text } = token;
  switch (token.kind) {
    case 'string':
      return literal(token, { value: scope.expandString(readString(text)) });
    case 'number':
      return literal(token, readNumber(text));
    case 'character':
      return literal(token, readCharacter(text));
    case 'field':
      return { kind: 'access', at, subject: { kind: 'dot', at }, fields: [text.slice(1)] };
    case 'variable':
      if (!scope.names.has(text)) throw new TemplateError(`undefined variable ${quote(text)}`);
      return { kind: 'variable', at, name: text };
    case 'name': {
      if (text === 'true' || text === 'false') return literal(token, { value: text === 'true' });
      const declaration = scope.findFunction(text);
      if (declaration === undefined) throw new TemplateError(`function ${quote(text)} not defined`);
      return { kind: 'function', at, name: text, declaration };
    }
    case 'keyword':
      if (text === '.') return { kind: 'dot', at };
      return text === 'nil' ? { kind: 'nil', at } : undefined;
    default:
      return isSymbol(token, '(') ? parsePipeline(PARENTHESIZED, nested(scope)) : undefined;
  }
}

function isConstantOrDot(operand: Operand): operand is Extract<Operand, { kind: 'literal' | 'nil' | 'dot' }> {
  return operand.kind === 'literal' || operand.kind === 'nil' || operand.kind === 'dot';
}

/** Takes nothing if what comes next is not an operand. */
function parseOperand(scope: ParseScope): Operand | undefined {
  const { tokens } = scope;
  const token = tokens.nextWord();
  const term = parseTerm(token, scope);
  if (term === undefined) tokens.putBack(token);
  const { kind, at } = tokens.peek();
  if (term === undefined || kind !== 'field') return term;

  const fields = term.kind === 'access' ? [...term.fields] : [];
  while (tokens.peek().kind === 'field') fields.push(tokens.next().text.slice(1));
  if (isConstantOrDot(term)) throw new TemplateError(`unexpected . after term ${quote(spell(term))}`);
  return { kind: 'access', at, subject: term.kind === 'access' ? term.subject : term, fields };
}

/** Takes the `|` after the command too. */
function parseCommand(clause: string, scope: ParseScope): Command {
  const { tokens } = scope;
  const first = tokens.peekWord();
  const head = parseOperand(scope);
  if (head === undefined) throw tokens.unexpected(first, clause);
  const args: Operand[] = [];
  let token = tokens.next();
  for (; token.kind === 'space'; token = tokens.next()) {
    const operand = parseOperand(scope);
    if (operand !== undefined) args.push(operand);
  }
  if (token.kind === 'close' || isSymbol(token, ')')) tokens.putBack(token);
  else if (!isSymbol(token, '|')) throw tokens.unexpected(token, 'operand');
  return { kind: 'command', at: first.at, head, args };
}

function parseDeclaration(clause: string, scope: ParseScope): Pick<Pipeline, 'variables' | 'assigns'> {
  const { tokens, names } = scope;
  const variables: Bytes[] = [];
  while (tokens.peekWord().kind === 'variable') {
    const variable = tokens.next();
    const adjacent = tokens.peek();
    const operator = tokens.nextWord();
    if (operator.kind !== 'symbol' || ![':=', '=', ','].includes(operator.text)) {
      tokens.putBack(operator);
      if (adjacent !== operator) tokens.putBack(adjacent);
      tokens.putBack(variable);
      break;
    }
    variables.push(variable.text);
    names.add(variable.text);
    if (operator.text !== ',') return { variables, assigns: operator.text === '=' };
    if (clause !== 'range' || variables.length > 1) {
      throw new TemplateError(`too many declarations in ${clause}`);
    }
    const { kind } = tokens.peekWord();
    if (kind !== 'variable' && kind !== 'close')
      throw new TemplateError('range can only initialize variables');
  }
  return { variables, assigns: false };
}

/** Reads through the closing delimiter or parenthesis. `clause` names the construct in messages. */
export function parsePipeline(clause: string, scope: ParseScope): Pipeline {
  const { tokens } = scope;
  const { at } = tokens.peekWord();
  const { variables, assigns } = parseDeclaration(clause, scope);
  const ends = (token: Token): boolean =>
    clause === PARENTHESIZED ? isSymbol(token, ')') : token.kind === 'close';
  const commands: Command[] = [];
  while (!ends(tokens.peekWord())) commands.push(parseCommand(clause, scope));
  tokens.next();

  if (commands.length === 0) throw new TemplateError(`missing value for ${clause}`);
  const inert = commands.findIndex(({ head }, stage) => stage > 0 && isConstantOrDot(head));
  if (inert >= 0) throw new TemplateError(`non executable command in pipeline stage ${inert + 1}`);
  return { kind: 'pipeline', at, variables, assigns, commands };
}
