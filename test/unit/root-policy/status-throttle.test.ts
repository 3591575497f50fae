import { expect, test } from 'vitest';
import { StatusThrottle } from '../../../src/root-policy/status-throttle.js';

function report(gate: StatusThrottle, count: number, now: number) {
  for (let index = 0; index < count; index++) gate.countReport(now);
}

test('a hundred reports at once hold up no root', () => {
  const gate = new StatusThrottle();
  report(gate, 100, 0);
  expect([gate.enter('a', 0), gate.enter('b', 0)]).toEqual([0, 0]);
});

test('in a flood roots take turns with a rest after each, and all go once it is over', () => {
  const gate = new StatusThrottle();
  const mayWrite = (key: string, now: number) => (report(gate, 200, now), gate.enter(key, now) === 0);
  expect(['a', 'b', 'c'].map((key) => mayWrite(key, 0))).toEqual([true, false, false]);
  gate.leave('a', 20);
  expect(mayWrite('b', 199)).toBe(false);
  expect(['a', 'c', 'b'].map((key) => mayWrite(key, 200))).toEqual([false, false, true]);
  gate.leave('b', 300);

  for (const key of ['a', 'c']) {
    expect(gate.enter(key, 400)).toBe(0);
    gate.leave(key, 400);
  }
  expect(gate.footprint).toBe(0);
});

test('does not take the silence during its own slow write for the end of the flood', () => {
  const gate = new StatusThrottle();
  for (let count = 0; count < 200; count++) gate.countReport(0);
  expect(gate.enter('a', 0)).toBe(0);
  expect(gate.enter('b', 900)).toBeGreaterThan(0);
  gate.leave('a', 1000);
  for (let count = 0; count < 20; count++) gate.countReport(1010);
  expect(gate.enter('b', 2500)).toBeGreaterThan(0);
  expect(gate.enter('b', 3100)).toBe(0);
});

test.each([
  { rows: 200, gapMs: 40, isHeld: false },
  { rows: 1000, gapMs: 40, isHeld: true },
  { rows: 200, gapMs: 200, isHeld: false },
  { rows: 1000, gapMs: 200, isHeld: true },
])(
  'ten roots of $rows rows, with a report every $gapMs ms, take turns: $isHeld',
  ({ rows, gapMs, isHeld }) => {
    const gate = new StatusThrottle();
    for (let now = 0; now <= 5000; now += gapMs) {
      gate.countReport(now);
      if (now % 1000 === 0) gate.countRows(10 * rows, now);
    }
    expect(gate.enter('a', 5000)).toBe(0);
    expect(gate.enter('b', 5000) > 0).toBe(isHeld);
  },
);

test.each([
  { rows: 200, isHeld: false },
  { rows: 2000, isHeld: true },
])('ten roots of $rows rows take turns between bursts of reports: $isHeld', ({ rows, isHeld }) => {
  const gate = new StatusThrottle();
  gate.countRows(10 * rows, 0);
  report(gate, 200, 0);
  expect(gate.enter('a', 2000)).toBe(0);
  expect(gate.enter('b', 2000) > 0).toBe(isHeld);
  gate.leave('a', 2100);
  expect(['c', 'b'].map((key) => gate.enter(key, 3000))).toEqual([0, 0]);
});
