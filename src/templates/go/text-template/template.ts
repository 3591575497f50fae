import type { CallContext, TemplateFunction } from '../../functions/signature.js';
import { toText, type Bytes } from '../values/bytes.js';
import type { Value } from '../values/value.js';
import { execute, type Sink } from './execute.js';
import { parse } from './parse.js';
import type { Syntax } from './tokens.js';

export type { Sink };

export interface ParseOptions extends Syntax {
  findFunction(name: string): TemplateFunction | undefined;
}

/** Holds no state of a run, so one serves any number of them. */
export interface ParsedTemplate {
  readonly source: Bytes;
  /** Every function that the source names, whether or not a run reaches it. */
  readonly calledFunctions: ReadonlySet<string>;
  execute(data: Value, context: CallContext, sink: Sink): void;
}

/** Parses Go's text/template language, in time linear in the source. Throws a `TemplateError`. */
export function parseTemplate(source: Bytes, options: ParseOptions): ParsedTemplate {
  const calledFunctions = new Set<string>();
  const templates = parse(source, options, (bytes) => {
    const name = toText(bytes);
    calledFunctions.add(name);
    return options.findFunction(name);
  });
  const program = { name: options.name, source, templates };
  return { source, calledFunctions, execute: (data, context, sink) => execute(program, data, context, sink) };
}

/** Runs a template for its plain output, which counts against the budget's limit on output. */
export function executeToText(template: ParsedTemplate, data: Value, context: CallContext): Bytes {
  let result = '';
  const output = (text: Bytes): void => {
    context.budget.output(text.length);
    result += text;
  };
  template.execute(data, context, {
    output,
    text: (start, end) => output(template.source.slice(start, end)),
  });
  return result;
}
