import type { TemplateFunction } from '../functions/signature.js';
import type { Bytes } from '../go/values/bytes.js';
import type { Value } from '../go/values/value.js';

export interface Literal {
  readonly kind: 'literal';
  readonly value: Value;
}

export interface Call {
  readonly kind: 'call';
  readonly name: string;
  readonly callee: TemplateFunction;
  readonly args: readonly Expression[];
}

export interface Path {
  readonly kind: 'path';
  /** As the author wrote it, for messages. */
  readonly text: string;
  /** `name` tries block parameters before the context, `this` does not, and `data` is `@index` and its kin. */
  readonly start: 'name' | 'this' | 'data';
  /** The number of `../`. */
  readonly up: number;
  readonly fields: readonly Bytes[];
  /** For a bare name that is also a function's: what it means if there is no such field. */
  readonly otherwise?: Call;
}

/** `(subject).a.b` */
export interface FieldSelection {
  readonly kind: 'selection';
  readonly subject: Expression;
  readonly fields: readonly Bytes[];
}

export type Expression = Literal | Call | Path | FieldSelection;

export interface Text {
  readonly kind: 'text';
  readonly text: Bytes;
}

export interface Print {
  readonly kind: 'print';
  readonly offset: number;
  readonly value: Expression;
}

export interface Body {
  readonly statements: readonly Statement[];
  /** The names in `as |item key|`. */
  readonly parameters: readonly Bytes[];
}

/** `#unless` is an `if` with its bodies swapped. */
export interface Block {
  readonly kind: 'if' | 'each' | 'with';
  readonly offset: number;
  readonly value: Expression;
  readonly body: Body;
  readonly otherwise: Body;
}

export type Statement = Text | Print | Block;

/** One string of a definition. */
export interface StringTemplate {
  readonly source: string;
  readonly statements: readonly Statement[];
  /** Set if the string is exactly one action, and so takes the type of its value. */
  readonly sole?: Print;
  readonly usesEncryption: boolean;
}
