// Tells which parts of a value under a Secret's `data` or `stringData` are secret.
import { CIPHERTEXT } from '../../api/ciphertext.js';
import { REDACTED } from './hide.js';
import type { Span } from './search.js';

export const DATA_FIELDS: readonly string[] = ['data', 'stringData'];

/** An action ends before the next one opens, so that a stray opener costs one short scan. */
const ACTION = /\{\{(?:(?!\{\{)[^])*?\}\}|<<hub(?:(?!<<hub)[^])*?hub>>/;
const TOKEN = new RegExp(`${ACTION.source}|${CIPHERTEXT.source}|${REDACTED.replace(/[[\]]/g, '\\$&')}`, 'g');
/** In JSON or a double-quoted scalar, the quotes of a literal are themselves escaped. */
const LITERAL = /\\"[^"]*\\"|"(?:[^"\\]|\\.)*"|`[^`]*`/g;
const LOOKUP = /\b(?:from(?:Secret|ConfigMap|ClusterClaim)|copy(?:Secret|ConfigMap)Data|lookup|index)\b/;
const CONDITION = /^(?:\{\{(?:hub)?|<<hub)[-~\s]*(?:[#/](?:if|unless|each)|\/with|if|else|end|range)\b/;
const REFERENCE = /[\s({](?:\$|\.[A-Za-z\s}]|rand[A-Z]|ManagedCluster)/;

/** The secret parts of a text, and what they stand for once the text is parsed. */
export interface Found {
  readonly spans: Span[];
  readonly values: string[];
}

/** The template actions, ciphertexts and placeholders of a text, in order. */
export function tokensIn(text: string): (Span & { readonly isAction: boolean })[] {
  return Array.from(text.matchAll(TOKEN), ({ index, 0: token }) => ({
    start: index,
    end: index + token.length,
    isAction: /^[{<]/.test(token),
  }));
}

/** The string literals of an action, but for separators and those that say which object to look up. */
export function freeLiteralsOf(action: string): string[] {
  const literals: string[] = [];
  const isLookup = [false];
  const parts = new RegExp(`${LITERAL.source}|[()|]|\\w+`, 'g');
  for (const [part] of action.matchAll(parts)) {
    if (part === '(') isLookup.push(isLookup.at(-1) ?? false);
    else if (part === ')') isLookup.pop();
    else if (part === '|' || part === 'default') isLookup.splice(-1, 1, false);
    else if (/^\w/.test(part)) isLookup.splice(-1, 1, isLookup.at(-1) === true || LOOKUP.test(part));
    else if (!isLookup.at(-1)) literals.push(part.replace(/^\\?["`]|\\?["`]$/g, ''));
  }
  return literals.filter((literal) => /[\p{L}\p{N}]/u.test(literal.replace(/%[sdvq]/g, '')));
}

/** Whether the action only says where a value comes from. Any other may be, or may hold, a password. */
export function isReference(action: string): boolean {
  if (CONDITION.test(action)) return true;
  return (LOOKUP.test(action) || REFERENCE.test(action)) && freeLiteralsOf(action).length === 0;
}

/** A template's syntax error quotes one word of what it took for an action. */
function quotableParts(text: string): string[] {
  const opener = text.search(/\{\{|<<hub/);
  if (opener < 0) return [];
  const literals = freeLiteralsOf(text.slice(opener));
  return literals.length > 0 ? literals : (text.slice(opener).match(/\b(?!hub\b)\w+/g) ?? []);
}

/** All of the value is secret but its ciphertext, its placeholders and the actions that are references. */
export function secretPartsOf(value: string, offset = 0): Found {
  const found: Found = { spans: [], values: [] };
  const kept = tokensIn(value).filter(
    ({ start, end, isAction }) => !isAction || isReference(value.slice(start, end)),
  );
  let from = 0;
  for (const { start, end } of [...kept, { start: value.length, end: value.length }]) {
    const part = value.slice(from, start);
    if (part.trim() !== '') {
      const first = offset + from + part.length - part.trimStart().length;
      found.spans.push({ start: first, end: first + part.trim().length });
      for (const text of [part, ...quotableParts(part)]) found.values.push(text);
    }
    from = end;
  }
  return found;
}

/** An object whose kind a template or a merge key supplies is taken for a Secret if it has `stringData`. */
export function isSecret(kind: string | undefined, hasStringData: boolean): boolean {
  return kind === 'Secret' || (hasStringData && !/^[A-Za-z]\w*$/.test(kind ?? ''));
}
