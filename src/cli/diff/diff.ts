import { isDeepStrictEqual } from 'node:util';
import { diffHub } from '../../inspect/preview/diff.js';
import { ACTIONS, type DiffAction, type Group } from '../../inspect/preview/groups.js';
import { readRollouts } from '../../inspect/preview/rollouts.js';
import { readView } from '../../inspect/source/hub-view.js';
import { withHub } from '../hub-flags.js';
import { escapeControls, readFiles, tell } from '../preview-io.js';
import { templateOptionsOf } from '../template-flags.js';
import { paint, plainText, print, progress, type Style } from '../terminal.js';
import { counted, someOf } from '../words.js';
import type { DiffFlags } from './flags.js';

const WORDS: Readonly<
  Record<DiffAction, { readonly heading: string; readonly total: string; readonly style: Style }>
> = {
  gain: { heading: 'would be added to', total: 'to add', style: 'green' },
  change: { heading: 'would change on', total: 'to change', style: 'yellow' },
  'may change': { heading: 'may change on', total: 'that may change', style: 'yellow' },
  lose: { heading: 'would be removed from', total: 'to remove', style: 'red' },
  keep: { heading: 'would be kept as it is on', total: 'to keep', style: 'magenta' },
  unknown: { heading: 'cannot be previewed for', total: 'unknown', style: 'magenta' },
};
const LINE_STYLES: Readonly<Record<string, Style>> = { '+': 'green', '-': 'red', '@': 'cyan' };

function textOf({ policy, action, clusters, notes, diff, rollout }: Group, above: Group | undefined): string {
  const repeats = diff.length > 0 && above?.policy === policy && isDeepStrictEqual(above.diff, diff);
  const { heading, style } = WORDS[action];
  const wave = rollout?.wave === undefined ? '' : ` in wave ${plainText(rollout.wave)}`;
  const lines = [
    `${paint('bold', plainText(policy))} ${paint(style, heading)} ${counted(clusters.length, 'cluster')}${wave}: ${plainText(someOf(clusters))}`,
    ...notes.map((note) => `  ${plainText(note)}`),
    ...(repeats ? ['  the lines are the same as above'] : diff).map((line) => {
      const lineStyle = LINE_STYLES[line.charAt(0)];
      return lineStyle ? paint(lineStyle, plainText(line)) : plainText(line);
    }),
  ];
  return `${lines.join('\n')}\n\n`;
}

function totalOf(groups: readonly Group[], action: DiffAction): number {
  return groups.reduce((sum, group) => sum + (group.action === action ? group.clusters.length : 0), 0);
}

async function show(groups: readonly Group[], format: DiffFlags['output']): Promise<void> {
  const totals = ACTIONS.map((action) => [action, totalOf(groups, action)] as const);
  if (format === 'json') {
    await print(
      `${escapeControls(JSON.stringify({ totals: Object.fromEntries(totals), groups }, null, 2))}\n`,
    );
  } else if (groups.length > 0) {
    for (const [index, group] of groups.entries()) await print(textOf(group, groups[index - 1]));
    const parts = totals
      .filter(([, count]) => count > 0)
      .map(([action, count]) => `${count} ${WORDS[action].total}`);
    await print(`Replicas: ${parts.join(', ')}.\n`);
  }
}

/** Resolves to the exit status. */
export async function diff(flags: DiffFlags): Promise<number> {
  const files = await readFiles(flags);
  const meter = progress('Reading the hub');
  const { groups, notes } = await withHub(flags, async ({ client, namespace }) => {
    const [view, base] = await Promise.all([
      readView({ client, files, namespace }),
      files && readView({ client }),
    ]);
    const { rollouts, notes: doubts } = await readRollouts(view);
    const request = { view, base, rollouts, templates: templateOptionsOf(flags), showStale: flags.showStale };
    const found = await diffHub(request, (done) => meter.update(`Compared ${done} policies`));
    return { groups: found, notes: [...view.notes, ...doubts] };
  }).finally(() => meter.done());

  for (const note of notes) tell('note', note);
  await show(groups, flags.output);
  const unknown = totalOf(groups, 'unknown');
  if (unknown === 0) return groups.length > 0 ? 1 : 0;
  tell('error', `${counted(unknown, 'replica')} could not be previewed`);
  return 2;
}
