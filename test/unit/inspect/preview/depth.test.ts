import { afterAll, expect, test } from 'vitest';
import { ScratchFolder } from '../../../../src/sandbox/scratch-folder.js';
import * as make from '../../../support/objects.js';
import { command, objectOf, textOf } from './command.js';

const folder = new ScratchFolder();
afterAll(() => folder.remove());

/** The levels from the Policy down to its definition's `spec`. */
const OUTER_LEVELS = 6;

function fileOf(format: string, levels: number): string {
  const policy = make.policy(
    'p',
    make.templates({ ...make.definition({ value: 'DEEP' }), kind: 'OtherPolicy' }),
  );
  const deep = `${'{"a": '.repeat(levels - OUTER_LEVELS)}"leaf"${'}'.repeat(levels - OUTER_LEVELS)}`;
  const text = format === 'json' ? JSON.stringify(objectOf(policy)) : textOf([policy]);
  return folder.write(`input.${format}`, text.replace(/"?DEEP"?/, deep));
}

test.each(['json', 'yaml'])('%s of 500 levels is checked and rendered', async (format) => {
  const file = fileOf(format, 500);
  expect(await command('lint', file)).toMatchObject({ status: 0, out: expect.stringContaining('0 errors') });
  for (const output of ['yaml', 'json']) {
    const { status, out } = await command('render', '-f', file, '--cluster', 'dublin', '-o', output);
    expect(status).toBe(0);
    expect(out).toMatch(/ "?a"?: "?leaf/);
  }
});

test.each([
  ['json', 501],
  ['yaml', 501],
  ['json', 6000],
  ['yaml', 6000],
])('%s of %i levels is refused with its file and the cause', async (format, levels) => {
  const file = fileOf(format, levels);
  const [linted, rendered] = [await command('lint', file), await command('render', '-f', file)];
  expect([linted.status, rendered.status]).toEqual([1, 1]);
  expect(linted.out).toMatch(/input\.\w+:\d+:\d+: error: it nests more than 500 levels deep/);
  expect(rendered.err).toMatch(/^error: \S+input\.\w+:\d+:\d+: it nests more than 500 levels deep\n$/);
});
