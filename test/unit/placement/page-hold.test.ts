import { expect, it } from 'vitest';
import { holdSelection, type HeldSelection } from '../../../src/placement/page-hold.js';

/** Each step is a time, and the pages as letters between bars. */
it.each<[string, [number, string][], string]>([
  [
    'drops a cluster from a lone page at once',
    [
      [0, 'ab'],
      [1, 'a'],
    ],
    'a',
  ],
  [
    'holds one that leaves one of two pages',
    [
      [0, 'ab|c'],
      [1, 'a|c'],
      [5000, 'a|c'],
    ],
    'abc',
  ],
  [
    'lets it go after five seconds, whatever changed meanwhile',
    [
      [0, 'ab|c'],
      [1, 'a|c'],
      [4000, 'a|cd'],
      [5001, 'a|cd'],
    ],
    'acd',
  ],
  [
    'holds those of a deleted second page',
    [
      [0, 'a|b'],
      [1, 'a'],
      [2, 'a'],
    ],
    'ab',
  ],
  [
    'ends the hold when the cluster arrives',
    [
      [0, 'ab|c'],
      [1, 'a|c'],
      [2, 'a|bc'],
      [9000, 'a|bc'],
    ],
    'abc',
  ],
  [
    'starts afresh when it leaves again',
    [
      [0, 'ab|c'],
      [1, 'a|c'],
      [2, 'a|bc'],
      [4000, 'a|c'],
      [8999, 'a|c'],
    ],
    'abc',
  ],
  [
    'times each cluster by itself',
    [
      [0, 'ab|c'],
      [1, 'a|c'],
      [3000, 'a|'],
      [5001, 'a|'],
    ],
    'ac',
  ],
  ['collapses duplicates', [[0, 'aa|a']], 'a'],
])('%s', (_, steps, expected) => {
  let selection: HeldSelection | undefined;
  for (const [now, pages] of steps)
    selection = holdSelection(
      selection,
      pages.split('|').map((page) => [...page]),
      now,
    );
  expect([...(selection?.clusters ?? [])].sort().join('')).toBe(expected);
});
