import { randomBytes } from 'node:crypto';
import { encodeJson } from '../../../api/json-codec.js';
import {
  isJsonArray,
  isJsonObject,
  objectAt,
  stringAt,
  type Json,
  type JsonObject,
} from '../../../api/json.js';
import { ANNOTATIONS } from '../../../api/well-known.js';
import { parseEntries } from '../../../standalone/providers/configuration-policy/spec.js';
import { LookupError } from '../../../templates/environment.js';
import {
  compileObjectDefinition,
  compileRawTemplates,
  parseRawTemplates,
} from '../../../templates/managed/compile.js';
import type { ManagedEnvironment } from '../../../templates/managed/environment.js';
import type { FieldPath } from '../../source/manifests/manifest.js';
import { error, fieldAt, listAt, under, type Problem } from '../finding.js';
import { OPTIONS } from './calls.js';
import { hasHubTemplate, hasTemplate } from './marks.js';
import { checkMemberNames } from './member-names.js';
import { problemOf } from './places.js';
import type { HubOutput } from './trial.js';

const RAW: FieldPath = ['spec', 'object-templates-raw'];

const HUB_ACTION = /\{\{hub(?:(?!\{\{hub|hub\}\})[^])*hub\}\}|<<hub(?:(?!<<hub|hub>>)[^])*hub>>/g;
/** Errors that come of a slip in the member's own language, or of text that has no braces. */
const OWN_MISTAKE =
  /^(?:unexpected (?:EOF|\{\{|"\|")|function "hub"|missing value|a hub template|Error parsing)|only in object-templates/;
const FOREIGN_BRACES = `If the braces are for another tool, such as Kyverno or Prometheus, annotate the ConfigurationPolicy with ${ANNOTATIONS.disableTemplates}: "true"`;

/** The parts that a member compiles, each by itself. */
function partsOf(definition: JsonObject): FieldPath[] {
  if (typeof fieldAt(definition, RAW) === 'string') return [RAW];
  return listAt(definition, 'spec', 'object-templates').map((_, index) => [
    'spec',
    'object-templates',
    index,
    'objectDefinition',
  ]);
}

function absent(): never {
  throw new LookupError('transient', 'there is no member');
}

/** It never starts a run, so the only failure is one of parsing. */
const NO_MEMBER: ManagedEnvironment = {
  lookups: { isNamespaced: absent, read: absent },
  schedule: absent,
  now: Date.now,
  randomBytes,
};

/** The member's parser takes any `{{` for its own, so these are the errors that another tool's braces give. */
function mayBeForeign({ rule, message }: Problem): boolean {
  return rule !== 'hub-only-name' && !OWN_MISTAKE.test(message);
}

async function checkTemplate(template: JsonObject | string): Promise<Problem[]> {
  const compiled =
    typeof template === 'string'
      ? compileRawTemplates(template, OPTIONS)
      : compileObjectDefinition(template, OPTIONS);
  if (!compiled) return [];
  const result = await compiled.render(NO_MEMBER);
  const problems =
    result.kind === 'failed' ? [problemOf(result.message, template)] : checkMemberNames(template);
  // What looks like an action in a Secret may be part of a password.
  const mayQuoteSecret = stringAt(template, 'kind') === 'Secret';
  return problems.map((problem) => {
    const cause = mayQuoteSecret
      ? problem.message.replace(/["'].*["']|U\+.*/s, '[redacted]')
      : problem.message;
    return { ...problem, message: mayBeForeign(problem) ? `${cause}. ${FOREIGN_BRACES}` : cause };
  });
}

function checkPlainRaw(text: string): Problem[] {
  const result = parseRawTemplates(text);
  const entries =
    result.kind === 'rendered' ? parseEntries(result.value) : 'message' in result && result.message;
  return typeof entries === 'string' ? [error('schema', [], entries)] : [];
}

/** A name that a member does not have is wrong whatever the hub puts around it. */
function isCertain({ rule }: Problem): boolean {
  return rule === 'unknown-function' || rule === 'hub-only-name';
}

/** An error in what a trial render wrote may be the stand-ins'. Its line is sought in what the author wrote. */
function asWritten(problem: Problem, written: Json, rendered: Json): Problem {
  const [before, after] = [fieldAt(written, problem.path), fieldAt(rendered, problem.path)];
  const [line] = typeof after === 'string' ? after.slice(problem.index).split('\n', 1) : [];
  const index = typeof before === 'string' && line ? before.indexOf(line) : -1;
  const severity = isCertain(problem) ? 'error' : 'warning';
  return { ...problem, severity, index: index < 0 ? undefined : index };
}

/** Where no trial succeeded, a number takes the place of each hub action. */
function withoutHubActions(value: Json): Json {
  if (typeof value === 'string') return value.replace(HUB_ACTION, '1');
  if (isJsonArray(value)) return value.map(withoutHubActions);
  if (!isJsonObject(value)) return value;
  return Object.fromEntries(
    Object.entries(value).map(([key, member]) => [
      key.replace(HUB_ACTION, '1'),
      withoutHubActions(member ?? null),
    ]),
  );
}

async function checkValue(value: Json | undefined): Promise<Problem[]> {
  const template = typeof value === 'string' ? value : objectAt(value);
  return template === undefined ? [] : checkTemplate(template);
}

async function checkPart(
  path: FieldPath,
  definition: JsonObject,
  { rendered, unlabelled }: HubOutput,
): Promise<Problem[]> {
  const written = fieldAt(definition, path) ?? null;
  if (!hasHubTemplate(encodeJson(written))) return checkValue(written);
  const checkOutput = async (value: Json = null): Promise<Problem[]> =>
    (await checkValue(value)).map((problem) => asWritten(problem, written, value));
  if (!rendered) return (await checkOutput(withoutHubActions(written))).filter(isCertain);
  const problems = await checkOutput(fieldAt(rendered, path));
  if (problems.length > 0) return problems;
  return (await checkOutput(fieldAt(unlabelled, path))).map((problem) => ({
    ...problem,
    severity: 'warning',
    message: `on a cluster without the labels that the hub's template reads: ${problem.message}`,
  }));
}

/** The `{{ }}` templates of a ConfigurationPolicy, and its raw form where that has none. */
export async function checkMemberTemplates(
  definition: JsonObject,
  output: HubOutput = {},
): Promise<Problem[]> {
  const raw = fieldAt(definition, RAW);
  if (typeof raw === 'string' && !hasTemplate(raw)) return under(RAW, checkPlainRaw(raw));
  const parts = partsOf(definition).map(async (path) =>
    under(path, await checkPart(path, definition, output)),
  );
  return (await Promise.all(parts)).flat();
}

/** As `checkMemberTemplates`, for a ConfigurationPolicy that the hub has rendered for a cluster. */
export async function checkDeliveredTemplates(definition: JsonObject): Promise<Problem[]> {
  const parts = partsOf(definition).map(async (path) =>
    under(path, await checkValue(fieldAt(definition, path))),
  );
  return (await Promise.all(parts)).flat();
}
