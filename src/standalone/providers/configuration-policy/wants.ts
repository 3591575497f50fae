import { stringAt } from '../../../api/json.js';
import { groupOf } from '../../../api/resources.js';
import { ANNOTATIONS } from '../../../api/well-known.js';
import { isRefusal } from '../../member-cache/outage.js';
import type { Want } from '../provider.js';
import { OverBudget } from './budget.js';
import { liveView } from './confirm.js';
import { hasTerms } from './namespaces.js';
import {
  possibleWantsOf,
  possibleWantsOfEntry,
  wantsByText,
  type DefaultNamespaces,
} from './possible-wants.js';
import type { IncompleteReason, EvaluationRun } from './run.js';
import { statedText, type Source } from './slots.js';
import { resolveEntry } from './targets.js';

type Matters = (want: Want) => boolean;

/** For asking whether a want matters. */
const STEPS_PER_WANT = 20;

/** For a kind that may be mistyped, only the name says which object is meant. */
function ofAnyKind(wants: readonly Want[]): Want[] {
  return wants.filter(({ name }) => name !== undefined).map((want) => ({ ...want, kind: undefined }));
}

async function isServed({ evaluation }: EvaluationRun, { entry }: Source): Promise<boolean> {
  const [apiVersion, kind] = ['apiVersion', 'kind'].map((field) => stringAt(entry.objectDefinition, field));
  if (!apiVersion || !kind) return false;
  return evaluation.member.resourceOf(apiVersion, kind).then(Boolean, (error: unknown) => {
    // Its group's discovery fails, as when an aggregated API is down. That says nothing against the kind.
    if (isRefusal(error)) return true;
    throw error;
  });
}

/**
 * What the policy wants to exist, by live reads. Where an error hides that, it is what the text may want.
 * So it is past the budget, which makes the evaluation incomplete, and for a policy that is known to go past it.
 */
export async function wantsOf(run: EvaluationRun, matters: Matters, isOverBudget: boolean): Promise<Want[]> {
  const { evaluation, policy, templating, budget } = run;
  const { definition } = evaluation;
  const byText = wantsByText(definition);
  if (policy.spec['object-templates'] && ![...byText, ...ofAnyKind(byText)].some(matters)) return [];

  const view = liveView(run);
  const hasHubError = Boolean(stringAt(definition, 'metadata', 'annotations', ANNOTATIONS.templateError));
  let defaults: DefaultNamespaces = [undefined];
  try {
    const selection = hasTerms(policy.spec.namespaceSelector) ? await view.namespaces() : { names: [] };
    if ('names' in selection) defaults = ['', ...selection.names];
    const list = hasHubError || isOverBudget ? undefined : await templating.entries(view.reader);
    if (!list || 'failure' in list) return possibleWantsOf(definition, defaults);

    const wants: Want[][] = [];
    for (const [index, entry] of list.entries.entries()) {
      const source = { entry, index, secrets: list.secrets };
      wants.push(await budget.scope(() => wantsOfEntry(run, source, defaults, matters)));
    }
    return wants.flat();
  } catch (error) {
    if (!(error instanceof OverBudget)) throw error;
    run.incompleteReasons.add('overBudget');
    return possibleWantsOf(definition, defaults);
  }
}

async function wantsOfEntry(
  run: EvaluationRun,
  source: Source,
  defaults: DefaultNamespaces,
  matters: Matters,
): Promise<Want[]> {
  const { entry } = source;
  const byText = possibleWantsOfEntry(entry, defaults);
  run.budget.spend('comparisonSteps', byText.length * STEPS_PER_WANT);
  const [possible, ifMistyped] = await run.budget.run(
    () => [byText.filter(matters), ofAnyKind(byText).filter(matters)] as const,
  );
  if (ifMistyped.length > 0 && !(await isServed(run, source))) return [...possible, ...ifMistyped];
  if (possible.length === 0) return [];

  // Only the namespaces that matter are read, since a selector can give thousands.
  const selected = statedText(entry.objectDefinition, 'namespace')
    ? defaults
    : possible.map(({ namespace }) => namespace);
  if (selected.includes(undefined)) return possible;
  const names = selected.flatMap((namespace) => (namespace ? [namespace] : []));
  const view = { reader: run.evaluation.member.live, namespaces: () => Promise.resolve({ names }) };
  const incompleteReasons = new Set<IncompleteReason>();
  const resolution = await resolveEntry({ ...run, incompleteReasons }, view, source);
  if (incompleteReasons.size > 0) return possible;

  // A policy that only reports on whatever it selects does not need any of it to exist.
  const enforces = run.policy.spec.remediationAction === 'enforce';
  return ('targets' in resolution ? resolution.targets : [])
    .filter(({ name, slot }) => name && (enforces || !slot.selected))
    .map(({ resource, namespace, name }) => ({
      group: groupOf(resource),
      kind: resource.kind,
      namespace,
      name,
      isCertain: true,
    }));
}
