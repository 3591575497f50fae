import { RE2JS } from 're2js';
import { stringAt, type JsonObject } from '../../../api/json.js';
import { metadataOf } from '../../../api/object.js';
import { NAMESPACES } from '../../../api/resources.js';
import { LabelSelectorError, matchesLabels } from '../../../api/label-selector.js';
import { selectorFrom } from '../../../api/selector-spec.js';
import type { MemberReader } from '../provider.js';
import { violation, type Condition } from './outcome.js';
import { refusalText } from './refusals.js';
import type { NamespaceSelector } from './spec.js';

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

/** Whether it can select anything: `exclude` alone cannot. */
export function hasTerms(selector: NamespaceSelector | undefined): selector is NamespaceSelector {
  return Boolean(selector?.matchLabels ?? selector?.matchExpressions ?? selector?.include?.length);
}

/** Throws `LabelSelectorError` for bad label terms or a bad pattern. */
export function namespaceFilter(selector: NamespaceSelector): (namespace: JsonObject) => boolean {
  const labels = selectorFrom(selector);
  const include = (selector.include ?? []).map(compileGlob);
  const exclude = (selector.exclude ?? []).map(compileGlob);
  return (namespace) => {
    const metadata = metadataOf(namespace);
    const fits = (glob: RE2JS): boolean => glob.matches(metadata.name);
    return (
      !(selector.terminatingInclusion === 'Never' && metadata.deletionTimestamp) &&
      matchesLabels(labels, metadata.labels) &&
      (include.length === 0 || include.some(fits)) &&
      !exclude.some(fits)
    );
  };
}

export type Selection = { readonly names: readonly string[] } | { readonly failure: Condition };

/** With `only`, no other namespace is considered. */
export async function selectNamespaces(
  selector: NamespaceSelector | undefined,
  reader: MemberReader,
  only?: string,
): Promise<Selection> {
  if (!hasTerms(selector)) return { names: [] };
  try {
    const selects = namespaceFilter(selector);
    const candidates = only
      ? [await reader.get(NAMESPACES, { namespace: '', name: only })]
      : await reader.list(NAMESPACES, '');
    return {
      names: candidates.flatMap((one) =>
        one && selects(one) ? (stringAt(one, 'metadata', 'name') ?? []) : [],
      ),
    };
  } catch (error) {
    const text = error instanceof LabelSelectorError ? error.message : refusalText(error);
    const message = `Error filtering namespaces with provided namespaceSelector: ${text}`;
    return { failure: violation('namespaceSelector error', message) };
  }
}
