import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../api/json.js';
import { redactText, typedSecretsOf } from '../encryption/redaction/redact.js';
import type { Resumable } from '../runtime/resumable.js';
import { describeError } from './describe-error.js';
import type { CompiledDefinition, TemplateOptions } from './environment.js';
import { compileGoTemplate } from './go-dialect/document.js';
import { OPENER as GO_OPENER } from './go-dialect/source.js';
import { compileHandlebars } from './handlebars/document.js';
import { isTemplate } from './handlebars/scan.js';
import { Budget, LIMITS } from './limits.js';
import { PolicyBudget } from './policy-budget.js';
import { rendererOf } from './render.js';
import { CLUSTER_LABELS } from './root-context.js';
import { TemplateError } from './template-error.js';

/** The Go propagator's test for encryption. It misses a call in parentheses, a variable or a pipe. */
const LEGACY_ENCRYPTION = /\{\{hub-? *(?:fromSecret|copySecretData) |\| *protect *-?hub\}\}/;

/** Keys included. It does not recurse, so no nesting can overflow the stack. */
export function stringsIn(definition: JsonObject): string[] {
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

/** Whether `compileDefinition` would compile it. It parses nothing. */
export function hasHubTemplate(definition: JsonObject): boolean {
  return stringsIn(definition).some((text) => isTemplate(text) || text.includes(GO_OPENER));
}

/**
 * Gives `undefined` for a definition without a hub template, which is copied untouched. Never throws.
 * A `{{hub` definition inherits from the `earlier` ones of its policy, as it does in the Go propagator.
 */
export function compileDefinition(
  definition: JsonObject,
  options: TemplateOptions,
  earlier: readonly CompiledDefinition[] = [],
  policyBudget: PolicyBudget = new PolicyBudget(),
): CompiledDefinition | undefined {
  const strings = stringsIn(definition);
  const mentions = (word: string): boolean => strings.some((text) => text.includes(word));
  const isHandlebars = strings.some(isTemplate);
  if (!isHandlebars && !mentions(GO_OPENER)) return undefined;
  if (policyBudget.errorMessage !== undefined) return failing(policyBudget.errorMessage);

  const readsClusterLabels =
    mentions(CLUSTER_LABELS) || (!isHandlebars && earlier.some((other) => other.readsClusterLabels));
  const legacy =
    !isHandlebars && options.legacySecretDetection
      ? strings.some((text) => LEGACY_ENCRYPTION.test(text))
      : undefined;
  // An error quotes the template's source, which may be part of a typed Secret.
  const redacted = (message: string): string => redactText(message, typedSecretsOf(definition));
  const budget = new Budget(isHandlebars ? LIMITS.steps : LIMITS.documentSteps);
  try {
    const template = (isHandlebars ? compileHandlebars : compileGoTemplate)(
      definition,
      options,
      readsClusterLabels,
      budget,
    );
    const render = rendererOf(template);
    const inClear = legacy === false && !earlier.some((other) => other.usesEncryption);
    return {
      usesEncryption: legacy ?? template.usesEncryption,
      readsClusterLabels,
      async render(environment) {
        const result = await render(inClear ? { ...environment, encrypt: undefined } : environment);
        return result.kind === 'rendered' ? result : { ...result, message: redacted(result.message) };
      },
    };
  } catch (error) {
    const message = redacted(
      error instanceof TemplateError
        ? describeError(error)
        : `failed to parse the template: ${String(error)}`,
    );
    return { ...failing(message), usesEncryption: legacy ?? false, readsClusterLabels };
  } finally {
    policyBudget.charge({ steps: budget.steps, memoryBytes: budget.allocatedBytes });
  }
}

function failing(message: string): CompiledDefinition {
  return {
    usesEncryption: false,
    readsClusterLabels: false,
    syntaxError: message,
    render: () => Promise.resolve({ kind: 'failed', message }),
  };
}

/** One entry for each of a policy's definitions. Past the budget, all that have a template fail. */
export function* compileDefinitions(
  definitions: readonly JsonObject[],
  options: TemplateOptions,
  budget: PolicyBudget = new PolicyBudget(),
): Resumable<(CompiledDefinition | undefined)[]> {
  const all: (CompiledDefinition | undefined)[] = [];
  let encrypting: CompiledDefinition | undefined;
  let readingLabels: CompiledDefinition | undefined;
  for (const definition of definitions) {
    const earlier = [encrypting, readingLabels].filter((one) => one !== undefined);
    const compiled = compileDefinition(definition, options, earlier, budget);
    if (compiled?.usesEncryption) encrypting = compiled;
    if (compiled?.readsClusterLabels) readingLabels = compiled;
    all.push(compiled);
    yield;
  }
  if (budget.errorMessage === undefined) return all;
  const failure = failing(`failed to parse the templates: ${budget.errorMessage}`);
  return all.map((compiled) => compiled && failure);
}
