import { isTrue } from '../../functions/built-ins.js';
import type { CallContext } from '../../functions/signature.js';
import { LimitError, locate, TemplateError } from '../../template-error.js';
import { stringOf } from '../format/print.js';
import { quote } from '../format/quote.js';
import { toBytes, toText, type Bytes } from '../values/bytes.js';
import type { Value } from '../values/value.js';
import { Evaluator } from './evaluate.js';
import { roundsOf } from './rounds.js';
import {
  positionIn,
  spell,
  type Body,
  type Choice,
  type Invocation,
  type Jump,
  type Pipeline,
  type Range,
} from './tree.js';
import { bind, Variables, type Binding } from './variables.js';

/** Receives the output in order, and is the one to bound its size. */
export interface Sink {
  /** `source.slice(start, end)`, after trimming. */
  text(start: number, end: number): void;
  /** What one action printed. */
  output(text: Bytes): void;
}

interface Program {
  readonly name: string;
  readonly source: Bytes;
  readonly templates: ReadonlyMap<Bytes, Body>;
}

/** Of template calls and blocks together. It takes under half of Node's default stack. */
const MAX_CALL_DEPTH = 1000;

export function execute(program: Program, data: Value, context: CallContext, sink: Sink): void {
  new Execution(program, bind(data ?? undefined), context, sink).run();
}

class Execution {
  readonly #program: Program;
  readonly #root: Binding;
  readonly #context: CallContext;
  readonly #sink: Sink;
  readonly #evaluator: Evaluator;
  /** The template that is running. An error leaves it as it was, for the message. */
  #current: Bytes;
  #depth = 0;

  constructor(program: Program, root: Binding, context: CallContext, sink: Sink) {
    this.#program = program;
    this.#root = root;
    this.#context = context;
    this.#sink = sink;
    this.#evaluator = new Evaluator(new Variables(root, context.budget), context);
    this.#current = toBytes(program.name);
  }

  run(): void {
    const { name, source, templates } = this.#program;
    try {
      this.#body(templates.get(this.#current) ?? [], this.#root);
    } catch (error) {
      if (!(error instanceof TemplateError)) throw error;
      const { place } = this.#evaluator;
      if (place === undefined) throw locate(error, `template: ${name}`);
      const { line, column } = positionIn(source, place.at);
      const executing = toText(`executing ${quote(this.#current)} at <${spell(place)}>`);
      throw locate(locate(error, executing), `template: ${name}:${line}:${column}`);
    }
  }

  #body(body: Body, dot: Binding): Jump | undefined {
    if (++this.#depth > MAX_CALL_DEPTH) {
      throw new LimitError(`template limit exceeded: exceeded maximum template depth (${MAX_CALL_DEPTH})`);
    }
    let jump: Jump | undefined;
    for (const statement of body) {
      this.#context.budget.step();
      switch (statement.kind) {
        case 'text':
          this.#sink.text(statement.start, statement.end);
          break;
        case 'pipeline':
          this.#action(statement, dot);
          break;
        case 'if':
        case 'with':
          jump = this.#choice(statement, dot);
          break;
        case 'range':
          jump = this.#range(statement, dot);
          break;
        case 'template':
          this.#invoke(statement, dot);
          break;
        default:
          jump = statement.kind;
      }
      if (jump !== undefined) break;
    }
    this.#depth--;
    return jump;
  }

  #action(pipeline: Pipeline, dot: Binding): void {
    const value = this.#evaluator.pipeline(pipeline, dot);
    if (pipeline.variables.length > 0) return;
    this.#sink.output(value === undefined ? '<no value>' : stringOf(value, this.#context));
  }

  #choice({ kind, arms, otherwise }: Choice, dot: Binding): Jump | undefined {
    const { variables } = this.#evaluator;
    const { mark } = variables;
    let chosen = otherwise;
    let inner = dot;
    for (const { pipeline, body } of arms) {
      const value = this.#evaluator.pipeline(pipeline, dot);
      if (!isTrue(value ?? null)) continue;
      chosen = body;
      if (kind === 'with') inner = bind(value);
      break;
    }
    const jump = this.#body(chosen, inner);
    variables.dropTo(mark);
    return jump;
  }

  #range({ pipeline, body, otherwise }: Range, dot: Binding): Jump | undefined {
    const { variables } = this.#evaluator;
    const outside = variables.mark;
    const subject = this.#evaluator.pipeline(pipeline, dot);
    const inside = variables.mark;
    const rounds = roundsOf(subject, pipeline.variables.length, this.#context);
    const itemName = pipeline.variables.at(-1);
    const keyName = pipeline.variables.at(-2);
    for (let index = 0; index < rounds.count; index++) {
      this.#context.budget.step();
      const item = { value: rounds.item(index), boxed: rounds.boxed };
      if (keyName !== undefined) variables.assign(keyName, bind(rounds.key(index)));
      if (itemName !== undefined) variables.assign(itemName, item);
      const jump = this.#body(body, item);
      variables.dropTo(inside);
      if (jump === 'break') break;
    }
    const jump = rounds.count > 0 ? undefined : this.#body(otherwise, dot);
    variables.dropTo(outside);
    // In Go, a `break` in the `else` part ends this range, and a `continue` goes on to the enclosing one.
    return jump === 'continue' ? jump : undefined;
  }

  #invoke(invocation: Invocation, dot: Binding): void {
    const { name, pipeline } = invocation;
    const { budget } = this.#context;
    const evaluator = this.#evaluator;
    evaluator.place = invocation;
    budget.step(2 + name.length / 64);
    const body = this.#program.templates.get(name);
    if (body === undefined) throw new TemplateError(`template ${quote(name)} not defined`);
    const argument = bind(pipeline && evaluator.pipeline(pipeline, dot));

    const { variables } = evaluator;
    const caller = this.#current;
    evaluator.variables = new Variables(argument, budget);
    this.#current = name;
    this.#body(body, argument);
    this.#current = caller;
    evaluator.variables = variables;
  }
}
