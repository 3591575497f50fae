import type { TemplateFunction } from '../../functions/signature.js';
import { quote } from '../format/quote.js';
import type { Bytes } from '../values/bytes.js';
import type { Value } from '../values/value.js';

/** `at` is the offset in the source that an error about the node reports. */
interface Located<Kind extends string> {
  readonly kind: Kind;
  readonly at: number;
}

/** What a constant is to each type of parameter. `undefined` where it does not fit. */
export interface Constant {
  readonly value: Value | undefined;
  readonly asInt?: bigint | undefined;
  readonly asFloat?: number | undefined;
}

export interface Literal extends Located<'literal'>, Constant {
  readonly text: Bytes;
}

export interface FunctionName extends Located<'function'> {
  readonly name: Bytes;
  readonly declaration: TemplateFunction;
}

export interface Variable extends Located<'variable'> {
  readonly name: Bytes;
}

export interface Pipeline extends Located<'pipeline'> {
  readonly variables: readonly Bytes[];
  /** `=` and not `:=`. */
  readonly assigns: boolean;
  readonly commands: readonly Command[];
}

/** `.a.b`, `$x.a`, `now.Year` or `(...).a`. */
export interface Access extends Located<'access'> {
  readonly subject: Located<'dot'> | Variable | FunctionName | Pipeline;
  readonly fields: readonly Bytes[];
}

export type Operand = Located<'dot'> | Located<'nil'> | Literal | FunctionName | Variable | Pipeline | Access;

export interface Command extends Located<'command'> {
  readonly head: Operand;
  readonly args: readonly Operand[];
}

export interface Text {
  readonly kind: 'text';
  readonly start: number;
  readonly end: number;
}

export interface Arm {
  readonly pipeline: Pipeline;
  readonly body: Body;
}

/** An `else if` or `else with` is a further arm, so a long chain of them is not deep. */
export interface Choice {
  readonly kind: 'if' | 'with';
  readonly arms: readonly Arm[];
  readonly otherwise: Body;
}

export interface Range extends Arm {
  readonly kind: 'range';
  readonly otherwise: Body;
}

export interface Invocation extends Located<'template'> {
  readonly name: Bytes;
  readonly pipeline: Pipeline | undefined;
}

export type Jump = 'break' | 'continue';
export type Statement = Text | Pipeline | Choice | Range | Invocation | { readonly kind: Jump };
export type Body = readonly Statement[];

/** A node that an error can point to. */
export type Place = Operand | Command | Invocation;

function spellOperand(operand: Operand): Bytes {
  return operand.kind === 'pipeline' ? `(${spell(operand)})` : spell(operand);
}

/** The node as an error message quotes it. */
export function spell(node: Place): Bytes {
  switch (node.kind) {
    case 'dot':
      return '.';
    case 'nil':
      return 'nil';
    case 'literal':
      return node.text;
    case 'function':
    case 'variable':
      return node.name;
    case 'access':
      return `${node.subject.kind === 'dot' ? '' : spellOperand(node.subject)}.${node.fields.join('.')}`;
    case 'command':
      return [node.head, ...node.args].map(spellOperand).join(' ');
    case 'pipeline': {
      const commands = node.commands.map(spell).join(' | ');
      if (node.variables.length === 0) return commands;
      return `${node.variables.join(', ')} ${node.assigns ? '=' : ':='} ${commands}`;
    }
    case 'template':
      return `{{template ${quote(node.name)}${node.pipeline ? ` ${spell(node.pipeline)}` : ''}}}`;
  }
}

/** Lines count from 1, and columns in bytes from 0. */
export function positionIn(source: Bytes, offset: number): { line: number; column: number } {
  let line = 1;
  let lineStart = 0;
  for (let at = source.indexOf('\n'); at >= 0 && at < offset; at = source.indexOf('\n', lineStart)) {
    line++;
    lineStart = at + 1;
  }
  return { line, column: offset - lineStart };
}
