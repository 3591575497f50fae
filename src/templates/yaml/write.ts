import { stringify } from 'yaml';
import { checkDepth, type Budget } from '../limits.js';
import { toBytes, toText, type Bytes } from '../values/bytes.js';
import { Dict } from '../values/dict.js';
import { List, SizedInteger, Struct, type Value } from '../values/value.js';

const STEPS_PER_DOCUMENT = 1000;
const STEPS_PER_NODE = 40;

/** Pays for the text too, indentation included, before the library writes any. */
function toPlain(value: Value, budget: Budget, depth: number): unknown {
  checkDepth(depth);
  budget.step(STEPS_PER_NODE + depth);
  if (value instanceof SizedInteger) return value.value;
  if (value instanceof Struct) return toText(value.toJsonText());
  if (value instanceof List) return value.items.map((item) => toPlain(item, budget, depth + 1));
  if (value instanceof Dict) {
    const plain = (member: Value): unknown => toPlain(member, budget, depth + 1);
    return new Map(value.entries(budget).map(([key, member]) => [plain(key), plain(member)]));
  }
  if (typeof value !== 'string') return value;
  budget.step(value.length / 2);
  budget.step(value.split('\n').length * depth);
  return toText(value);
}

/** Block style with sorted keys, never wrapped, and quoted so that YAML 1.1 and 1.2 read it alike. */
export function writeYaml(value: Value, budget: Budget): Bytes {
  budget.step(STEPS_PER_DOCUMENT);
  const text = stringify(toPlain(value, budget, 0), {
    aliasDuplicateObjects: false,
    compat: 'yaml-1.1',
    doubleQuotedMinMultiLineLength: Infinity,
    lineWidth: 0,
  });
  budget.text(text.length);
  return toBytes(text);
}
