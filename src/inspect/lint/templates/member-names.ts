import type { JsonObject } from '../../../api/json.js';
import { HUB_CONTEXT } from '../../../templates/go-dialect/context.js';
import { prepare, sourceOf } from '../../../templates/go-dialect/stages.js';
import { parse } from '../../../templates/go/text-template/parse.js';
import { positionIn, type Body, type Operand } from '../../../templates/go/text-template/tree.js';
import { toBytes, toText } from '../../../templates/go/values/bytes.js';
import { dialectFor } from '../../../templates/managed/dialect.js';
import { error, type Problem } from '../finding.js';
import { OPTIONS } from './calls.js';
import { indexOfLine, placeOfLine } from './places.js';

const MAIN = 'tmpl';
const OBJECT_FIELDS: readonly string[] = ['Object', 'ObjectName', 'ObjectNamespace'];
const ON_THE_HUB = 'exists only on the hub: put it between {{hub and hub}}';

/** A function that is called, or a field that is taken from what the template starts with. */
interface Name {
  readonly kind: 'function' | 'field';
  readonly name: string;
  readonly at: number;
}

/** Whether `.` and `$` still stand for what the template starts with. */
interface Roots {
  readonly dot: boolean;
  readonly dollar: boolean;
}

function* namesOf(operand: Operand, roots: Roots): Generator<Name> {
  if (operand.kind === 'function') yield { kind: 'function', name: operand.name, at: operand.at };
  else if (operand.kind === 'pipeline')
    for (const { head, args } of operand.commands)
      for (const part of [head, ...args]) yield* namesOf(part, roots);
  else if (operand.kind === 'access') {
    const { subject, fields, at } = operand;
    const isRoot =
      subject.kind === 'dot'
        ? roots.dot
        : subject.kind === 'variable' && subject.name === '$' && roots.dollar;
    if (isRoot) yield { kind: 'field', name: toText(fields[0] ?? ''), at };
    yield* namesOf(subject, roots);
  }
}

function* namesIn(body: Body, roots: Roots): Generator<Name> {
  for (const statement of body) {
    if (statement.kind === 'pipeline') yield* namesOf(statement, roots);
    else if (statement.kind === 'template' && statement.pipeline) yield* namesOf(statement.pipeline, roots);
    else if ('otherwise' in statement) {
      for (const arm of statement.kind === 'range' ? [statement] : statement.arms) {
        yield* namesOf(arm.pipeline, roots);
        yield* namesIn(arm.body, statement.kind === 'if' ? roots : { ...roots, dot: false });
      }
      yield* namesIn(statement.otherwise, roots);
    }
  }
}

function checkName({ kind, name }: Name, isRaw: boolean): Problem[] {
  if (kind === 'function')
    return name === 'protect' ? [error('hub-only-name', [], `protect ${ON_THE_HUB}`)] : [];
  if (HUB_CONTEXT.names.includes(name)) return [error('hub-only-name', [], `.${name} ${ON_THE_HUB}`)];
  if (!OBJECT_FIELDS.includes(name))
    return [error('template-failure', [], `a member's template has no field "${name}"`)];
  return isRaw
    ? [error('template-failure', [], `.${name} exists only in object-templates, not in the raw form`)]
    : [];
}

/** The names that a member does not have, in any branch of a template that parses. */
export function checkMemberNames(template: JsonObject | string): Problem[] {
  const isRaw = typeof template === 'string';
  const dialect = dialectFor(isRaw ? 'raw' : 'object', OPTIONS);
  const source = prepare(isRaw ? { text: toBytes(template), scalars: [] } : sourceOf(template), dialect);
  const syntax = { name: MAIN, leftDelimiter: dialect.opener, rightDelimiter: dialect.closer };
  return [...parse(source.text, syntax, dialect.findFunction)]
    .flatMap(([name, body]) => [...namesIn(body, { dot: name === MAIN, dollar: name === MAIN })])
    .flatMap((name) =>
      checkName(name, isRaw).map((problem) => {
        const { line } = positionIn(source.text, name.at);
        return {
          ...problem,
          ...(isRaw ? { index: indexOfLine(template, line) } : placeOfLine(template, source, line)),
        };
      }),
    );
}
