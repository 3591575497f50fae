import { isJsonArray, isJsonObject, type Json, type JsonObject } from '../../api/json.js';
import type { TemplateOptions } from '../environment.js';
import type { CallContext } from '../functions/signature.js';
import { OPENER as GO_OPENER } from '../go-dialect/source.js';
import { toBytes } from '../go/values/bytes.js';
import type { Output } from '../go/values/export-json.js';
import { checkDepth, type Budget } from '../limits.js';
import type { ParsedDefinition } from '../render.js';
import { readClusterLabels, rootContext } from '../root-context.js';
import { locate, TemplateError } from '../template-error.js';
import { evaluateText, evaluateValue } from './evaluate.js';
import { parseTemplate } from './parse.js';
import { isTemplate, scan } from './scan.js';
import type { StringTemplate } from './tree.js';

interface Run {
  readonly context: CallContext;
  readonly output: Output;
  readonly clusterLabels: JsonObject | undefined;
}

/** Renders one part of a definition. A part without templates has none, and is shared by all results. */
type Filler<T> = (run: Run) => T;

function fieldPath(parent: string, key: string): string {
  if (!/^[\w-]+$/.test(key)) return `${parent}[${JSON.stringify(key)}]`;
  return parent === '' ? key : `${parent}.${key}`;
}

function inField<T>(path: string, work: () => T): T {
  try {
    return work();
  } catch (error) {
    throw locate(error, path);
  }
}

class DocumentCompiler {
  usesEncryption = false;
  readonly #budget: Budget;
  readonly #options: TemplateOptions;

  constructor(options: TemplateOptions, budget: Budget) {
    this.#budget = budget;
    this.#options = options;
  }

  object(object: JsonObject, path: string, depth: number): Filler<JsonObject> | undefined {
    const members = Object.entries(object).map(([key, value]) => {
      const field = fieldPath(path, key);
      return {
        key,
        value,
        field,
        fillKey: this.#key(key, field),
        fill: this.#value(value, field, depth + 1),
      };
    });
    if (members.some(({ fillKey }) => fillKey !== undefined)) {
      return (run) => {
        const result = new Map<string, Json | undefined>();
        for (const { key, value, field, fillKey, fill } of members) {
          const name = fillKey?.(run) ?? key;
          if (result.has(name))
            throw new TemplateError(`two keys render to the same text, "${toBytes(name)}"`, [field]);
          result.set(name, fill === undefined ? value : fill(run));
        }
        return Object.fromEntries(result);
      };
    }
    const templated = members.filter(({ fill }) => fill !== undefined);
    if (templated.length === 0) return undefined;
    return (run) => {
      // Each key is already an own property of the copy, so even `__proto__` is assigned as data.
      const result = { ...object };
      for (const { key, fill } of templated) result[key] = fill?.(run);
      return result;
    };
  }

  #value(value: Json | undefined, path: string, depth: number): Filler<Json> | undefined {
    checkDepth(depth);
    if (isJsonObject(value)) return this.object(value, path, depth);
    if (isJsonArray(value)) {
      const fillers = value.map((item, index) => this.#value(item, `${path}[${index}]`, depth + 1));
      if (fillers.every((fill) => fill === undefined)) return undefined;
      return (run) => value.map((item, index) => fillers[index]?.(run) ?? item);
    }
    const template = typeof value === 'string' ? this.#parse(value, path) : undefined;
    if (template === undefined) return undefined;
    return ({ context, output, clusterLabels }) =>
      inField(path, () =>
        output.value(evaluateValue(template, rootContext(context, clusterLabels), context)),
      );
  }

  #key(key: string, path: string): Filler<string> | undefined {
    const template = this.#parse(key, path);
    if (template === undefined) return undefined;
    return ({ context, output, clusterLabels }) =>
      inField(path, () => output.text(evaluateText(template, rootContext(context, clusterLabels), context)));
  }

  #parse(source: string, path: string): StringTemplate | undefined {
    return inField(path, () => {
      const segments = isTemplate(source) ? scan(source, this.#budget) : [source];
      if (segments.some((segment) => typeof segment === 'string' && segment.includes(GO_OPENER))) {
        throw new TemplateError(`one definition cannot use both <<hub and ${GO_OPENER} templates`);
      }
      if (segments.every((segment) => typeof segment === 'string')) return undefined;
      const template = parseTemplate(source, segments, this.#options);
      this.usesEncryption ||= template.usesEncryption;
      return template;
    });
  }
}

/** Parses every string of a definition, keys included, or throws a `TemplateError` that names the field. */
export function compileHandlebars(
  definition: JsonObject,
  options: TemplateOptions,
  needsClusterLabels: boolean,
  budget: Budget,
): ParsedDefinition {
  const compiler = new DocumentCompiler(options, budget);
  const fill = compiler.object(definition, '', 0);
  return {
    typing: 'loose',
    usesEncryption: compiler.usesEncryption,
    run(context, output) {
      const clusterLabels = needsClusterLabels ? readClusterLabels(context) : undefined;
      return fill?.({ context, output, clusterLabels }) ?? definition;
    },
  };
}
