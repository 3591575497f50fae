import { checkArgumentCount, type CallContext } from '../functions/signature.js';
import { encodeJson } from '../go/format/json.js';
import { stringOf } from '../go/format/print.js';
import { toBytes, type Bytes } from '../go/values/bytes.js';
import { TextBuilder } from '../go/values/text-builder.js';
import { Dict, isTruthy, List, numberOf, type Value } from '../go/values/value.js';
import { locate, TemplateError } from '../template-error.js';
import { describePosition } from './scan.js';
import { resolve, select, type BlockScope } from './scope.js';
import type { Block, Call, Expression, Print, Statement, StringTemplate } from './tree.js';

function describe(expression: Expression): Bytes {
  switch (expression.kind) {
    case 'path':
      return toBytes(expression.text);
    case 'call':
      return `(${[expression.name, ...expression.args.map(describe)].join(' ')})`;
    case 'selection':
      return [describe(expression.subject), ...expression.fields].join('.');
    case 'literal':
      return typeof expression.value === 'string'
        ? `"${expression.value}"`
        : String(numberOf(expression.value) ?? 'literal');
  }
}

function noValue(expression: Expression): TemplateError {
  return new TemplateError(`${describe(expression)} has no value`);
}

/** One run of one string's template. */
class Evaluator {
  readonly #context: CallContext;
  /** Of the action that is running, for a message. */
  offset = 0;

  constructor(context: CallContext) {
    this.#context = context;
  }

  valueOf({ offset, value: expression }: Print, scope: BlockScope): Value {
    this.offset = offset;
    const value = this.#evaluate(expression, scope);
    if (value === null) throw noValue(expression);
    return value;
  }

  write(statements: readonly Statement[], scope: BlockScope, out: TextBuilder): void {
    for (const statement of statements) {
      if (statement.kind === 'text') out.append(statement.text);
      else if (statement.kind === 'print') out.append(this.#print(this.valueOf(statement, scope)));
      else this.#block(statement, scope, out);
    }
  }

  #print(value: Value): Bytes {
    return value instanceof List || value instanceof Dict
      ? encodeJson(value, { nilAsEmpty: true }, this.#context.budget)
      : stringOf(value, this.#context);
  }

  #block(block: Block, scope: BlockScope, out: TextBuilder): void {
    this.offset = block.offset;
    const { statements, parameters } = block.body;
    const value = this.#evaluate(block.value, scope);
    if (block.kind === 'if' && isTruthy(value)) {
      this.write(statements, scope, out);
    } else if (block.kind === 'with' && (isTruthy(value) || numberOf(value) !== undefined)) {
      this.write(statements, { context: value, parameters, parent: scope }, out);
    } else if (block.kind === 'each' && (value instanceof List || value instanceof Dict) && isTruthy(value)) {
      this.#each(block, value, scope, out);
    } else {
      this.write(block.otherwise.statements, scope, out);
    }
  }

  #each({ body, offset }: Block, collection: List | Dict, parent: BlockScope, out: TextBuilder): void {
    const { budget } = this.#context;
    const entries =
      collection instanceof Dict
        ? collection.entries(budget)
        : collection.items.map((item, index): [Value, Value] => [BigInt(index), item]);
    budget.step(entries.length * 2);
    entries.forEach(([key, context], index) => {
      this.offset = offset;
      const round = { key, index, last: index === entries.length - 1 };
      this.write(body.statements, { context, parameters: body.parameters, round, parent }, out);
    });
  }

  /** A missing value is nil. */
  #evaluate(expression: Expression, scope: BlockScope): Value {
    const { budget } = this.#context;
    budget.step();
    switch (expression.kind) {
      case 'literal':
        return expression.value;
      case 'call':
        return this.#call(expression, scope);
      case 'selection':
        return select(this.#evaluate(expression.subject, scope), expression.fields, budget) ?? null;
      case 'path': {
        const value = resolve(expression, scope, budget);
        if (value !== undefined || expression.otherwise === undefined) return value ?? null;
        const { name, callee } = expression.otherwise;
        checkArgumentCount(name, callee, 0);
        return this.#call(expression.otherwise, scope);
      }
    }
  }

  #call({ name, callee, args }: Call, scope: BlockScope): Value {
    const values: Value[] = [];
    for (const argument of args) {
      const parameter = callee.parameters[values.length] ?? callee.rest;
      const given = this.#evaluate(argument, scope);
      const value = parameter?.coerce(given, this.#context) ?? given;
      if (value === null && parameter?.accepts(value) === false) {
        throw locate(noValue(argument), `error calling ${name}`);
      }
      values.push(value);
      if (callee.stopsAt?.(value) === true) break;
    }
    try {
      return callee.call(values, this.#context);
    } catch (error) {
      throw locate(error, `error calling ${name}`);
    }
  }
}

function run<T>(template: StringTemplate, context: CallContext, work: (evaluator: Evaluator) => T): T {
  const evaluator = new Evaluator(context);
  try {
    return work(evaluator);
  } catch (error) {
    throw error instanceof TemplateError
      ? locate(error, describePosition(template.source, evaluator.offset))
      : error;
  }
}

export function evaluateText(template: StringTemplate, root: Value, context: CallContext): Bytes {
  const out = new TextBuilder(context.budget);
  run(template, context, (evaluator) =>
    evaluator.write(template.statements, { context: root, parameters: [] }, out),
  );
  return out.text;
}

/** A string that is exactly one action takes the type of its value. Any other gives text. */
export function evaluateValue(template: StringTemplate, root: Value, context: CallContext): Value {
  const { sole } = template;
  if (sole === undefined) return evaluateText(template, root, context);
  return run(template, context, (evaluator) => evaluator.valueOf(sole, { context: root, parameters: [] }));
}
