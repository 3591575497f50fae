import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, test } from 'vitest';
import {
  Capacity,
  EvaluationBudget,
} from '../../../../src/standalone/providers/configuration-policy/budget.js';
import { wantsByText } from '../../../../src/standalone/providers/configuration-policy/possible-wants.js';

const MIB = 2 ** 20;
const { signal } = new AbortController();

test('a large evaluation waits for memory without its value, and a small one does not wait', async () => {
  const capacity = new Capacity();
  const [shared, exempt, waiting, small] = [0, 1, 2, 3].map(() => new EvaluationBudget(capacity, { signal }));
  await shared.keep(32 * MIB);
  await exempt.keep(90 * MIB);
  let made = 0;
  const held = waiting.hold(async () => `${++made}`.repeat(3 * MIB));
  await small.keep(MIB);
  await nextTurn();
  expect(made).toBe(1);
  exempt.close();
  expect((await held)[0]).toBe('2');
});

test('a wait for memory ends with its signal', async () => {
  const [capacity, abort] = [new Capacity(), new AbortController()];
  await new EvaluationBudget(capacity, { signal }).keep(90 * MIB);
  const waiting = new EvaluationBudget(capacity, { signal: abort.signal }).keep(90 * MIB);
  await nextTurn();
  abort.abort(new Error('stopped'));
  await expect(waiting).rejects.toThrow('stopped');
});

test('many entries over many named namespaces may want their objects in any namespace', () => {
  const names = Array.from({ length: 1000 }, (_, index) => `n${index}`);
  const entries = names.map((name) => ({ objectDefinition: { kind: 'A', metadata: { name } } }));
  const wants = wantsByText({ spec: { namespaceSelector: { include: names }, 'object-templates': entries } });
  expect(wants).toEqual(names.map((name) => ({ kind: 'A', name, isCertain: false })));
});
