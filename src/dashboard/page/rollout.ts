import type { RolloutBadge } from '../fleet/wire.js';
import type { Look } from './states.js';

/** A rollout and each of its waves can be in these phases. */
export const ACTIVE_PHASES = {
  Progressing: { label: 'Rolling out', glyph: '▸', tone: 'wait' },
  AwaitingApproval: { label: 'Needs approval', glyph: '?', tone: 'warn' },
} as const satisfies Record<string, Look>;

const PHASES: Readonly<Record<RolloutBadge['phase'], Look | undefined>> = {
  ...ACTIVE_PHASES,
  Complete: undefined,
  Paused: { label: 'Paused', glyph: '‖', tone: 'warn' },
  Halted: { label: 'Halted', glyph: '✕', tone: 'bad' },
  RolledBack: { label: 'Rolled back', glyph: '↶', tone: 'bad' },
  Invalid: { label: 'Invalid rollout', glyph: '!', tone: 'fault' },
};

const KEPT: Look = { label: 'Last good kept', glyph: '!', tone: 'fault' };
const HELD: Look = { label: 'Removals held', glyph: '‖', tone: 'warn' };

export interface RolloutLook extends Look {
  /** The most pressing part of the label, in a word or three. */
  readonly brief: string;
}

/** `undefined` where nothing is under way or held. */
export function lookOfRollout(rollout: RolloutBadge | undefined): RolloutLook | undefined {
  if (!rollout) return undefined;
  const { phase, wave, removalsHeld, keepsLastGood } = rollout;
  const moving = PHASES[phase];
  const [first, ...rest] = [
    ...(moving ? [{ ...moving, label: wave ? `${moving.label}: ${wave}` : moving.label }] : []),
    ...(keepsLastGood ? [KEPT] : []),
    ...(removalsHeld ? [HELD] : []),
  ];
  if (!first) return undefined;
  const label = [first.label, ...rest.map((look) => look.label.toLowerCase())].join(', ');
  return { ...first, label, brief: (moving ?? first).label };
}
