import { isJsonArray, valueAt, type Json } from '../../api/json.js';
import { oncePer } from '../../api/memo.js';
import { redactText, typedSecretsOf } from '../../encryption/redaction/redact.js';
import type { FieldPath, Manifest, Position } from '../source/manifests/manifest.js';
import type { RuleId } from './rules.js';

/** An error cannot work as written. A warning is a risk, or depends on what the hub holds. */
export type Severity = 'error' | 'warning';

/** A field, and perhaps a character of its string. */
export interface Place {
  readonly path: FieldPath;
  readonly index?: number;
}

/** What a check found in one object. */
export interface Problem extends Place {
  readonly rule: RuleId;
  readonly severity: Severity;
  readonly message: string;
}

export interface LintFinding extends Position, Pick<Problem, 'rule' | 'severity' | 'message'> {
  readonly file: string;
  /** Such as `Policy policies/storefront`. */
  readonly object?: string;
  readonly field?: string;
  /** The object's annotation silences the rule, so the report only counts it. */
  readonly silenced?: true;
}

/** A rule that is not reported for one part of an object, or with an empty path for all of it. */
export interface Silence {
  readonly rule: string;
  readonly within: FieldPath;
}

/** An object under review. Its namespace is empty if neither the file nor a flag gives one. */
export interface LintedObject extends Manifest {
  readonly group: string;
  readonly kind: string;
  readonly namespace: string;
  readonly name: string;
  readonly silences: readonly Silence[];
}

export function error(rule: RuleId, path: FieldPath, message: string): Problem {
  return { rule, severity: 'error', path, message };
}

export function warning(rule: RuleId, path: FieldPath, message: string): Problem {
  return { rule, severity: 'warning', path, message };
}

export function under(parent: FieldPath, problems: readonly Problem[]): Problem[] {
  return problems.map((problem) => ({ ...problem, path: [...parent, ...problem.path] }));
}

export function spellPath(path: FieldPath): string {
  const steps = path.map((step) => (typeof step === 'number' ? `[${step}]` : `.${step}`));
  return steps.join('').replace(/^\./, '');
}

export function fieldAt(root: Json | undefined, path: FieldPath): Json | undefined {
  return path.reduce<Json | undefined>(
    (value, step) => (isJsonArray(value) ? value[Number(step)] : valueAt(value, String(step))),
    root,
  );
}

/** Anything but a list counts as an empty one: the schema check reports it. */
export function listAt(root: Json | undefined, ...path: readonly string[]): readonly Json[] {
  const value = valueAt(root, ...path);
  return isJsonArray(value) ? value : [];
}

export function definitionPath(index: number): FieldPath {
  return ['spec', 'policy-templates', index, 'objectDefinition'];
}

export function titleOf({ kind, namespace, name }: LintedObject): string {
  return `${kind} ${namespace ? `${namespace}/` : ''}${name}`.trim();
}

export function placeOf(subject: LintedObject, path: FieldPath): string {
  return `${subject.file}:${subject.locate(path).line}`;
}

/** One object can have thousands of findings, so its Secrets are found once. */
const secretsOf = oncePer(({ object }: LintedObject) => typedSecretsOf(object));

export function findingOf(
  subject: LintedObject,
  { rule, severity, message, path, index }: Problem,
): LintFinding {
  const { file, locate, silences } = subject;
  const silenced = silences.some(
    (silence) => silence.rule === rule && silence.within.every((step, depth) => path[depth] === step),
  );
  return {
    file,
    ...locate(path, index),
    severity,
    rule,
    message: redactText(message, secretsOf(subject)),
    object: titleOf(subject),
    field: spellPath(path),
    ...(silenced && { silenced }),
  };
}
