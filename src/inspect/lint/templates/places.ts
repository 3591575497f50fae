import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../../../api/json.js';
import { fieldAtLine } from '../../../templates/go-dialect/field-path.js';
import { lastStartingBy, type Source } from '../../../templates/go-dialect/source.js';
import { sourceOf } from '../../../templates/go-dialect/stages.js';
import { positionIn } from '../../../templates/go/text-template/tree.js';
import type { FieldPath } from '../../source/manifests/manifest.js';
import { error, fieldAt, type Place, type Problem } from '../finding.js';

/** The longest path into `value` with which the text starts, as either dialect spells paths. */
function pathNamedBy(value: Json | undefined, text: string): FieldPath {
  const keys = isJsonArray(value) ? [...value.keys()] : isJsonObject(value) ? Object.keys(value) : [];
  const [longest] = keys
    .flatMap((key) => [`.${key}`, `[${JSON.stringify(key)}]`].map((spelling) => ({ key, spelling })))
    .filter(({ spelling }) => text.startsWith(spelling))
    .sort((left, right) => right.spelling.length - left.spelling.length);
  if (!longest) return [];
  return [longest.key, ...pathNamedBy(fieldAt(value, [longest.key]), text.slice(longest.spelling.length))];
}

/** The index at which a line of a string starts. Lines count from 1. */
export function indexOfLine(text: Json | undefined, line: number): number {
  if (typeof text !== 'string' || line <= 1) return 0;
  return text.split('\n', line - 1).join('\n').length + 1;
}

/** From a line of the YAML that the Go dialect makes of a definition, to what its author wrote. */
export function placeOfLine(definition: JsonObject, source: Source, line: number): Place {
  const path = pathNamedBy(definition, `.${fieldAtLine(source, line)}`);
  const start = indexOfLine(source.text, line);
  const scalar = lastStartingBy(source.scalars, start);
  if (scalar?.style !== 'literal' || start >= scalar.end) return { path, index: 0 };
  return {
    path,
    index: indexOfLine(fieldAt(definition, path), line - positionIn(source.text, scalar.start).line),
  };
}

const GO_PLACE = /^failed to .*?: template: tmpl:(\d+)(?::\d+)?: (?:executing "tmpl" )?/s;
const HANDLEBARS_PLACE = /^.*?: line (\d+), column (\d+): /s;

/** Parts the compiler's message into where and why. For a string, the path is empty. */
export function problemOf(message: string, template: JsonObject | string): Problem {
  const go = GO_PLACE.exec(message);
  const handlebars = go ? null : HANDLEBARS_PLACE.exec(message);
  const cause = message.slice((go ?? handlebars)?.[0].length).replace(/ started at tmpl:\d+$/, '');
  const problem = error(
    /^function ".*" not defined$/.test(cause) ? 'unknown-function' : 'template-syntax',
    [],
    cause,
  );
  if (go) {
    const line = Number(/ started at tmpl:(\d+)$/.exec(message)?.[1] ?? go[1]);
    if (typeof template === 'string') return { ...problem, index: indexOfLine(template, line) };
    return { ...problem, ...placeOfLine(template, sourceOf(template), line) };
  }
  const path = pathNamedBy(template, `.${message}`);
  if (!handlebars) return { ...problem, path };
  const index = indexOfLine(fieldAt(template, path), Number(handlebars[1])) + Number(handlebars[2]) - 1;
  return { ...problem, path, index };
}
