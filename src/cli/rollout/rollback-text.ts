// What `rollout status` says of rollbacks and maintenance windows. Nothing here is escaped.
import { contentRevisionOf } from '../../api/rollout-history.js';
import type { RollbackStatus, RolloutStatus } from '../../api/rollout-status.js';
import { counted } from '../words.js';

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
