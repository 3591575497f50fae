import type { JsonObject } from '../../../api/json.js';
import { findFunction } from '../../../templates/functions/library.js';
import { HUB_NOTATION } from '../../../templates/go-dialect/source.js';
import { prepare, sourceOf } from '../../../templates/go-dialect/stages.js';
import { parse } from '../../../templates/go/text-template/parse.js';
import {
  positionIn,
  type Body,
  type Command,
  type Operand,
  type Pipeline,
} from '../../../templates/go/text-template/tree.js';
import { toText } from '../../../templates/go/values/bytes.js';
import { merged, OPTIONS, type Action, type Uses } from './calls.js';
import { placeOfLine } from './places.js';

function literalOf(operand: Operand): string | undefined {
  return operand.kind === 'literal' && typeof operand.value === 'string' ? toText(operand.value) : undefined;
}

function usesOfCommand({ head, args }: Command, previous: Command | undefined): Uses {
  const given = [...args, ...(previous ? [previous.head] : [])].map(literalOf);
  const own = head.kind === 'function' ? { calls: [{ name: head.name, args: given }] } : usesOf(head);
  return merged([own, ...args.map(usesOf)]);
}

function usesOf(operand: Operand): Uses {
  switch (operand.kind) {
    case 'pipeline':
      return merged(
        operand.commands.map((command, index) => usesOfCommand(command, operand.commands[index - 1])),
      );
    case 'access':
      return merged([usesOf(operand.subject), { fields: operand.fields }]);
    case 'function':
      return merged([{ calls: [{ name: operand.name, args: [] }] }]);
    default:
      return merged([]);
  }
}

function* pipelinesIn(body: Body): Generator<readonly [Pipeline, prints: boolean]> {
  for (const statement of body) {
    if (statement.kind === 'pipeline') yield [statement, statement.variables.length === 0];
    else if (statement.kind === 'template' && statement.pipeline) yield [statement.pipeline, false];
    else if ('otherwise' in statement) {
      for (const arm of statement.kind === 'range' ? [statement] : statement.arms) {
        yield [arm.pipeline, false];
        yield* pipelinesIn(arm.body);
      }
      yield* pipelinesIn(statement.otherwise);
    }
  }
}

/** Of a `{{hub` definition that compiles. */
export function goActions(definition: JsonObject): Action[] {
  const source = prepare(sourceOf(definition), HUB_NOTATION);
  const syntax = { name: 'tmpl', leftDelimiter: HUB_NOTATION.opener, rightDelimiter: HUB_NOTATION.closer };
  const bodies = parse(source.text, syntax, (name) => findFunction(name, OPTIONS));
  return [...bodies.values()]
    .flatMap((body) => [...pipelinesIn(body)])
    .map(([pipeline, prints]) => ({
      ...usesOf(pipeline),
      prints,
      place: () => placeOfLine(definition, source, positionIn(source.text, pipeline.at).line),
    }));
}
