import type { JsonObject } from '../../api/json.js';
import { POLICY_PLANS } from '../../api/resources.js';
import type { Explanation, Right } from '../../inspect/explain/explanation.js';
import type { CellFacts } from '../../inspect/explain/facts.js';
import { qualifiedNameOf } from '../../inspect/explain/rights.js';
import { NO_PLAN, OWN_CONTROLLER } from '../../inspect/plan/findings.js';
import { shownDefinitionsOf } from './shown-definitions.js';
import { wantedOf } from './wanted.js';
import type { Difference } from './wire.js';

type Template = Explanation['templates'][number];

const isViolated = ({ compliance, error }: Template): boolean =>
  compliance === 'NonCompliant' && error === undefined;

function whyNoPlan(definition: JsonObject, missingRights: readonly Right[]): Difference['noPlan'] {
  if (definition.kind !== 'ConfigurationPolicy') return { kind: 'other-kind' };
  const right = missingRights.find(({ resource }) => resource === qualifiedNameOf(POLICY_PLANS));
  return right ? { kind: 'forbidden', right } : { kind: 'unpublished' };
}

/** One for each violated template. There are none for a viewer who may not read the replica. */
export function differencesOf(
  { replica, root }: Pick<CellFacts, 'replica' | 'root'>,
  { templates, plan = [] }: Explanation,
  missingRights: readonly Right[],
): Difference[] {
  if (typeof replica !== 'object' || !templates.some(isViolated)) return [];
  const definitions = shownDefinitionsOf(replica, root.spec);
  return templates.flatMap((template, index) => {
    if (!isViolated(template)) return [];
    const { name, messages } = template;
    const [definition, report] = [definitions[index] ?? {}, messages[0]?.text ?? ''];
    const findings = plan
      .filter((finding) => (finding.template ?? name) === name)
      .filter(({ notes: [first] }) => first !== NO_PLAN && first !== OWN_CONTROLLER)
      // The panel shows the report with its template.
      .map((finding) => ({ ...finding, notes: finding.notes.filter((note) => note !== report) }));
    return {
      template: name,
      findings,
      noPlan: findings.length === 0 ? whyNoPlan(definition, missingRights) : undefined,
      ...wantedOf(definition, report, findings),
    };
  });
}
