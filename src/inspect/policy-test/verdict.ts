import type { Compliance } from '../../api/policy.js';
import { statusAfter } from '../../standalone/syncer/status.js';
import type { PolicyResult, TemplateResult } from './settle.js';

export interface KnownVerdict {
  readonly compliance: Compliance | undefined;
  /** As the hub would have them, oldest first within each template. */
  readonly messages: readonly { readonly template: string; readonly text: string }[];
  readonly diffs: readonly string[];
}

function rollUp(templates: readonly TemplateResult[]): KnownVerdict {
  const updates = templates.map(({ name, reports }) => ({ template: name, reports, isRevised: false }));
  const { compliant, details = [] } = statusAfter({}, 'test', updates, 0);
  return {
    compliance: compliant,
    messages: details.flatMap(({ templateMeta, history = [] }) =>
      history.toReversed().map(({ message }) => ({ template: templateMeta?.name ?? '', text: message })),
    ),
    diffs: templates.flatMap(({ diffs }) => diffs),
  };
}

/** The verdict of a policy, or of the one template that is named. A text says why there is none. */
export function verdictOf(
  result: PolicyResult | undefined,
  template: string | undefined,
): KnownVerdict | string {
  const all = result?.templates ?? [];
  const chosen = all.filter(({ name }) => template === undefined || name === template);
  if (all.length === 0) return 'it has no templates';
  if (chosen.length === 0) return `it has no such template, only ${all.map(({ name }) => name).join(', ')}`;
  const open = chosen.find(({ undecided }) => undecided !== undefined);
  if (!open) return rollUp(chosen);
  const advice = chosen.some(({ undecided }) => undecided === undefined)
    ? '. Name another with "template"'
    : '';
  return `the template ${open.name} has no verdict: ${open.undecided ?? ''}${advice}`;
}
