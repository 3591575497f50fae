import { expect, test } from 'vitest';
import { markdownOf } from '../../../../src/cli/diff/markdown.js';
import type { Group } from '../../../../src/inspect/preview/groups.js';

const group = (fields: Partial<Group>): Group => ({
  policy: 'team/p',
  action: 'change',
  clusters: ['a'],
  notes: [],
  diff: ['-a', '+b'],
  ...fields,
});
const comment = (groups: readonly Group[], notes: readonly string[] = []): string =>
  markdownOf({ groups, notes, policies: 1, clusters: 1, compared: 'this with that' });

/** What CommonMark leaves outside fenced blocks and code spans. It throws for a fence that is left open. */
function proseOf(markdown: string): string {
  let fence = '';
  const prose = markdown.split(/\r\n?|\n/).filter((line) => {
    const [, run = '', rest = ''] = /^ {0,3}(`{3,})(.*)$/.exec(line) ?? [];
    if (!fence) return (fence = run) === '';
    if (run.length >= fence.length && rest.trim() === '') fence = '';
    return false;
  });
  if (fence) throw new Error('A fence is left open.');
  return prose.map((line) => line.replace(/`[^`|]+`/g, 'CODE')).join('\n');
}

test('a comment has the totals, a table and the lines', () => {
  expect(comment([group({})]).split('\n\n')).toEqual([
    '<!-- policy-propagator diff -->',
    '### Policy changes',
    '**Replicas: 1 to change.**',
    'Compared this with that.',
    '| Policy or object | Change |\n| --- | --- |\n| `team/p` | would change on 1 cluster: `a` |',
    '#### `team/p` would change on 1 cluster: `a`',
    '```diff\n-a\n+b\n```\n',
  ]);
  expect(comment([])).toContain('**Nothing differs.**\n\nCompared this with that.');
});

test.each([
  '```',
  ' ````` ',
  'a\n```\n@someone',
  'a\r```\r@someone',
  '` @someone `',
  'a | @someone',
  '\\| <img>',
  '</details> #1',
])('the text %j stays in code', (text) => {
  const withText = (one: string) =>
    comment(
      [
        group({
          policy: one,
          clusters: [one],
          notes: [one],
          diff: [` ${one}`, '+@someone'],
          rollout: { wave: one, holds: [] },
        }),
      ],
      [one],
    );
  expect(proseOf(withText(text))).toBe(proseOf(withText('plain')));
});

test('a huge change fits a comment, which counts all of it and says what it left out', () => {
  const long = ['`'.repeat(900), ...Array.from({ length: 300 }, () => `+${'😀'.repeat(400)}`)];
  const groups = Array.from({ length: 600 }, (_, index) =>
    group({
      policy: `team/${'p'.repeat(40)}${index}`,
      diff: index < 5 ? long : ['+a'],
      notes: index < 5 ? long : [],
    }),
  );
  const text = comment(groups, long);
  expect(Buffer.byteLength(text)).toBeLessThan(65_536);
  expect(Buffer.from(text).toString()).toBe(text);
  expect(text).toContain('more characters)');
  const prose = proseOf(text);
  expect(prose).toContain('Replicas: 600 to change.');
  for (const part of ['notes', 'lines']) expect(prose).toMatch(new RegExp(`Left out: \\d+ more ${part}`));
  expect(prose).toContain(`Left out: ${600 - prose.match(/^\| CODE/gm)!.length} more rows.`);
  expect(prose).toContain(`the details of ${600 - prose.match(/^####/gm)!.length} more changes.`);
});
