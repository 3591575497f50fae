import type { Json } from '../../api/json.js';
import { GoTime } from '../go/time/go-time.js';
import { toBytes, toText } from '../go/values/bytes.js';
import { Output } from '../go/values/export-json.js';
import { construct } from '../go/yaml/construct.js';
import { parse, type YamlNode } from '../go/yaml/parse.js';
import { resolvePlain } from '../go/yaml/resolve.js';
import { tokenize } from '../go/yaml/tokenize.js';
import { checkDepth, type Budget } from '../limits.js';
import { TemplateError } from '../template-error.js';

const TRUE = /^(?:y|Y|yes|Yes|YES|on|On|ON)$/;
const FALSE = /^(?:n|N|no|No|NO|off|Off|OFF)$/;
const CONTROL_CHARACTER = /[^\t\n\r -~\x85\xa0-\ufffd]/;

/** A key whose value is ignored, because the same map has the key again. */
interface RepeatedKey {
  readonly key: string;
  /** Counted from one. */
  readonly line: number;
}

function retypeScalar(node: YamlNode, isKey: boolean): void {
  if (!node.plain || node.tag !== undefined) return;
  if (TRUE.test(node.text) || FALSE.test(node.text)) node.text = String(TRUE.test(node.text));
  const value = resolvePlain(node.text);
  if (value instanceof GoTime) node.plain = false;
  else if (isKey && (typeof value === 'boolean' || typeof value === 'bigint' || typeof value === 'number')) {
    node.text = String(value);
    node.plain = false;
  }
}

function dropRepeatedKeys({ children }: YamlNode, repeated: RepeatedKey[]): void {
  const keys = children.filter((_child, index) => index % 2 === 0);
  const last = new Map(keys.map((key) => [`${key.kind} ${key.text}`, key]));
  const dropped = new Set(keys.filter((key) => last.get(`${key.kind} ${key.text}`) !== key));
  for (const { text, line } of dropped) repeated.push({ key: toText(text), line });
  for (const [index, child] of children.splice(0).entries()) {
    const key = keys[Math.floor(index / 2)];
    if (key && !dropped.has(key)) children.push(child);
  }
}

/**
 * Reads YAML as `kubectl` does, and the stock controller where a text has no template: `no` is false, a date stays
 * as it is written, every key is a string, and of a repeated key the last counts.
 */
export function readPlainYaml(text: string, budget: Budget): { value: Json; repeated: RepeatedKey[] } {
  if (CONTROL_CHARACTER.test(text)) throw new TemplateError('yaml: control characters are not allowed');
  const repeated: RepeatedKey[] = [];
  const visit = (node: YamlNode, isKey: boolean, depth: number): void => {
    checkDepth(depth);
    if (node.kind === 'scalar') retypeScalar(node, isKey);
    if (node.kind === 'alias') return;
    for (const [index, child] of node.children.entries())
      visit(child, node.kind === 'map' && index % 2 === 0, depth + 1);
    if (node.kind === 'map') dropRepeatedKeys(node, repeated);
  };
  const root = parse(tokenize(toBytes(text), budget));
  visit(root, false, 0);
  return { value: new Output(budget).value(construct(root, budget)), repeated };
}
