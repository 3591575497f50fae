import { expect, test } from 'vitest';
import { lookOfRollout } from '../../../../src/dashboard/page/rollout.js';

test('a badge names the phase, the wave and held removals, and a finished rollout has none', () => {
  expect(lookOfRollout({ phase: 'Halted', wave: 'canary', removalsHeld: true })).toMatchObject({
    label: 'Halted: canary, removals held',
    tone: 'bad',
  });
  expect(lookOfRollout({ phase: 'Complete', removalsHeld: true })?.label).toBe('Removals held');
  expect(lookOfRollout({ phase: 'Complete', removalsHeld: false, keepsLastGood: true })?.label).toBe(
    'Last good kept',
  );
  expect(lookOfRollout({ phase: 'Complete', removalsHeld: false })).toBeUndefined();
});
