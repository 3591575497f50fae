import { stringOf } from '../go/format/print.js';
import { quote } from '../go/format/quote.js';
import { characters, type Bytes } from '../go/values/bytes.js';
import { search } from '../go/values/search.js';
import { joinText, repeatText } from '../go/values/text-builder.js';
import type { Budget } from '../limits.js';
import { TemplateError } from '../template-error.js';
import {
  ANY,
  fixed,
  INT,
  STRING,
  variadic,
  type FunctionFamily,
  type TemplateFunction,
} from './signature.js';
import { changeCase, splitText, titleCase, trimSpace } from './text.js';

/** `{{hub` templates count their indentation from this column of the document. */
const GO_INDENT_OFFSET = 8n;

function repeat(text: Bytes, count: bigint, budget: Budget): Bytes {
  if (count < 0n) throw new TemplateError('strings: negative Repeat count');
  return repeatText(text, Number(count), budget);
}

function replace(text: Bytes, from: Bytes, to: Bytes, budget: Budget): Bytes {
  const parts = splitText(text, from, budget);
  return joinText(from === '' ? ['', ...parts, ''] : parts, to, budget);
}

function indentLines(columns: bigint, text: Bytes, budget: Budget): Bytes {
  const padding = repeat(' ', columns, budget);
  return joinText([padding, replace(text, '\n', `\n${padding}`, budget)], '', budget);
}

/** The Go dialect's `indent`, which leaves the first line where the action stands. */
export function indentFrom(offset: bigint): TemplateFunction {
  return fixed([INT, STRING], ([columns, text], { budget }) =>
    trimSpace(indentLines(columns + offset, text, budget), budget),
  );
}

/** A negative start means the beginning, and a negative or excessive end means the end. */
function substring(start: number, end: number, text: Bytes): Bytes {
  const from = Math.max(start, 0);
  const to = start >= 0 && (end < 0 || end > text.length) ? text.length : end;
  if (from > to || to > text.length) {
    throw new TemplateError(`runtime error: slice bounds out of range [${from}:${to}]`);
  }
  return text.slice(from, to);
}

/** Prints the arguments that are not nil, with spaces between them. */
function words(decorate: (word: Bytes, budget: Budget) => Bytes): TemplateFunction {
  return variadic([], ANY, (_, values, context) => {
    const present = values.filter((value) => value !== null);
    const decorated = present.map((value) => decorate(stringOf(value, context), context.budget));
    return joinText(decorated, ' ', context.budget);
  });
}

const trimAll = fixed([STRING, STRING], ([cutset, text], { budget }) => {
  budget.step(cutset.length + text.length);
  const cut = new Set(characters(cutset));
  const all = characters(text);
  const isKept = (character: Bytes): boolean => !cut.has(character);
  return all.slice(all.findIndex(isKept), all.findLastIndex(isKept) + 1).join('');
});

export const strings: FunctionFamily = {
  upper: fixed([STRING], ([text], { budget }) => changeCase(text, 'upper', budget)),
  lower: fixed([STRING], ([text], { budget }) => changeCase(text, 'lower', budget)),
  title: fixed([STRING], ([text], { budget }) => titleCase(text, budget)),
  trim: fixed([STRING], ([text], { budget }) => trimSpace(text, budget)),
  trimAll,
  trimall: trimAll,
  trimPrefix: fixed([STRING, STRING], ([prefix, text]) =>
    text.startsWith(prefix) ? text.slice(prefix.length) : text,
  ),
  trimSuffix: fixed([STRING, STRING], ([suffix, text]) =>
    text.endsWith(suffix) ? text.slice(0, text.length - suffix.length) : text,
  ),
  hello: fixed([], () => 'Hello!'),
  contains: fixed([STRING, STRING], ([part, text], { budget }) => search(text, part, budget) >= 0),
  hasPrefix: fixed([STRING, STRING], ([prefix, text]) => text.startsWith(prefix)),
  hasSuffix: fixed([STRING, STRING], ([suffix, text]) => text.endsWith(suffix)),
  replace: fixed([STRING, STRING, STRING], ([from, to, text], { budget }) =>
    from === '' && text === '' ? to : replace(text, from, to, budget),
  ),
  repeat: fixed([INT, STRING], ([count, text], { budget }) => repeat(text, count, budget)),
  substr: fixed([INT, INT, STRING], ([start, end, text]) => substring(Number(start), Number(end), text)),
  trunc: fixed([INT, STRING], ([count, text]) =>
    count < 0n ? text.slice(Number(count)) : text.slice(0, Number(count)),
  ),
  plural: fixed([STRING, STRING, INT], ([one, many, count]) => (count === 1n ? one : many)),
  cat: words((word) => word),
  squote: words((word) => `'${word}'`),
  quote: words((word, budget) => {
    budget.step(5 + word.length);
    return quote(word);
  }),
  indent: {
    ...indentFrom(GO_INDENT_OFFSET),
    handlebars: fixed([INT, STRING], ([columns, text], { budget }) => indentLines(columns, text, budget)),
  },
  nindent: fixed([INT, STRING], ([columns, text], { budget }) => `\n${indentLines(columns, text, budget)}`),
  autoindent: {
    ...fixed([STRING], () => {
      throw new TemplateError('an unexpected error occurred where autoindent could not be processed');
    }),
    handlebars: fixed([STRING], () => {
      throw new TemplateError(
        'a <<hub value keeps its line breaks without it; use nindent inside a longer text',
      );
    }),
  },
};
