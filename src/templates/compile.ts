import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../api/json.js';
import type { CompiledDefinition, TemplateOptions } from './environment.js';
import { compileHandlebars, GO_OPENER } from './handlebars/document.js';
import { isTemplate } from './handlebars/scan.js';
import { describeError } from './redact.js';
import { render, type Template } from './render.js';
import { CLUSTER_LABELS } from './root-context.js';
import { TemplateError } from './template-error.js';

/** Keys included. It does not recurse, so no nesting can overflow the stack. */
function stringsIn(definition: JsonObject): string[] {
  const strings: string[] = [];
  const pending: (Json | undefined)[] = [definition];
  while (pending.length > 0) {
    const value = pending.pop();
    if (typeof value === 'string') strings.push(value);
    else if (isJsonArray(value)) for (const item of value) pending.push(item);
    else if (isJsonObject(value)) for (const entry of Object.entries(value)) pending.push(...entry);
  }
  return strings;
}

function parse(definition: JsonObject, options: TemplateOptions): Template | undefined {
  const strings = stringsIn(definition);
  const mentions = (word: string): boolean => strings.some((text) => text.includes(word));
  if (strings.some(isTemplate)) return compileHandlebars(definition, options, mentions(CLUSTER_LABELS));
  if (!mentions(GO_OPENER)) return undefined;
  throw new TemplateError('{{hub ... hub}} templates are not supported yet; write them as <<hub ... hub>>');
}

/** Gives `undefined` for a definition without a hub template, which is copied untouched. Never throws. */
export function compileDefinition(
  definition: JsonObject,
  options: TemplateOptions,
): CompiledDefinition | undefined {
  try {
    const template = parse(definition, options);
    return (
      template && {
        usesEncryption: template.usesEncryption,
        render: (environment) => render(template, environment),
      }
    );
  } catch (error) {
    const message =
      error instanceof TemplateError
        ? describeError(error)
        : `failed to parse the template: ${String(error)}`;
    return {
      usesEncryption: false,
      syntaxError: message,
      render: () => Promise.resolve({ kind: 'failed', message }),
    };
  }
}
