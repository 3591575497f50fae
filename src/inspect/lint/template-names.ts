import { objectAt, stringAt, type Json } from '../../api/json.js';
import { groupOf } from '../../api/resources.js';
import { LABELS } from '../../api/well-known.js';
import {
  definitionPath,
  error,
  findingOf,
  listAt,
  placeOf,
  titleOf,
  warning,
  type LintFinding,
  type LintedObject,
} from './finding.js';
import { hasHubTemplate } from './templates/marks.js';

/** One entry of a policy's `policy-templates`. */
export interface LintedTemplate {
  readonly policy: LintedObject;
  readonly index: number;
  readonly entry: Json;
  readonly name: string;
  /** What must be unique on a cluster. */
  readonly id: string;
}

export function idOf(typed: Json | undefined, name: string): string {
  return `${groupOf({ apiVersion: stringAt(typed, 'apiVersion') ?? '' })}/${stringAt(typed, 'kind') ?? ''}/${name}`;
}

export function templatesOf(policy: LintedObject): LintedTemplate[] {
  return listAt(policy.object, 'spec', 'policy-templates').map((entry, index) => {
    const definition = objectAt(entry, 'objectDefinition');
    const name = stringAt(definition, 'metadata', 'name') ?? '';
    return { policy, index, entry, name, id: idOf(definition, name) };
  });
}

/** Within a policy a name must be unique whatever the kind. Two policies clash only where both are placed. */
export function checkTemplateNames(policies: readonly LintedObject[]): LintFinding[] {
  const findings: LintFinding[] = [];
  const owners = new Map<string, LintedTemplate>();
  for (const policy of policies) {
    if (stringAt(policy.object, 'metadata', 'labels', LABELS.rootPolicy)) continue;
    const siblings = new Map<string, LintedTemplate>();
    for (const template of templatesOf(policy)) {
      const { name, id, index } = template;
      if (!name) continue;
      const path = [...definitionPath(index), 'metadata', 'name'];
      const [sibling, owner] = [siblings.get(name), owners.get(id)];
      if (sibling) {
        const message = `policy-templates[${sibling.index}] is also named ${name}, so none of the policy's templates is applied`;
        findings.push(
          findingOf(policy, (hasHubTemplate(name) ? warning : error)('template-name-clash', path, message)),
        );
      } else if (owner) {
        const other = `${titleOf(owner.policy)} (${placeOf(owner.policy, definitionPath(owner.index))})`;
        const message = `${other} also has a template named ${name}: a cluster that gets both policies applies only one`;
        findings.push(findingOf(policy, warning('template-name-clash', path, message)));
      } else if (!hasHubTemplate(name) && objectAt(policy.object, 'spec')?.disabled !== true)
        owners.set(id, template);
      if (!sibling) siblings.set(name, template);
    }
  }
  return findings;
}
