import { jsonEqual, stringAt } from '../../../api/json.js';
import { identityOf } from './ledger.js';
import { selectNamespaces, type SelectedNamespaces } from './namespaces.js';
import type { EvaluationRun, MemberView } from './run.js';
import { statedText, type Source } from './slots.js';
import type { ObjectTemplate } from './spec.js';
import { resolveEntry, type EntryTarget } from './targets.js';

/** The member with no cache in between. With `only`, no other namespace can be selected. */
export function liveView({ evaluation, policy, budget }: EvaluationRun, only?: string): MemberView {
  const reader = evaluation.member.live;
  let selection: Promise<SelectedNamespaces> | undefined;
  return {
    reader,
    namespaces: () =>
      (selection ??= selectNamespaces(policy.spec.namespaceSelector, reader, { only, budget })),
  };
}

/** The target as the server has it now, selectors and templates included. `undefined` if it is one no longer. */
export async function reread(
  run: EvaluationRun,
  target: EntryTarget,
  source: Source = target,
): Promise<EntryTarget | undefined> {
  const resolution = await resolveEntry(run, liveView(run, target.slot.namespace), source, target.slot);
  if (!('targets' in resolution)) return undefined;
  return resolution.targets.find((fresh) => identityOf(fresh) === identityOf(target));
}

function subjectOf({ complianceType, objectDefinition: definition }: ObjectTemplate): string {
  const names = [statedText(definition, 'namespace'), statedText(definition, 'name')];
  return [complianceType, stringAt(definition, 'kind'), ...names].join('/');
}

/** As `reread`, but an entry that the raw form made must also come out of it again on live lookups. */
export async function confirm(run: EvaluationRun, target: EntryTarget): Promise<EntryTarget | undefined> {
  const list = await run.templating.entries(run.evaluation.member.live);
  if ('failure' in list) return undefined;
  run.budget.spend('comparisonSteps', list.entries.length);
  const subject = subjectOf(target.entry);
  const alike = list.entries.filter((entry) => subjectOf(entry) === subject);
  const entry = alike.find((candidate) => jsonEqual(candidate, target.entry)) ?? alike[0];
  return entry && reread(run, target, { entry, index: target.index, secrets: list.secrets });
}
