import type { Budget } from '../../limits.js';
import { TemplateError } from '../../template-error.js';
import { isValidUtf8, type Bytes } from '../values/bytes.js';
import type { Value } from '../values/value.js';
import { construct } from './construct.js';
import { parse, type TokenListener } from './parse.js';
import { tokenize } from './tokenize.js';

const STEPS_PER_DOCUMENT = 50;
const BYTES_PER_STEP = 6;
const CONTROL_CHARACTER = /[^\t\n\r -~\x80-\xff]|\xc2[\x80-\x84\x86-\x9f]|\xef\xbf[\xbe\xbf]/;

/**
 * Reads the first document as go-yaml 3.0.1 does. An error may quote a key, but no other text.
 *
 * `onToken` gets the offset of each scalar, indicator, anchor, alias, tag and marker of that document,
 * and of the token that ends it, if there is one.
 */
export function readYaml(bytes: Bytes, budget: Budget, onToken?: TokenListener): Value {
  budget.step(STEPS_PER_DOCUMENT + bytes.length / BYTES_PER_STEP);
  if (!isValidUtf8(bytes)) throw new TemplateError('yaml: invalid UTF-8');
  if (CONTROL_CHARACTER.test(bytes)) throw new TemplateError('yaml: control characters are not allowed');
  return construct(parse(tokenize(bytes, budget), onToken), budget);
}
