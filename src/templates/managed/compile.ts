import { randomBytes } from 'node:crypto';
import { MARKER_PREFIX } from '../../api/ciphertext.js';
import type { Json, JsonObject } from '../../api/json.js';
import { ANNOTATIONS } from '../../api/well-known.js';
import { stringsIn } from '../compile.js';
import { LookupError, type LookupSource, type TemplateOptions } from '../environment.js';
import type { CallContext } from '../functions/signature.js';
import { OPENER as HUB_OPENER } from '../go-dialect/source.js';
import {
  inStage,
  PARSE_FAILURE,
  parseDocument,
  parseText,
  prepare,
  RESOLVE_FAILURE,
  type Dialect,
} from '../go-dialect/stages.js';
import { executeToText } from '../go/text-template/template.js';
import { toBytes, toText, type Bytes } from '../go/values/bytes.js';
import { Output } from '../go/values/export-json.js';
import { importObject } from '../go/values/import-json.js';
import { readYaml } from '../go/yaml/read.js';
import { Budget, LIMITS } from '../limits.js';
import { TemplateError } from '../template-error.js';
import { dialectFor, OPENER, targetContext, type Use } from './dialect.js';
import type {
  Decryption,
  ManagedEnvironment,
  ManagedResult,
  ManagedTemplate,
  TargetObject,
} from './environment.js';
import { readPlainYaml } from './plain-yaml.js';
import { Plaintexts } from './plaintexts.js';
import { failureOf, runOnMember } from './run.js';

const RAW_FAILURE = 'Error parsing object-templates-raw YAML';

export const UNRESOLVED_HUB_TEMPLATE =
  'a hub template reached the cluster unresolved: only the hub resolves hub templates, and it leaves them in a ' +
  `Policy that has the annotation ${ANNOTATIONS.disableTemplates} and in the output of another template`;

function failing(error: unknown): ManagedTemplate<never> {
  const failure = failureOf(error);
  return { render: () => Promise.resolve(failure) };
}

function templateOf<T>(
  plaintexts: Plaintexts,
  run: (context: CallContext, target: TargetObject) => T,
): ManagedTemplate<T> {
  return {
    render: (environment) =>
      runOnMember(environment, plaintexts.values, (context) => run(context, environment.target ?? {})),
  };
}

function refuseHubTemplates(strings: readonly string[]): void {
  if (strings.some((text) => text.includes(HUB_OPENER))) throw new TemplateError(UNRESOLVED_HUB_TEMPLATE);
}

function decrypting(use: Use, options: TemplateOptions, plaintexts: Plaintexts): Dialect {
  return { ...dialectFor(use, options), expandString: (value) => plaintexts.inBytes(value) };
}

function readRaw(text: Bytes, budget: Budget): Json {
  return inStage(RAW_FAILURE, undefined, () => new Output(budget).value(readYaml(text, budget)));
}

/** Gives `undefined` where there is nothing to render or decrypt. Never throws: `render` gives the failure. */
export function compileObjectDefinition(
  definition: JsonObject,
  options: TemplateOptions,
  decryption?: Decryption,
): ManagedTemplate<JsonObject> | undefined {
  try {
    const strings = stringsIn(definition);
    refuseHubTemplates(strings);
    const plaintexts = new Plaintexts(strings, decryption);
    if (!strings.some((text) => text.includes(OPENER))) {
      return plaintexts.values.length > 0
        ? templateOf(plaintexts, () => plaintexts.inObject(definition))
        : undefined;
    }
    const document = parseDocument(definition, decrypting('object', options, plaintexts));
    return templateOf(plaintexts, (context, target) =>
      plaintexts.inObject(document.run(targetContext(target, context), context).definition),
    );
  } catch (error) {
    return failing(error);
  }
}

/** `object-templates-raw`: one template over plain text, read as YAML. Empty output gives `null`. Never throws. */
export function compileRawTemplates(
  text: string,
  options: TemplateOptions,
  decryption?: Decryption,
): ManagedTemplate<Json> {
  if (!text.includes(OPENER) && !text.includes(MARKER_PREFIX)) {
    const result = parseRawTemplates(text);
    return { render: () => Promise.resolve(result) };
  }
  try {
    refuseHubTemplates([text]);
    const plaintexts = new Plaintexts([text], decryption);
    const dialect = decrypting('raw', options, plaintexts);
    const source = prepare({ text: toBytes(text), scalars: [] }, dialect);
    const parsed = inStage(PARSE_FAILURE, undefined, () => parseText(source.text, dialect));
    return templateOf(plaintexts, (context) => {
      const yaml = inStage(RESOLVE_FAILURE, undefined, () =>
        executeToText(parsed, targetContext({}, context), context),
      );
      return plaintexts.inJson(readRaw(yaml, context.budget.aside(LIMITS.documentSteps)));
    });
  } catch (error) {
    return failing(error);
  }
}

/** `object-templates-raw` with nothing to render or decrypt, or with both turned off. */
export function parseRawTemplates(text: string): ManagedResult<Json> {
  try {
    const { value } = inStage(RAW_FAILURE, undefined, () =>
      readPlainYaml(text, new Budget(LIMITS.documentSteps)),
    );
    return { kind: 'rendered', value, secrets: [] };
  } catch (error) {
    return failureOf(error);
  }
}

function refuseLookup(): never {
  throw new LookupError('refused', 'a message cannot look up objects');
}

const NO_LOOKUPS: LookupSource = { isNamespaced: refuseLookup, read: refuseLookup };

/** A `customMessage`. It has the general functions, and sees nothing but `data`. */
export function renderMessage(
  text: string,
  data: JsonObject,
  options: TemplateOptions,
  scheduling: Pick<ManagedEnvironment, 'schedule' | 'onCost'> = {},
): Promise<ManagedResult<string>> {
  return runOnMember({ ...scheduling, lookups: NO_LOOKUPS, now: Date.now, randomBytes }, [], (context) => {
    const parsed = parseText(toBytes(text), dialectFor('message', options));
    return toText(executeToText(parsed, importObject(data, { budget: context.budget }), context));
  });
}
