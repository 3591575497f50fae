import { evaluate } from '@marcbachmann/cel-js';
import { stringAt } from '../../../api/json.js';
import type { Problem } from '../finding.js';
import { schemaError, type PendingRule } from './walk.js';

/** A rule that needs the stored object, or a function that only an API server has, is left to the hub. */
export function checkRule({ validation, self, path }: PendingRule): Problem[] {
  const rule = stringAt(validation, 'rule') ?? 'true';
  try {
    if (evaluate(rule, { self }) !== false) return [];
  } catch {
    return [];
  }
  return [schemaError(path, `is invalid: ${stringAt(validation, 'message') ?? rule}`)];
}
