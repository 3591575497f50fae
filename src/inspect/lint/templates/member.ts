import { randomBytes } from 'node:crypto';
import { encodeJson } from '../../../api/json-codec.js';
import { objectAt, stringAt, type Json, type JsonObject } from '../../../api/json.js';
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
import { problemOf } from './places.js';

const RAW: FieldPath = ['spec', 'object-templates-raw'];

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

async function checkSyntax(template: JsonObject | string): Promise<Problem[]> {
  const compiled =
    typeof template === 'string'
      ? compileRawTemplates(template, OPTIONS)
      : compileObjectDefinition(template, OPTIONS);
  const result = await compiled?.render(NO_MEMBER);
  if (result?.kind !== 'failed') return [];
  const problem = problemOf(result.message, template);
  // What looks like an action in a Secret may be part of a password.
  const mayQuoteSecret = stringAt(template, 'kind') === 'Secret';
  return [
    mayQuoteSecret
      ? { ...problem, message: problem.message.replace(/["'].*["']|U\+.*/s, '[redacted]') }
      : problem,
  ];
}

function checkPlainRaw(text: string): Problem[] {
  const result = parseRawTemplates(text);
  const entries =
    result.kind === 'rendered' ? parseEntries(result.value) : 'message' in result && result.message;
  return typeof entries === 'string' ? [error('schema', [], entries)] : [];
}

/** An error in what a trial render wrote may be the stand-ins'. Its line is sought in what the author wrote. */
function asWritten(problem: Problem, written: Json, rendered: Json): Problem {
  const [before, after] = [fieldAt(written, problem.path), fieldAt(rendered, problem.path)];
  const [line] = typeof after === 'string' ? after.slice(problem.index).split('\n', 1) : [];
  const index = typeof before === 'string' && line ? before.indexOf(line) : -1;
  const severity = problem.rule === 'unknown-function' ? 'error' : 'warning';
  return { ...problem, severity, index: index < 0 ? undefined : index };
}

async function checkPart(
  path: FieldPath,
  definition: JsonObject,
  rendered: JsonObject | undefined,
): Promise<Problem[]> {
  const written = fieldAt(definition, path) ?? null;
  const isExact = !hasHubTemplate(encodeJson(written));
  const value = isExact ? written : fieldAt(rendered, path);
  const template = typeof value === 'string' ? value : objectAt(value);
  if (template === undefined) return [];
  const problems = await checkSyntax(template);
  return under(
    path,
    problems.map((problem) => (isExact ? problem : asWritten(problem, written, template))),
  );
}

/** The `{{ }}` templates of a ConfigurationPolicy, and its raw form where that has none. */
export async function checkMemberTemplates(
  definition: JsonObject,
  rendered?: JsonObject,
): Promise<Problem[]> {
  const raw = fieldAt(definition, RAW);
  if (typeof raw === 'string')
    return hasTemplate(raw) ? checkPart(RAW, definition, rendered) : under(RAW, checkPlainRaw(raw));
  const parts = listAt(definition, 'spec', 'object-templates').map((_, index) =>
    checkPart(['spec', 'object-templates', index, 'objectDefinition'], definition, rendered),
  );
  return (await Promise.all(parts)).flat();
}
