import type { JsonObject } from '../../api/json.js';
import type { CallContext } from '../functions/signature.js';
import { parseTemplate, type ParsedTemplate, type ParseOptions } from '../go/text-template/template.js';
import type { Bytes } from '../go/values/bytes.js';
import { importObject } from '../go/values/import-json.js';
import type { Value } from '../go/values/value.js';
import { writeYaml } from '../go/yaml/write.js';
import { Budget, LIMITS } from '../limits.js';
import { locate, TemplateError } from '../template-error.js';
import { expandAutoindent } from './autoindent.js';
import { Draft } from './draft.js';
import { fieldAtLine } from './field-path.js';
import type { ReadDraft } from './read-draft.js';
import { Skeletons } from './skeleton.js';
import { applyEdits, type Notation, type Scalar, type Source } from './source.js';
import { unquoteConverters } from './unquote.js';

export const PARSE_FAILURE = 'failed to parse the template JSON string';
export const RESOLVE_FAILURE = 'failed to resolve the template';

export interface Dialect extends Notation, Pick<ParseOptions, 'findFunction' | 'expandString'> {}

/** The headings are phrases that consumers match on. With `source`, the failing field is named too. */
export function inStage<T>(heading: string, source: Source | undefined, work: () => T): T {
  try {
    return work();
  } catch (error) {
    const place = error instanceof TemplateError ? error.trail.join(': ') : '';
    const line = /^template: tmpl:(\d+)/.exec(place)?.[1];
    const field = source && line ? fieldAtLine(source, Number(line)) : '';
    throw locate(error, field ? `${heading} at ${field}` : heading);
  }
}

/** The edits that YAML text undergoes before it is parsed as a template. */
export function prepare(source: Source, notation: Notation): Source {
  const unquoted = applyEdits(source, unquoteConverters(source.text, notation));
  return applyEdits(unquoted, expandAutoindent(unquoted.text, notation));
}

export function parseText(text: Bytes, dialect: Dialect, budget?: Budget): ParsedTemplate {
  return parseTemplate(text, {
    ...dialect,
    budget,
    name: 'tmpl',
    leftDelimiter: dialect.opener,
    rightDelimiter: dialect.closer,
  });
}

export function sourceOf(definition: JsonObject, budget: Budget = new Budget(LIMITS.documentSteps)): Source {
  const scalars: Scalar[] = [];
  const text = writeYaml(importObject(definition, { budget }), budget, (start, end, style) =>
    scalars.push({ start, end, style }),
  );
  return { text, scalars };
}

interface ParsedDocument extends Pick<ParsedTemplate, 'calledFunctions'> {
  run(data: Value, context: CallContext): ReadDraft;
}

/**
 * A definition is one template over its own YAML text, whose result is read as YAML again. Existing policies
 * depend on every step of that: variables shared in key order, blocks that span fields, retyping.
 */
export function parseDocument(
  definition: JsonObject,
  dialect: Dialect,
  budget: Budget = new Budget(LIMITS.documentSteps),
): ParsedDocument {
  const source = inStage('failed to convert the policy template to YAML', undefined, () =>
    prepare(sourceOf(definition, budget), dialect),
  );
  const parsed = inStage(PARSE_FAILURE, source, () => parseText(source.text, dialect, budget));
  const skeletons = new Skeletons(source);
  return {
    calledFunctions: parsed.calledFunctions,
    run(data, context) {
      const draft = new Draft(source, context.budget);
      inStage(RESOLVE_FAILURE, source, () => parsed.execute(data, context, draft));
      return inStage('failed to convert the resolved template to JSON', undefined, () =>
        skeletons.read(draft.pieces, context.budget.aside(LIMITS.documentSteps)),
      );
    },
  };
}
