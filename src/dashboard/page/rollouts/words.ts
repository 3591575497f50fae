// What the page says of each step.
import type { Step } from '../../../inspect/rollout/step.js';
import type { RolloutView } from '../../rollouts/wire.js';
import { count, counted, moment } from '../format.js';

export interface StepWords {
  readonly title: string;
  readonly text: string;
  /** The operator's own words for the cause. They take the place of the command that would print them. */
  readonly quote?: string;
}

const RELATIVE = new Intl.RelativeTimeFormat('en');
const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

/** Such as `Jan 4, 2027, 6:00 AM (in 3 hours)`. */
function futureMoment(time: string, now: number): string {
  const leftMs = Date.parse(time) - now;
  if (!(leftMs > 0)) return moment(time);
  const [unit, unitMs] = UNITS.find(([, ms]) => leftMs >= 2 * ms) ?? UNITS[2];
  return `${moment(time)} (${RELATIVE.format(Math.max(Math.round(leftMs / unitMs), 1), unit)})`;
}

function namesOf(names: readonly string[], total: number): string {
  if (names.length === 0) return '';
  return `: ${names.join(', ')}${total > names.length ? ` and ${count(total - names.length)} more` : ''}`;
}

export function wordsOf(step: Step, { revision, heldRemovals, texts }: RolloutView, now: number): StepWords {
  const why = texts ? 'The operator says:' : 'To see why:';
  switch (step.kind) {
    case 'unobserved':
      return {
        title: 'Waiting for the operator',
        text: 'It has yet to see the latest change to this rollout or its policies.',
      };
    case 'invalid':
      return {
        title: 'Waiting for a fix to the rollout',
        text: `Its spec or status cannot be read, so every change and removal is held. ${why}`,
        quote: texts?.invalid,
      };
    case 'no-policy':
      return {
        title: 'It governs no policy',
        text: 'Its target does not exist or is empty, or another rollout comes first.',
      };
    case 'snapshot-error':
      return {
        title: 'The content for a rollback cannot be stored or read',
        text: `With onFailure: Rollback, a revision is held until it can be stored. ${why}`,
        quote: texts?.snapshotError,
      };
    case 'reports':
      return {
        title: `Waiting for reports from ${counted(step.clusters, 'cluster')}`,
        text:
          step.wave === undefined
            ? 'A restored cluster has yet to say whether it complies again.'
            : `The wave ${step.wave} needs a Compliant report from each cluster that has the change.`,
      };
    case 'wave-emptied':
      return {
        title: `All clusters have left the wave ${step.wave}`,
        text: 'Nothing has shown the change to be good. Edit the policy, or go on without them:',
      };
    case 'soak':
      return {
        title: `Soaking until ${futureMoment(step.until, now)}`,
        text: 'The wave succeeds then. A cluster that relapses starts the soak again.',
      };
    case 'window':
      return {
        title: `Waiting for a maintenance window on ${counted(step.clusters, 'cluster')}`,
        text: step.opensAt
          ? `The next opening is ${futureMoment(step.opensAt, now)}.`
          : 'No opening is in sight. Ask whoever manages the MaintenanceWindows.',
      };
    case 'undo-halted':
      return {
        title: 'The undo has halted',
        text: 'Restored clusters have failed. To restore the rest all the same:',
      };
    case 'restored-violations':
      return {
        title: 'Some restored clusters do not comply',
        text: 'Their cells on the Fleet tab say why.',
      };
    case 'rolled-back':
      return {
        title: 'Waiting for a fix in Git',
        text: 'The hub still has the change that was rolled back. Fix or revert it, which begins a new revision. If it was good after all, deliver it again:',
      };
    case 'template-errors':
      return {
        title: 'Waiting for a fix to a template',
        text: 'Clusters with a template error keep their last good replica until the template renders.',
      };
    case 'violations':
      return {
        title: 'Waiting for a fix',
        text: 'Fix the clusters that do not comply, or edit or revert the policy.',
      };
    case 'undo-refused':
      return {
        title: 'The undo was refused',
        text: 'Revert the change at its source, or withdraw the request:',
      };
    case 'undo':
      return {
        title: 'Going back',
        text: `To put the clusters that got revision ${revision} back on what they had:`,
      };
    case 'timed-out':
      return {
        title: 'Clusters missed their deadline or were lost',
        text: 'To restart the deadlines, and go on without lost clusters:',
      };
    case 'paused':
      return {
        title: 'Paused',
        text: step.isRolledBack
          ? 'That holds the next revision, and not the rollback. To resume:'
          : 'No change is delivered. To resume:',
      };
    case 'approval':
      return {
        title: `Waiting for approval of the wave ${step.wave}`,
        text: `To approve it for revision ${revision}:`,
      };
    case 'removals':
      return {
        title: 'Waiting for approval of removals',
        text: `They are held for ${counted(step.clusters, 'cluster')}${namesOf(heldRemovals, step.clusters)}. To approve them:`,
      };
  }
}
