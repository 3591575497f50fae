import { NIL_LENGTH, NON_FUNCTION } from '../../functions/built-ins.js';
import { TemplateError } from '../../template-error.js';
import { typeOf } from '../values/value.js';
import { spell, type Operand } from './tree.js';
import type { Result } from './variables.js';

/**
 * Completes the two errors of built-ins whose text in Go depends on what no function is told: how the
 * first argument was `written`, and whether the `last` one was missing or a nil that a collection holds.
 */
export function reword(error: unknown, name: string, written: Operand | undefined, last: Result): unknown {
  if (!(error instanceof TemplateError)) return error;
  if (name === 'len' && error.reason === NIL_LENGTH && last === undefined) {
    return new TemplateError('reflect: call of reflect.Value.Type on zero Value');
  }
  if (name !== 'call' || !error.reason.startsWith(NON_FUNCTION)) return error;
  const piped = typeof last === 'string' ? last : `<${typeOf(last ?? null)} Value>`;
  const callee = written === undefined ? piped : spell(written);
  return new TemplateError(`${NON_FUNCTION} ${callee}${error.reason.slice(NON_FUNCTION.length)}`);
}
