import { ANY, type CallContext, type Parameter } from '../../functions/signature.js';
import { locate, TemplateError } from '../../template-error.js';
import { AnyMap } from '../values/any-map.js';
import type { Bytes } from '../values/bytes.js';
import { Dict, Struct, typeOf, type Value } from '../values/value.js';
import { checkCount, computedArgument, literalArgument, literalValue, nilArgument } from './arguments.js';
import {
  spell,
  type Access,
  type Command,
  type FunctionName,
  type Operand,
  type Pipeline,
  type Place,
} from './tree.js';
import { bind, type Binding, type Result, type Variables } from './variables.js';
import { reword } from './wording.js';

/** The first command of a pipeline gets this, which is not the same as getting a missing value. */
const UNPIPED = Symbol('unpiped');
type Piped = Result | typeof UNPIPED;

const NO_ARGUMENTS: readonly Operand[] = [];

/** Computes the values of pipelines. */
export class Evaluator {
  /** The node last entered, which is the one that Go blames for an error. */
  place: Place | undefined;
  variables: Variables;
  readonly #context: CallContext;
  /** The latest computed argument, before a missing value became nil. */
  #lastArgument: Result;

  constructor(variables: Variables, context: CallContext) {
    this.variables = variables;
    this.#context = context;
  }

  /** Also binds the pipeline's variables. A nil result is a missing one. */
  pipeline(pipeline: Pipeline, dot: Binding): Result {
    const result = this.commands(pipeline, dot);
    for (const name of pipeline.variables) {
      if (pipeline.assigns) this.variables.assign(name, bind(result));
      else this.variables.declare(name, bind(result));
    }
    return result;
  }

  commands(pipeline: Pipeline, dot: Binding): Result {
    this.place = pipeline;
    let result: Result;
    let piped: Piped = UNPIPED;
    for (const command of pipeline.commands) {
      result = this.#command(command, dot, piped) ?? undefined;
      piped = result;
    }
    return result;
  }

  #command(command: Command, dot: Binding, piped: Piped): Result {
    this.#context.budget.step();
    const { head, args } = command;
    if (head.kind === 'function') return this.#call(head, command, args, dot, piped);
    if (head.kind === 'access') return this.#access(head, args, dot, piped);
    if (args.length > 0 || piped !== UNPIPED) {
      if (head.kind !== 'pipeline') this.place = head;
      throw new TemplateError(`can't give argument to non-function ${spell(head)}`);
    }
    return this.#operand(head, dot);
  }

  #operand(operand: Operand, dot: Binding): Result {
    this.place = operand;
    switch (operand.kind) {
      case 'literal':
        return literalValue(operand);
      case 'dot':
        return dot.value;
      case 'variable':
        return this.variables.get(operand.name).value;
      case 'access':
        return this.#access(operand, NO_ARGUMENTS, dot, UNPIPED);
      case 'pipeline':
        return this.pipeline(operand, dot);
      case 'function':
        return this.#call(operand, operand, NO_ARGUMENTS, dot, UNPIPED);
      case 'nil':
        throw new TemplateError('nil is not a command');
    }
  }

  #argument(operand: Operand, parameter: Parameter, dot: Binding): Value {
    this.#context.budget.step();
    this.place = operand;
    if (operand.kind === 'literal') return literalArgument(operand, parameter);
    this.#lastArgument = operand.kind === 'nil' ? undefined : this.#operand(operand, dot);
    return operand.kind === 'nil' ? nilArgument(parameter) : computedArgument(this.#lastArgument, parameter);
  }

  #call(callee: FunctionName, site: Place, args: readonly Operand[], dot: Binding, piped: Piped): Value {
    this.place = callee;
    checkCount(callee, args.length, piped !== UNPIPED);
    const { name, declaration } = callee;
    const { parameters, rest = ANY, stopsAt } = declaration;
    const values: Value[] = [];
    for (const operand of args) {
      const value = this.#argument(operand, parameters[values.length] ?? rest, dot);
      if (stopsAt?.(value) === true) return value;
      values.push(value);
    }
    if (piped !== UNPIPED) values.push(computedArgument(piped, parameters[values.length] ?? rest));
    try {
      return declaration.call(values, this.#context);
    } catch (error) {
      this.place = site;
      const last = piped === UNPIPED ? this.#lastArgument : piped;
      throw locate(reword(error, name, args[0], last), `error calling ${name}`);
    }
  }

  /** The arguments are for the last field, which may be a method. */
  #access(access: Access, args: readonly Operand[], dot: Binding, piped: Piped): Result {
    this.place = access;
    const { subject, fields } = access;
    let start = dot;
    if (subject.kind === 'variable') start = this.variables.get(subject.name);
    else if (subject.kind !== 'dot') start = bind(this.#operand(subject, dot));

    let { value, boxed } = start;
    let remaining = fields.length;
    for (const field of fields) {
      if (value === undefined) break;
      this.#context.budget.step(1 + field.length / 64);
      const called = --remaining === 0 && (args.length > 0 || piped !== UNPIPED);
      if (value instanceof Dict || value instanceof AnyMap) {
        if (called) throw new TemplateError(`${field} is not a method but has arguments`);
        boxed = value instanceof AnyMap || value.element !== 'string';
        value = value.get(field);
        continue;
      }
      if (value === null) throw new TemplateError(`nil pointer evaluating ${ANY.type}.${field}`);
      let member: Result;
      if (value instanceof Struct) {
        member = this.#member(value, field, called ? this.#methodArguments(args, dot, piped) : [], access);
      }
      if (member === undefined) {
        throw new TemplateError(`can't evaluate field ${field} in type ${boxed ? ANY.type : typeOf(value)}`);
      }
      value = member;
      boxed = false;
    }
    return value;
  }

  #methodArguments(args: readonly Operand[], dot: Binding, piped: Piped): Value[] {
    const values = args.map((operand) => this.#argument(operand, ANY, dot));
    if (piped !== UNPIPED) values.push(piped ?? null);
    return values;
  }

  #member(struct: Struct, name: Bytes, args: readonly Value[], site: Access): Result {
    try {
      // A struct has no budget of its own, and a method may walk its text arguments.
      for (const value of args) this.#context.budget.step(typeof value === 'string' ? value.length : 1);
      const member = struct.member(name, args);
      if (typeof member === 'string') this.#context.budget.text(member.length);
      return member;
    } catch (error) {
      this.place = site;
      throw locate(error, `error calling ${name}`);
    }
  }
}
