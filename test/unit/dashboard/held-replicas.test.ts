import { expect, it } from 'vitest';
import { HeldReplicas } from '../../../src/replicated-policy/held-replicas.js';

it('tells of changed answers only, and has none once the term is over', () => {
  const holds = new HeldReplicas();
  const heard: (boolean | undefined)[] = [];
  holds.subscribe((key) => heard.push(holds.isHeld(key)));
  const term = holds.beginTerm();
  for (const isHeld of [false, false, true, true]) term.note('a/ns.p', isHeld);
  term.stop();
  term.note('a/ns.p', true);
  expect(heard).toEqual([false, true, undefined]);
  expect(term.footprint).toBe(0);
});
