// What `rollout status` says of the next steps. Nothing here is escaped.
import type { RemovalsStatus, RolloutStatus } from '../../api/rollout-status.js';
import type { Step } from '../../inspect/rollout/step.js';
import { counted } from '../words.js';

/** Such as `25 clusters: a, b and 23 more`. */
export function sampleText({ clusters, sample = [] }: Pick<RemovalsStatus, 'clusters' | 'sample'>): string {
  const more = clusters > sample.length ? ` and ${clusters - sample.length} more` : '';
  return counted(clusters, 'cluster') + (sample.length > 0 ? `: ${sample.join(', ')}${more}` : '');
}

/** There are none for a step that the lines above, or the table of waves, already tell of. */
function sentencesOf(step: Step, { removals }: RolloutStatus): string[] {
  switch (step.kind) {
    case 'unobserved':
    case 'invalid':
    case 'snapshot-error':
    case 'reports':
    case 'wave-emptied':
    case 'window':
      return [];
    case 'no-policy':
      return ['It governs no policy: its target does not exist or is empty, or another rollout comes first.'];
    case 'soak':
      return [`The soak ends at ${step.until}, unless a cluster relapses.`];
    case 'undo-halted':
      return ['The undo has halted, because restored clusters failed. To restore the rest all the same:'];
    case 'restored-violations':
      return ['Some restored clusters do not comply. "policy-propagator explain" says why.'];
    case 'rolled-back':
      return [
        'The hub still has the change that was rolled back. Fix or revert it in Git, which begins a new revision.',
        'To deliver the same content again:',
      ];
    case 'template-errors':
      return ['Clusters with a template error keep their last good replica until the template renders.'];
    case 'violations':
      return ['Fix the clusters that do not comply, or edit or revert the policy.'];
    case 'undo-refused':
      return ['The undo was refused. Revert the change at its source, or withdraw the request:'];
    case 'undo':
      return ['To put the clusters that got this revision back on what they had:'];
    case 'timed-out':
      return ['To restart the deadlines, and go on without lost clusters:'];
    case 'paused':
      return step.isRolledBack
        ? ['It is paused, which holds the next revision and not the rollback. To end that:']
        : ['It is paused, so no change is delivered. To go on:'];
    case 'approval':
      return [`To approve the wave ${step.wave}:`];
    case 'removals':
      return [`Removals are held for ${sampleText(removals ?? step)}. To approve them:`];
  }
}

export function stepLines(step: Step, status: RolloutStatus): string[] {
  const sentences = sentencesOf(step, status);
  return sentences.length > 0 && 'command' in step ? [...sentences, `  ${step.command}`] : sentences;
}
