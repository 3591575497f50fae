import { MARKER_PREFIX } from '../../../api/ciphertext.js';
import { heapSizeOf } from '../../../api/json-size.js';
import { stringAt, type JsonObject } from '../../../api/json.js';
import { metadataOf, versionOf } from '../../../api/object.js';
import type { Resource } from '../../../api/resources.js';
import { LabelSelectorError, matchesLabels } from '../../../api/label-selector.js';
import { selectorFrom } from '../../../api/selector-spec.js';
import { BYTES_PER_STEP } from './budget.js';
import { hasTerms, STEPS_PER_SELECTION } from './namespaces.js';
import { violation, type Condition } from './outcome.js';
import type { EvaluationRun, MemberView } from './run.js';
import { refusalText } from './refusals.js';
import type { ObjectTemplate } from './spec.js';
import { templateError } from './templating.js';
import { mapped } from './work.js';

/** An entry, with its place in the list and the secrets that went into making it. */
export interface Source {
  readonly entry: ObjectTemplate;
  readonly index: number;
  readonly secrets: readonly string[];
}

/** What is known of a target before its templates run. A part that only they can give is absent. */
export interface Slot {
  readonly namespace?: string;
  readonly name?: string;
  /** The object, if the `objectSelector` chose it. */
  readonly selected?: JsonObject;
}

/** Ends the search for an entry's targets, and stands for the whole entry. */
export class EntryFailure extends Error {
  constructor(
    readonly condition: Condition,
    /** The answer is complete all the same: the entry is about no object. */
    readonly conclusive = false,
  ) {
    super(condition.message);
  }
}

export function statedText(definition: JsonObject, field: 'name' | 'namespace'): string {
  return stringAt(definition, 'metadata', field)?.trim() ?? '';
}

export function noNamespace(kind: string, name: string, ending: string): string {
  return `namespaced object ${name && `${name} `}of kind ${kind} has no namespace specified ${ending}`;
}

/** Every place that an entry is about. With `only`, no other object is read. */
export async function slotsOf(
  run: EvaluationRun,
  view: MemberView,
  { entry, index, secrets }: Source,
  { resource, templated, only }: { resource?: Resource; templated: boolean; only?: Slot },
): Promise<Slot[]> {
  const { objectDefinition: definition, objectSelector } = entry;
  const isLiteral = (text: string): boolean =>
    !templated || !(text.includes('{{') || text.includes(MARKER_PREFIX));
  const [name, namespace] = [statedText(definition, 'name'), statedText(definition, 'namespace')];
  const selects = hasTerms(run.policy.spec.namespaceSelector);
  const literalName = name && isLiteral(name) ? name : undefined;

  const namespacesOf = async (): Promise<readonly (string | undefined)[]> => {
    if (resource?.namespaced === false) return [''];
    if (namespace && isLiteral(namespace)) return [namespace];
    if (!selects && (namespace || !resource)) return [undefined];
    const selection = await view.namespaces();
    if ('failure' in selection) throw new EntryFailure(selection.failure);
    if (selection.names.length > 0) return selection.names;
    if (!resource) return [undefined];
    const ending = 'from the policy namespaceSelector nor the object metadata';
    const message = noNamespace(resource.kind, secrets.length > 0 ? '' : name, ending);
    throw new EntryFailure(violation('K8s missing namespace', message), selects);
  };
  const namespaces = await namespacesOf();
  // Reading a target again makes no new one.
  const count = (slots: number): void => run.budget.spend('targets', only ? 0 : slots);
  count(objectSelector && literalName === undefined ? 0 : namespaces.length);
  if (literalName !== undefined || !objectSelector || !resource)
    return namespaces.map((one) => ({ namespace: one, name: literalName }));

  const slots: Slot[] = [];
  try {
    const selector = selectorFrom(objectSelector);
    const stepsPerObject = STEPS_PER_SELECTION + heapSizeOf(objectSelector) / BYTES_PER_STEP;
    for (const known of namespaces) {
      const where = known ?? (await renderNamespace(run, view, resource, namespace));
      if (where === undefined) continue;
      const candidates = only?.name
        ? [await run.budget.holding(view.reader).get(resource, { namespace: where, name: only.name })]
        : await view.reader.list(resource, where);
      const fits = await run.budget.complete(
        mapped(candidates, (one) => one && matchesLabels(selector, metadataOf(one).labels), stepsPerObject),
      );
      const before = slots.length;
      for (const [place, selected] of candidates.entries())
        if (selected && fits[place])
          slots.push({ namespace: where, name: versionOf(selected).name, selected });
      count(Math.max(slots.length - before, 1));
    }
  } catch (error) {
    if (error instanceof EntryFailure) throw error;
    const where = `provided objectSelector in the object-template at index [${index}]`;
    const message =
      error instanceof LabelSelectorError
        ? `Error parsing ${where}: ${secrets.length > 0 ? 'it is not a valid label selector' : error.message}`
        : `Error listing resources with ${where}: ${refusalText(error, secrets)}`;
    throw new EntryFailure(violation('objectSelector error', message));
  }
  return slots;
}

/** Objects can be selected only once their namespace is known, so its template runs ahead of the others. */
async function renderNamespace(
  run: EvaluationRun,
  view: MemberView,
  resource: Resource,
  namespace: string,
): Promise<string | undefined> {
  const render = await run.templating.renderer({ metadata: { namespace } }, view.reader);
  const result = await render?.();
  if (!result) return namespace;
  if (result.kind === 'skipped') return undefined;
  if (result.kind === 'failed') throw new EntryFailure(templateError(result.message));
  const rendered = statedText(result.value, 'namespace');
  if (rendered) return rendered;
  throw new EntryFailure(templateError(noNamespace(resource.kind, '', 'after template resolution')));
}
