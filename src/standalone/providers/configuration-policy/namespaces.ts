import { RE2JS } from 're2js';
import { heapSizeOf } from '../../../api/json-size.js';
import { stringAt, type JsonObject } from '../../../api/json.js';
import { metadataOf } from '../../../api/object.js';
import { NAMESPACES } from '../../../api/resources.js';
import { LabelSelectorError, matchesLabels } from '../../../api/label-selector.js';
import { selectorFrom } from '../../../api/selector-spec.js';
import type { MemberReader } from '../provider.js';
import { BYTES_PER_STEP, type EvaluationBudget } from './budget.js';
import { violation, type Condition } from './outcome.js';
import { refusalText } from './refusals.js';
import type { NamespaceSelector } from './spec.js';
import { mapped } from './work.js';

/** For reading the labels of one object. */
export const STEPS_PER_SELECTION = 5;
/** Of the patterns in one list together. Plain names do not count. */
const MAX_PATTERN_LENGTH = 10_000;
const PLAIN_NAME = /^[a-z\d-]+$/;
const GLOB_PART = /\[\^?(?:\\.|[^\\\]])+\]|\\.|./gsu;

function compileGlob(pattern: string): RE2JS {
  const source = pattern.replace(GLOB_PART, (part) => {
    if (part === '*') return '.*';
    if (part === '?') return '.';
    // Left bare, an unfinished class or escape fails to compile.
    if (part.startsWith('[') || part === '\\') return part;
    return RE2JS.quote(part.replace(/^\\/, ''));
  });
  try {
    return RE2JS.compile(source);
  } catch {
    throw new LabelSelectorError(
      `error parsing the pattern ${JSON.stringify(pattern)}: syntax error in pattern`,
    );
  }
}

function patternsIn(list: readonly string[] = []): string[] {
  return list.filter((pattern) => !PLAIN_NAME.test(pattern));
}

function matcherOf(list: readonly string[] = []): (name: string) => boolean {
  const [names, patterns] = [new Set(list), patternsIn(list)];
  if (patterns.join('').length > MAX_PATTERN_LENGTH)
    throw new LabelSelectorError(`the patterns of one list have more than ${MAX_PATTERN_LENGTH} characters`);
  const globs = patterns.map(compileGlob);
  return (name) => names.has(name) || globs.some((glob) => glob.matches(name));
}

function stepsPerNamespace({ include, exclude, matchLabels, matchExpressions }: NamespaceSelector): number {
  const patternLength = [...patternsIn(include), ...patternsIn(exclude)].join('').length;
  return STEPS_PER_SELECTION + patternLength + heapSizeOf([matchLabels, matchExpressions]) / BYTES_PER_STEP;
}

/** Whether it can select anything: `exclude` alone cannot. */
export function hasTerms(selector: NamespaceSelector | undefined): selector is NamespaceSelector {
  return Boolean(selector?.matchLabels ?? selector?.matchExpressions ?? selector?.include?.length);
}

/** Throws `LabelSelectorError` for bad label terms or a bad pattern. */
export function namespaceFilter(selector: NamespaceSelector): (namespace: JsonObject) => boolean {
  const labels = selectorFrom(selector);
  const [isIncluded, isExcluded] = [matcherOf(selector.include), matcherOf(selector.exclude)];
  return (namespace) => {
    const metadata = metadataOf(namespace);
    return (
      !(selector.terminatingInclusion === 'Never' && metadata.deletionTimestamp) &&
      matchesLabels(labels, metadata.labels) &&
      (!selector.include?.length || isIncluded(metadata.name)) &&
      !isExcluded(metadata.name)
    );
  };
}

export type SelectedNamespaces = { readonly names: readonly string[] } | { readonly failure: Condition };

/** With `only`, no other namespace is considered. */
export async function selectNamespaces(
  selector: NamespaceSelector | undefined,
  reader: MemberReader,
  { only, budget }: { readonly only?: string; readonly budget?: EvaluationBudget } = {},
): Promise<SelectedNamespaces> {
  if (!hasTerms(selector)) return { names: [] };
  try {
    const selects = namespaceFilter(selector);
    const candidates = only
      ? [await reader.get(NAMESPACES, { namespace: '', name: only })]
      : await reader.list(NAMESPACES, '');
    const nameOf = (one: JsonObject | undefined): string | undefined =>
      one && selects(one) ? stringAt(one, 'metadata', 'name') : undefined;
    const names = budget
      ? await budget.complete(mapped(candidates, nameOf, stepsPerNamespace(selector)))
      : candidates.map(nameOf);
    return { names: names.filter((name) => name !== undefined) };
  } catch (error) {
    const text = error instanceof LabelSelectorError ? error.message : refusalText(error);
    const message = `Error filtering namespaces with provided namespaceSelector: ${text}`;
    return { failure: violation('namespaceSelector error', message) };
  }
}
