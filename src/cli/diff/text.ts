import { isDeepStrictEqual } from 'node:util';
import type { Differences } from '../../inspect/preview/differences.js';
import type { Group } from '../../inspect/preview/groups.js';
import { paint, paintDiffLine, plainText } from '../terminal.js';
import { counted, someOf } from '../words.js';
import { bodyOf, holdText, OBJECT_WORDS, totalLines, WORDS } from './report.js';

function paragraph(heading: string, { notes, diff }: Pick<Group, 'notes' | 'diff'>): string {
  const lines = diff.map(paintDiffLine);
  return `${[heading, ...notes.map((note) => `  ${plainText(note)}`), ...lines].join('\n')}\n\n`;
}

function textOf(
  { policy, action, clusters, notes, diff, rollout, window }: Group,
  above: Group | undefined,
): string {
  const repeats = diff.length > 0 && above?.policy === policy && isDeepStrictEqual(above.diff, diff);
  const { heading, style } = WORDS[action];
  const wave = rollout?.wave === undefined ? '' : ` in wave ${plainText(rollout.wave)}`;
  return paragraph(
    `${paint('bold', plainText(policy))} ${paint(style, heading)} ${counted(clusters.length, 'cluster')}${wave}${holdText({ rollout, window })}: ${plainText(someOf(clusters))}`,
    { notes, diff: repeats ? ['  the lines are the same as above'] : diff },
  );
}

/** For a terminal, a paragraph at a time. It gives nothing where nothing differs. */
export function* paragraphsOf(differences: Differences): Generator<string> {
  const { groups, objects = [] } = differences;
  for (const object of objects) {
    const { heading, style } = OBJECT_WORDS[object.action];
    const subject = paint('bold', plainText(`${object.kind} ${object.name}`));
    yield paragraph(`${subject} ${paint(style, heading)}`, bodyOf(object, groups));
  }
  for (const [index, group] of groups.entries()) yield textOf(group, groups[index - 1]);
  for (const line of totalLines(differences)) yield `${line}\n`;
}
