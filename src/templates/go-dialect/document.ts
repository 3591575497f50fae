import type { JsonObject } from '../../api/json.js';
import type { TemplateOptions } from '../environment.js';
import { findFunction } from '../functions/library.js';
import { Budget, LIMITS } from '../limits.js';
import type { Template } from '../render.js';
import { readClusterLabels, rootContext } from '../root-context.js';
import { locate, TemplateError } from '../template-error.js';
import { parseTemplate } from '../text-template/template.js';
import { importObject } from '../values/import-json.js';
import { writeYaml } from '../yaml/write.js';
import { expandAutoindent } from './autoindent.js';
import { HubContextValue } from './context.js';
import { Draft } from './draft.js';
import { fieldAtLine } from './field-path.js';
import { Skeletons } from './skeleton.js';
import { applyEdits, CLOSER, OPENER, type Scalar, type Source } from './source.js';
import { unquoteConverters } from './unquote.js';

const TEMPLATE_NAME = 'tmpl';

/** The headings are phrases that consumers match on. With `source`, the failing field is named too. */
function inStage<T>(heading: string, source: Source | undefined, work: () => T): T {
  try {
    return work();
  } catch (error) {
    const place = error instanceof TemplateError ? error.trail.join(': ') : '';
    const line = /^template: tmpl:(\d+)/.exec(place)?.[1];
    const field = source && line ? fieldAtLine(source, Number(line)) : '';
    throw locate(error, field ? `${heading} at ${field}` : heading);
  }
}

function sourceOf(definition: JsonObject): Source {
  const budget = new Budget(LIMITS.documentSteps);
  const scalars: Scalar[] = [];
  const text = writeYaml(importObject(definition, { budget }), budget, (start, end, style) =>
    scalars.push({ start, end, style }),
  );
  const unquoted = applyEdits({ text, scalars }, unquoteConverters(text));
  return applyEdits(unquoted, expandAutoindent(unquoted.text));
}

/**
 * A `{{hub` definition is one template over its own YAML text, whose result is read as YAML again. Existing
 * policies depend on every step of that: variables shared in key order, blocks that span fields, retyping.
 */
export function compileGoTemplate(
  definition: JsonObject,
  options: TemplateOptions,
  needsClusterLabels: boolean,
): Template {
  const source = inStage('failed to convert the policy template to YAML', undefined, () =>
    sourceOf(definition),
  );
  const parsed = inStage('failed to parse the template JSON string', source, () =>
    parseTemplate(source.text, {
      name: TEMPLATE_NAME,
      leftDelimiter: OPENER,
      rightDelimiter: CLOSER,
      findFunction: (name) => findFunction(name, options),
    }),
  );
  const skeletons = new Skeletons(source);
  return {
    typing: 'go',
    usesEncryption: [...parsed.calledFunctions].some((name) => findFunction(name, options)?.encrypts),
    run(context, output) {
      const labels = needsClusterLabels
        ? inStage('the context transformer failed at options.ContextTransformers[0]', undefined, () =>
            readClusterLabels(context),
          )
        : {};
      const draft = new Draft(source, context.budget);
      const data = new HubContextValue(rootContext(context, labels), context);
      inStage('failed to resolve the template', source, () => parsed.execute(data, context, draft));
      const read = inStage('failed to convert the resolved template to JSON', undefined, () =>
        skeletons.read(draft.pieces, context.budget.aside(LIMITS.documentSteps)),
      );
      for (const text of read.strings) output.strings.push(text);
      return read.definition;
    },
  };
}
