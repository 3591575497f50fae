import type { RolloutBadge } from '../wire.js';
import type { Look } from './states.js';

const PHASES: Readonly<Record<RolloutBadge['phase'], Look | undefined>> = {
  Complete: undefined,
  Progressing: { label: 'Rolling out', glyph: '▸', tone: 'wait' },
  AwaitingApproval: { label: 'Needs approval', glyph: '?', tone: 'warn' },
  Paused: { label: 'Paused', glyph: '‖', tone: 'warn' },
  Halted: { label: 'Halted', glyph: '✕', tone: 'bad' },
  Invalid: { label: 'Invalid rollout', glyph: '!', tone: 'fault' },
};

/** `undefined` where nothing is under way or held. */
export function lookOfRollout(rollout: RolloutBadge | undefined): Look | undefined {
  if (!rollout) return undefined;
  const { phase, wave, removalsHeld } = rollout;
  const look = PHASES[phase];
  if (!look) return removalsHeld ? { label: 'Removals held', glyph: '‖', tone: 'warn' } : undefined;
  return {
    ...look,
    label: `${look.label}${wave ? `: ${wave}` : ''}${removalsHeld ? ', removals held' : ''}`,
  };
}
