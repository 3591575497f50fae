import { describe, expect, it } from 'vitest';
import type { ClusterEvent } from '../../../src/api/automation.js';
import { formatTime } from '../../../src/api/time.js';
import { decideEveryEvent, violatingClusters } from '../../../src/automation/decide.js';
import { automationWith } from './fixtures.js';

const NOW = Date.UTC(2030, 0, 1);
/** Times are in seconds from now. */
const entry = (start: number, event: number): ClusterEvent => ({
  automationStartTime: formatTime(NOW + start * 1000),
  eventTime: formatTime(NOW + event * 1000),
});
const UNREADABLE: ClusterEvent = { ...entry(-1, -1), eventTime: 'soon' };

interface Case {
  readonly name: string;
  readonly delay?: number;
  readonly before?: ClusterEvent;
  readonly change?: ClusterEvent | null;
  readonly wakeInMs?: number;
}

function check({ delay, before, change, wakeInMs }: Case, violating: boolean): void {
  const automation = automationWith({ delayAfterRunSeconds: delay }, {}, before && { a: before });
  expect(decideEveryEvent(automation, violating ? ['a'] : [], NOW)).toEqual({
    fire: violating && change ? ['a'] : [],
    changes: new Map(change === undefined ? [] : [['a', change]]),
    wakeAt: wakeInMs && NOW + wakeInMs,
  });
}

describe('a violating cluster', () => {
  it.each<Case>([
    { name: 'fires without an entry', change: entry(0, 0) },
    { name: 'fires with an unreadable entry', before: UNREADABLE, change: entry(0, 0) },
    { name: 'does not fire again without a delay', before: entry(-99, -5) },
    { name: 'does not fire for a lasting violation', delay: 10, before: entry(-99, -99) },
    { name: 'waits within the delay', delay: 10, before: entry(-4, -2), wakeInMs: 6001 },
    { name: 'waits at the very end of the delay', delay: 10, before: entry(-10, -2), wakeInMs: 1 },
    { name: 'fires after the delay', delay: 10, before: entry(-11, -2), change: entry(0, 0) },
  ])('$name', (row) => check(row, true));
});

describe('a recovered cluster', () => {
  it.each<Case>([
    { name: 'is forgotten without a delay', before: entry(5, 5), change: null },
    { name: 'is forgotten when the delay ends', delay: 10, before: entry(-10, -2), change: null },
    { name: 'is forgotten if unreadable', delay: 10, before: UNREADABLE, change: null },
    { name: 'is noted', delay: 10, before: entry(-4, -4), change: entry(-4, 0), wakeInMs: 6001 },
    { name: 'is noted after the run', delay: 10, before: entry(0, 0), change: entry(0, 1), wakeInMs: 10_001 },
    { name: 'is noted only once', delay: 10, before: entry(-4, -2), wakeInMs: 6001 },
  ])('$name', (row) => check(row, false));
});

it('takes the named NonCompliant rows, sorted', () => {
  expect(
    violatingClusters({
      status: [
        { clustername: 'c', compliant: 'NonCompliant' },
        { clustername: 'b', compliant: 'Pending' },
        { compliant: 'NonCompliant' },
        { clustername: 'a', compliant: 'NonCompliant' },
      ],
    }),
  ).toEqual(['a', 'c']);
});

it('reads a retired mode as disabled, and any integer as a limit', () => {
  const automationDef = { name: 'n', secret: 's', policyViolationsLimit: 2n ** 60n };
  expect(automationWith({ mode: 'scan', automationDef }).spec).toMatchObject({
    mode: 'disabled',
    automationDef: { policyViolationsLimit: 2 ** 60 },
  });
});
