import { expect, test } from 'vitest';
import type { JsonObject } from '../../../src/api/json.js';
import { ROLLOUT_ANNOTATIONS } from '../../../src/api/rollout-status.js';
import { parseRollout } from '../../../src/api/rollout.js';
import { pausing } from '../../../src/cli/rollout/actions.js';
import { rolloutText } from '../../../src/cli/rollout/text.js';
import { requireUndone, undoing } from '../../../src/cli/rollout/undo.js';
import { isObserved } from '../../../src/inspect/rollout/observed-rollout.js';
import { reportOf } from '../../../src/inspect/rollout/report.js';

const { undo, undoNow } = ROLLOUT_ANNOTATIONS;
const rollout = (status: JsonObject, annotations: JsonObject = {}, waves = [{ name: 'canary' }]) =>
  parseRollout({
    metadata: { namespace: 'policies', name: 'app', generation: 1, annotations },
    spec: { targetRef: { kind: 'Policy', name: 'app' }, waves },
    status: { observedGeneration: 1, phase: 'Halted', revision: 4, completedRevision: 3, ...status },
  });
const rolledBack = (staged: boolean) => ({
  phase: 'RolledBack',
  rollback: { cause: 'Requested', toRevision: 3, startedAt: '', staged, halted: false, pending: 2 },
});

test.each([
  ['neither waves nor', rollout({}, {}, [])],
  ['is invalid', rollout({ phase: 'Invalid' })],
  ['yet to see', { ...rollout({}), lags: true }],
  ['yet to see', rollout({}, { [ROLLOUT_ANNOTATIONS.retry]: 'new' })],
  ['no revision', rollout({ revision: 0, completedRevision: 0 })],
  ['No content from before', rollout({ phase: 'Complete', completedRevision: 4 })],
  ['already rolled back', rollout(rolledBack(false))],
])('an undo is refused with "%s"', (cause, given) => {
  expect(() => undoing(given, { now: true })).toThrow(cause);
});

test.each([
  [{}, { [undo]: '4' }, false],
  [{}, { [undo]: '3' }, true],
  [{ rollbackError: 'Some is not stored.' }, { [undo]: '4' }, false],
  [{ rollbackError: 'Revision 4 cannot be undone: no.' }, { [undo]: '4' }, true],
  [rolledBack(true), { [undo]: '4' }, true],
  [rolledBack(true), { [undoNow]: '4' }, false],
])('with the status %j, the annotations %j count as observed: %s', (status, annotations, expected) => {
  expect(isObserved(rollout(status, annotations))).toBe(expected);
});

test('an undo that a new revision overtakes is an error', () => {
  expect(() => requireUndone(rollout({}), rollout({ revision: 5 }))).toThrow('went on to revision 5');
});

test('a rollback offers no retry of deadlines, escapes its error, and is not stopped by a pause', () => {
  const given = rollout({ ...rolledBack(true), timedOut: true, rollbackError: 'bad \u001b[2J' });
  const text = rolloutText(reportOf(given));
  expect(text).not.toContain('restart the deadlines');
  expect(text).toContain('bad ');
  expect(text).not.toContain('\u001b[2J');
  expect(pausing(given, true).lines.join()).toContain('does not stop an undo');
});
