import type { JsonObject } from '../api/json.js';
import { canonicalJson } from '../api/json.js';
import type { CompiledDefinition, TemplateOptions } from './environment.js';

/** Gives `undefined` for a definition without a hub template, which is copied untouched. Never throws. */
export function compileDefinition(
  definition: JsonObject,
  _options: TemplateOptions,
): CompiledDefinition | undefined {
  if (!/\{\{hub|<<hub/.test(canonicalJson(definition))) return undefined;
  const message = 'hub templates are not supported yet';
  return {
    usesEncryption: false,
    syntaxError: message,
    render: () => Promise.resolve({ kind: 'failed', message }),
  };
}
