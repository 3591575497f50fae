// What `rollout status` says of rollbacks and maintenance windows. Nothing here is escaped.
import type { ObjectName } from '../../api/object.js';
import { contentRevisionOf } from '../../api/rollout-history.js';
import { ROLLOUT_ANNOTATIONS, type RollbackStatus, type RolloutStatus } from '../../api/rollout-status.js';
import { counted } from '../words.js';

type Report = RolloutStatus & ObjectName & { readonly paused: boolean; readonly undoRefused?: true };

export function commandFor({ namespace, name }: ObjectName, action: string, flags = ''): string {
  return `  policy-propagator rollout ${action} ${name} -n ${namespace}${flags}`;
}

export function rollbackSummary(rollback: RollbackStatus): string {
  const { restored, compliant, nonCompliant, pending, unrestorable, halted } = rollback;
  const silent = restored - compliant - nonCompliant;
  const verdicts = [
    `${compliant} compliant`,
    ...(nonCompliant > 0 ? [`${nonCompliant} not`] : []),
    ...(silent > 0 ? [`${silent} yet to report`] : []),
  ];
  return [
    `${restored} restored${restored > 0 ? ` (${verdicts.join(', ')})` : ''}`,
    ...(pending > 0 ? [`${pending} to go back`] : []),
    ...(unrestorable > 0 ? [`${unrestorable} without earlier content`] : []),
    ...(halted ? ['the undo is halted'] : []),
  ].join(', ');
}

export function windowSummary({ shutClusters, nextOpening }: RolloutStatus): string | undefined {
  if (!shutClusters) return undefined;
  const until = nextOpening ? `next opening at ${nextOpening}` : 'no opening in sight';
  return `${counted(shutClusters, 'cluster')} behind a shut window, ${until}`;
}

/** Lines for under the status's message, which usually has the error already. */
export function rollbackLines({ rollback, rollbackError, history, message = '' }: RolloutStatus): string[] {
  const revision = contentRevisionOf(rollback?.toRevision ?? 0, history);
  const to = revision > 0 ? `revision ${revision}` : 'before the first revision';
  return [
    ...(rollback ? [`Back to ${to}: ${rollbackSummary(rollback)}.`] : []),
    ...(rollbackError && !message.includes(rollbackError) ? [rollbackError] : []),
  ];
}

/** How to ask for an undo, or to withdraw one that was refused. */
export function undoSteps(report: Report): string[] {
  const { namespace, name, phase, revision, undoRefused } = report;
  if (undoRefused)
    return [
      'The undo was refused. Revert the change at its source, or withdraw the request:',
      `  kubectl annotate policyrollout ${name} -n ${namespace} ${ROLLOUT_ANNOTATIONS.undo}- ${ROLLOUT_ANNOTATIONS.undoNow}-`,
    ];
  if (phase !== 'Halted') return [];
  return [
    'To put the clusters that got this revision back on what they had:',
    commandFor(report, 'undo', ` --revision ${revision}`),
  ];
}

export function stepsAfterRollback(report: Report, { halted, nonCompliant }: RollbackStatus): string[] {
  return [
    ...(halted
      ? [
          'The undo has halted, because restored clusters failed. To restore the rest all the same:',
          commandFor(report, 'undo', ' --now'),
        ]
      : []),
    ...(nonCompliant > 0
      ? ['Some restored clusters do not comply. "policy-propagator explain" says why.']
      : []),
    'The hub still has the change that was rolled back. Fix or revert it in Git, which begins a new revision.',
    'To deliver the same content again:',
    commandFor(report, 'retry'),
    ...(report.paused
      ? [
          'It is paused, which holds the next revision and not the rollback. To end that:',
          commandFor(report, 'resume'),
        ]
      : []),
  ];
}
