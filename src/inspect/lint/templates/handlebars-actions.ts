import { isJsonArray, isJsonObject, type Json } from '../../../api/json.js';
import { toText } from '../../../templates/go/values/bytes.js';
import { parseTemplate } from '../../../templates/handlebars/parse.js';
import { isTemplate, scan } from '../../../templates/handlebars/scan.js';
import type { Expression, Statement } from '../../../templates/handlebars/tree.js';
import { Budget } from '../../../templates/limits.js';
import type { FieldPath } from '../../source/manifests/manifest.js';
import { merged, OPTIONS, type Action, type Uses } from './calls.js';

function usesOf(expression: Expression): Uses {
  if (expression.kind === 'selection')
    return merged([usesOf(expression.subject), { fields: expression.fields }]);
  if (expression.kind !== 'call') return merged([]);
  const args = expression.args.map((arg) =>
    arg.kind === 'literal' && typeof arg.value === 'string' ? toText(arg.value) : undefined,
  );
  return merged([{ calls: [{ name: expression.name, args }] }, ...expression.args.map(usesOf)]);
}

function actionsIn(statements: readonly Statement[], path: FieldPath): Action[] {
  return statements.flatMap((statement) => {
    if (statement.kind === 'text') return [];
    const prints = statement.kind === 'print';
    const inner = prints ? [] : [...statement.body.statements, ...statement.otherwise.statements];
    const action: Action = {
      ...usesOf(statement.value),
      prints,
      place: () => ({ path, index: statement.offset }),
    };
    return [action, ...actionsIn(inner, path)];
  });
}

/** Of a `<<hub` definition that compiles. */
export function handlebarsActions(value: Json | undefined, path: FieldPath = []): Action[] {
  if (isJsonArray(value)) return value.flatMap((item, index) => handlebarsActions(item, [...path, index]));
  if (isJsonObject(value))
    return Object.entries(value).flatMap(([key, member]) =>
      [key, member].flatMap((part) => handlebarsActions(part, [...path, key])),
    );
  if (typeof value !== 'string' || !isTemplate(value)) return [];
  return actionsIn(parseTemplate(value, scan(value, new Budget()), OPTIONS).statements, path);
}
