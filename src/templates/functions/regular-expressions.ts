import type { RE2JS } from 're2js';
import { compilePattern } from '../go/regexp/compile.js';
import { matchedText, matchesOf } from '../go/regexp/matches.js';
import { parseReplacement, type Piece } from '../go/regexp/replacement.js';
import type { Bytes } from '../go/values/bytes.js';
import { TextBuilder } from '../go/values/text-builder.js';
import { List } from '../go/values/value.js';
import type { Budget } from '../limits.js';
import { TemplateError } from '../template-error.js';
import { fixed, INT, STRING, withMustAliases, type FunctionFamily } from './signature.js';

function programOf(pattern: Bytes, budget: Budget): RE2JS {
  const compiled = compilePattern(pattern, budget);
  if (typeof compiled === 'string') throw new TemplateError(compiled);
  return compiled;
}

function find(program: RE2JS, text: Bytes, budget: Budget): Bytes | undefined {
  const { value: match } = matchesOf(program, text, budget).next();
  return match && matchedText(text, match);
}

function stringList(items: Bytes[], budget: Budget): List {
  budget.items(items.length);
  return new List(items, 'string');
}

/** A negative `limit` is none. */
function findAll(program: RE2JS, text: Bytes, limit: number, budget: Budget): List {
  const found: Bytes[] = [];
  for (const match of limit === 0 ? [] : matchesOf(program, text, budget)) {
    if (found.push(matchedText(text, match)) === limit) break;
  }
  return found.length === 0 ? List.nil('string') : stringList(found, budget);
}

/** An empty match at either end of the text makes no empty part. */
function split(program: RE2JS, text: Bytes, limit: number, budget: Budget): List {
  if (limit === 0) return List.nil('string');
  if (text === '' && program.pattern() !== '') return stringList([''], budget);
  const parts: Bytes[] = [];
  let [start, lastCut] = [0, 0];
  for (const match of matchesOf(program, text, budget)) {
    if (parts.length === limit - 1) break;
    lastCut = match.start();
    if (match.end() > 0) parts.push(text.slice(start, lastCut));
    start = match.end();
  }
  if (lastCut < text.length) parts.push(text.slice(start));
  return stringList(parts, budget);
}

function replaceAll(program: RE2JS, text: Bytes, pieces: readonly Piece[], budget: Budget): Bytes {
  const out = new TextBuilder(budget);
  let copied = 0;
  for (const match of matchesOf(program, text, budget)) {
    out.append(text.slice(copied, match.start()));
    for (const piece of pieces)
      out.append(typeof piece === 'string' ? piece : matchedText(text, match, piece));
    copied = match.end();
  }
  out.append(text.slice(copied));
  return out.text;
}

export const regularExpressions: FunctionFamily = {
  regexMatch: fixed([STRING, STRING], ([pattern, text], { budget }) => {
    const compiled = compilePattern(pattern, budget);
    return typeof compiled !== 'string' && find(compiled, text, budget) !== undefined;
  }),
  mustRegexMatch: fixed(
    [STRING, STRING],
    ([pattern, text], { budget }) => find(programOf(pattern, budget), text, budget) !== undefined,
  ),
  regexQuoteMeta: fixed([STRING], ([text], { budget }) => {
    budget.step(text.length / 2);
    return text.replace(/[\\.+*?()|[\]{}^$]/g, '\\$&');
  }),
  ...withMustAliases({
    regexFind: fixed(
      [STRING, STRING],
      ([pattern, text], { budget }) => find(programOf(pattern, budget), text, budget) ?? '',
    ),
    regexFindAll: fixed([STRING, STRING, INT], ([pattern, text, limit], { budget }) =>
      findAll(programOf(pattern, budget), text, Number(limit), budget),
    ),
    regexSplit: fixed([STRING, STRING, INT], ([pattern, text, limit], { budget }) =>
      split(programOf(pattern, budget), text, Number(limit), budget),
    ),
    regexReplaceAll: fixed([STRING, STRING, STRING], ([pattern, text, replacement], { budget }) => {
      const program = programOf(pattern, budget);
      budget.step(replacement.length * 2);
      return replaceAll(program, text, parseReplacement(replacement, program), budget);
    }),
    regexReplaceAllLiteral: fixed([STRING, STRING, STRING], ([pattern, text, replacement], { budget }) =>
      replaceAll(programOf(pattern, budget), text, [replacement], budget),
    ),
  }),
};
