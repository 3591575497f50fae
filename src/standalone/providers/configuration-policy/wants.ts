import { stringAt } from '../../../api/json.js';
import { groupOf } from '../../../api/resources.js';
import { ANNOTATIONS } from '../../../api/well-known.js';
import { isRefusal } from '../../member/outage.js';
import type { Want } from '../provider.js';
import { liveView } from './confirm.js';
import { hasTerms } from './namespaces.js';
import {
  possibleWantsOf,
  possibleWantsOfEntry,
  wantsByText,
  type DefaultNamespaces,
} from './possible-wants.js';
import type { Loose, Run } from './run.js';
import { statedText, type Source } from './slots.js';
import { resolveEntry } from './targets.js';

type Matters = (want: Want) => boolean;

/** For a kind that may be mistyped, only the name says which object is meant. */
function ofAnyKind(wants: readonly Want[]): Want[] {
  return wants.filter(({ name }) => name !== undefined).map((want) => ({ ...want, kind: undefined }));
}

async function isServed({ evaluation }: Run, { entry }: Source): Promise<boolean> {
  const [apiVersion, kind] = ['apiVersion', 'kind'].map((field) => stringAt(entry.objectDefinition, field));
  if (!apiVersion || !kind) return false;
  return evaluation.member.resourceOf(apiVersion, kind).then(Boolean, (error: unknown) => {
    // Its group's discovery fails, as when an aggregated API is down. That says nothing against the kind.
    if (isRefusal(error)) return true;
    throw error;
  });
}

/** What the policy wants to exist, by live reads. Where an error hides that, it is what the text may want. */
export async function wantsOf(run: Run, matters: Matters): Promise<Want[]> {
  const { evaluation, policy, templating } = run;
  const { definition } = evaluation;
  const byText = wantsByText(definition);
  if (policy.spec['object-templates'] && ![...byText, ...ofAnyKind(byText)].some(matters)) return [];

  const view = liveView(run);
  const selection = hasTerms(policy.spec.namespaceSelector) ? await view.namespaces() : { names: [] };
  const defaults = 'failure' in selection ? [undefined] : ['', ...selection.names];
  const hasHubError = Boolean(stringAt(definition, 'metadata', 'annotations', ANNOTATIONS.templateError));
  const list = hasHubError ? undefined : await templating.entries(view.reader);
  if (!list || 'failure' in list) return possibleWantsOf(definition, defaults);

  const wants: Want[][] = [];
  for (const [index, entry] of list.entries.entries())
    wants.push(await wantsOfEntry(run, { entry, index, secrets: list.secrets }, defaults, matters));
  return wants.flat();
}

async function wantsOfEntry(
  run: Run,
  source: Source,
  defaults: DefaultNamespaces,
  matters: Matters,
): Promise<Want[]> {
  const { entry } = source;
  const byText = possibleWantsOfEntry(entry, defaults);
  const [possible, ifMistyped] = [byText.filter(matters), ofAnyKind(byText).filter(matters)];
  if (ifMistyped.length > 0 && !(await isServed(run, source))) return [...possible, ...ifMistyped];
  if (possible.length === 0) return [];

  // Only the namespaces that matter are read, since a selector can give thousands.
  const selected = statedText(entry.objectDefinition, 'namespace')
    ? defaults
    : possible.map(({ namespace }) => namespace);
  if (selected.includes(undefined)) return possible;
  const names = selected.flatMap((namespace) => (namespace ? [namespace] : []));
  const view = { reader: run.evaluation.member.live, namespaces: () => Promise.resolve({ names }) };
  const looseEnds = new Set<Loose>();
  const resolution = await resolveEntry({ ...run, looseEnds }, view, source);
  if (looseEnds.size > 0) return possible;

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
