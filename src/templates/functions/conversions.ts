import { spellsTrue } from '../../api/boolean.js';
import { decodeJson, encodeJson, type JsonStyle } from '../go/format/json.js';
import { stringOf } from '../go/format/print.js';
import { atoi, toFloat, toInteger } from '../go/values/convert.js';
import { int64, type Value } from '../go/values/value.js';
import { readYaml } from '../go/yaml/read.js';
import { writeYaml } from '../go/yaml/write.js';
import { LimitError, TemplateError } from '../template-error.js';
import { ANY, fixed, STRING, type FunctionFamily, type TemplateFunction } from './signature.js';

/** Making an error is slow, and a loop could otherwise make them by the hundred thousand. */
const STEPS_PER_FAILURE = 300;

/** The variant of a `must...` function that gives `fallback` instead of failing. */
function forgiving(strict: TemplateFunction, fallback: Value): TemplateFunction {
  return {
    ...strict,
    call(args, context) {
      const wellTyped = strict.parameters.every((parameter, index) => parameter.accepts(args[index] ?? null));
      try {
        return strict.call(args, context);
      } catch (error) {
        if (!wellTyped || !(error instanceof TemplateError) || error instanceof LimitError) throw error;
        context.budget.step(STEPS_PER_FAILURE);
        return fallback;
      }
    },
  };
}

function jsonWriter(style: JsonStyle): TemplateFunction {
  return fixed([ANY], ([value], { budget }) => encodeJson(value, style, budget));
}

const toInt = fixed([ANY], ([value]) => toInteger(value));
const mustToJson = jsonWriter({ escapeHtml: true });
const mustToPrettyJson = jsonWriter({ escapeHtml: true, pretty: true });
const toRawJson = jsonWriter({});
const toJson = forgiving(mustToJson, '');
const mustFromJson = fixed([STRING], ([text], { budget }) => decodeJson(text, budget));
const fromJson = forgiving(mustFromJson, null);
const toYaml = fixed([ANY], ([value], { budget }) => writeYaml(value, budget).replace(/\n$/, ''));
const fromYaml = fixed([STRING], ([text], { budget }) => readYaml(text, budget));

export const conversions: FunctionFamily = {
  toInt,
  int: toInt,
  int64: fixed([ANY], ([value]) => int64(toInteger(value))),
  float64: fixed([ANY], ([value]) => toFloat(value)),
  atoi: fixed([STRING], ([text]) => atoi(text)),
  toBool: fixed([STRING], ([text]) => spellsTrue(text)),
  toString: fixed([ANY], ([value], context) => stringOf(value, context)),
  toLiteral: {
    ...fixed([STRING], ([text]) => {
      if (!text.includes('\n')) return text;
      throw new TemplateError('new lines are not allowed in the string passed to the toLiteral function');
    }),
    handlebars: fromYaml,
  },
  toJson,
  toJSON: toJson,
  mustToJson,
  mustToJSON: mustToJson,
  toPrettyJson: forgiving(mustToPrettyJson, ''),
  mustToPrettyJson,
  toRawJson,
  toRawJSON: toRawJson,
  mustToRawJson: toRawJson,
  mustToRawJSON: toRawJson,
  fromJson,
  fromJSON: fromJson,
  mustFromJson,
  mustFromJSON: mustFromJson,
  toYaml,
  toYAML: toYaml,
  fromYaml,
  fromYAML: fromYaml,
};
