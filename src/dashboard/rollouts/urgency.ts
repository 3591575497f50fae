import { compareText } from '../../api/object.js';
import type { Step } from '../../inspect/rollout/step.js';
import type { RolloutView } from './wire.js';

const STANDINGS: readonly RolloutView['standing'][] = ['needs-person', 'under-way', 'complete'];
const PHASES: readonly RolloutView['phase'][] = [
  'Halted',
  'RolledBack',
  'Invalid',
  'AwaitingApproval',
  'Paused',
  'Progressing',
  'Complete',
  undefined,
];

function needsPerson(step: Step, phase: RolloutView['phase']): boolean {
  switch (step.kind) {
    case 'unobserved':
    case 'reports':
    case 'soak':
      return false;
    case 'window':
      return step.opensAt === undefined;
    case 'paused':
      // A pause holds nothing until there is a change.
      return phase !== 'Complete';
    default:
      return true;
  }
}

export function standingOf(phase: RolloutView['phase'], steps: readonly Step[]): RolloutView['standing'] {
  if (steps.some((step) => needsPerson(step, phase))) return 'needs-person';
  return phase === 'Complete' && steps.every(({ kind }) => kind === 'paused') ? 'complete' : 'under-way';
}

export function mostUrgentFirst(left: RolloutView, right: RolloutView): number {
  return (
    STANDINGS.indexOf(left.standing) - STANDINGS.indexOf(right.standing) ||
    PHASES.indexOf(left.phase) - PHASES.indexOf(right.phase) ||
    compareText(left.key, right.key)
  );
}
