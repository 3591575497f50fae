import { readFileSync } from 'node:fs';
import { expect, test } from 'vitest';
import { FUNCTIONS } from '../../../src/templates/functions/library.js';
import { renderDefinition } from './harness.js';

const manual = readFileSync(new URL('../../../docs/templates.md', import.meta.url), 'utf8');
const rows = manual
  .slice(manual.indexOf('\n## Functions'))
  .split('\n')
  .filter((line) => line.startsWith('|'))
  .map((line) =>
    line
      .split('|')
      .slice(1, line.startsWith('| `') ? 2 : 3)
      .join(),
  );
const documented = rows.flatMap((row) => [...row.matchAll(/`(\w+)[^`]*`/g)].map(([, name]) => name));

test('the manual lists every function once, and no other', () => {
  expect(documented.toSorted()).toEqual([...FUNCTIONS.keys()].sort());
});

test.each([
  ['{{hub if false hub}}{{hub NAME hub}}{{hub end hub}}'],
  ['<<hub #if false hub>><<hub NAME 1 hub>><<hub /if hub>>'],
])('every function is known to %s', async (template) => {
  const isUnknown = async (name: string) =>
    /not defined|unknown function|no function/.test(
      JSON.stringify(await renderDefinition({ value: template.replace('NAME', name) })),
    );
  expect(await isUnknown('noSuchFunction')).toBe(true);
  for (const name of FUNCTIONS.keys()) expect([name, await isUnknown(name)]).toEqual([name, false]);
});
