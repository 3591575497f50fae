import { stringify, type ScalarTag } from 'yaml';
import { stringifyString } from 'yaml/util';
import type { JsonObject } from '../../api/json.js';
import { printable } from '../../api/printable.js';
import { resolvePlain } from '../source/manifests/scalars.js';

const WORD = /^[A-Za-z][\w./-]*$/;
const NOT_IN_YAML = /[\ufeff\ufffe\uffff]/g;

export function escapeOf(character: string): string {
  return `\\u${character.charCodeAt(0).toString(16).padStart(4, '0')}`;
}

/** For JSON: escapes what YAML forbids or takes for a line break, and what a terminal would act on. */
export function escaped(text: string): string {
  return printable(text).replace(NOT_IN_YAML, escapeOf);
}

/** Lines that read back the same from a `|` block in every parser. */
function suitsBlock(text: string): boolean {
  const line = text.replaceAll('\n', '');
  return line !== text && escaped(line) === line && !/^\s| \n| $|\n\n$|\p{Cs}/u.test(text);
}

/** The library leaves strings such as `0o17` bare, which kubectl reads as numbers, and some control characters raw. */
const STRING: ScalarTag = {
  tag: 'tag:yaml.org,2002:str',
  default: true,
  identify: (value) => typeof value === 'string',
  resolve: (text) => text,
  stringify(node, context) {
    const text = String(node.value);
    if (WORD.test(text) && resolvePlain(text) === text) return text;
    if (suitsBlock(text) && !context.implicitKey) return stringifyString(node, context);
    const isSimple = text.includes('"') && !/['\p{Cs}]/u.test(text) && escaped(text) === text;
    return isSimple ? `'${text}'` : escaped(JSON.stringify(text));
  },
};

/** One document, from which kubectl reads exactly these values. It has nothing that a terminal would act on. */
export function exactYamlOf(object: JsonObject): string {
  return stringify(object, {
    customTags: (tags) => [STRING, ...tags],
    blockQuote: 'literal',
    lineWidth: 0,
    aliasDuplicateObjects: false,
  });
}
