import type { JsonObject } from '../../api/json.js';
import type { TemplateOptions } from '../environment.js';
import { findFunction } from '../functions/library.js';
import type { Budget } from '../limits.js';
import type { ParsedDefinition } from '../render.js';
import { readClusterLabels, rootContext } from '../root-context.js';
import { ContextValue, HUB_CONTEXT } from './context.js';
import { HUB_NOTATION } from './source.js';
import { inStage, parseDocument } from './stages.js';

/** A `{{hub` definition. */
export function compileGoTemplate(
  definition: JsonObject,
  options: TemplateOptions,
  needsClusterLabels: boolean,
  budget: Budget,
): ParsedDefinition {
  const document = parseDocument(
    definition,
    {
      ...HUB_NOTATION,
      findFunction: (name) => findFunction(name, options),
    },
    budget,
  );
  return {
    typing: 'go',
    usesEncryption: [...document.calledFunctions].some((name) => findFunction(name, options)?.encrypts),
    run(context, output) {
      const labels = needsClusterLabels
        ? inStage('the context transformer failed at options.ContextTransformers[0]', undefined, () =>
            readClusterLabels(context),
          )
        : {};
      const read = document.run(
        new ContextValue(HUB_CONTEXT, rootContext(context, labels), context),
        context,
      );
      for (const text of read.strings) output.strings.push(text);
      return read.definition;
    },
  };
}
