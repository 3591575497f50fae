import { PLAN_ACTIONS, type PlanAction } from '../../api/policy-plan.js';
import type { PlanFinding } from '../../inspect/explain/explanation.js';
import type { FleetPlan } from '../../inspect/plan/plan-fleet.js';
import { paint, paintDiffLine, plainText, type Style } from '../terminal.js';
import { counted, someOf } from '../words.js';

const MAX_GROUPS = 200;

const WORDS: Readonly<Record<PlanAction, readonly [Style, heading: string, total: string]>> = {
  create: ['green', 'would be created', 'to create'],
  update: ['yellow', 'would be updated', 'to update'],
  recreate: ['red', 'would be deleted and created again', 'to recreate'],
  delete: ['red', 'would be deleted', 'to delete'],
  none: ['magenta', 'would stay in violation', 'to stay in violation'],
  unknown: ['magenta', 'is unknown', 'unknown'],
};

export function findingLines({ action, template, object, notes, diff }: PlanFinding, where = ''): string[] {
  const [style, heading] = WORDS[action];
  const subject = object ?? (template === undefined ? 'The effect' : `The template ${template}`);
  return [
    `${paint('bold', plainText(subject))} ${paint(style, heading)}${where}`,
    ...notes.map((note) => `  ${plainText(note)}`),
    ...diff.map(paintDiffLine),
  ];
}

export function planText({ policy, clusters, totals, groups }: FleetPlan): string {
  if (clusters.placed === 0) return `${plainText(policy)} is placed on no cluster.`;
  const parts = PLAN_ACTIONS.filter((action) => totals[action]).map(
    (action) => `${totals[action] ?? 0} ${WORDS[action][2]}`,
  );
  const rest = groups.length - MAX_GROUPS;
  const unknown = clusters.unknown > 0 ? `, and its effect on ${clusters.unknown} is not known` : '';
  return [
    ...groups
      .slice(0, MAX_GROUPS)
      .flatMap((group) => [
        ...findingLines(
          group,
          ` on ${counted(group.clusters.length, 'cluster')}: ${plainText(someOf(group.clusters))}`,
        ),
        '',
      ]),
    ...(rest > 0 ? [`There are ${rest} more. Use -o yaml for all.`, ''] : []),
    `Enforcing ${plainText(policy)} would change ${clusters.changing} of ${counted(clusters.placed, 'cluster')}${unknown}.`,
    ...(parts.length > 0 ? [`In all: ${parts.join(', ')}.`] : []),
  ].join('\n');
}
