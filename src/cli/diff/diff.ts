import {
  differencesFromHub,
  differencesOfTrees,
  type Differences,
  type DiffSettings,
} from '../../inspect/preview/differences.js';
import { ACTIONS } from '../../inspect/preview/groups.js';
import { withHub } from '../hub-flags.js';
import { escapeControls, readFiles, tell } from '../preview-io.js';
import { templateOptionsOf } from '../template-flags.js';
import { print, progress } from '../terminal.js';
import { counted } from '../words.js';
import type { DiffFlags } from './flags.js';
import { markdownOf } from './markdown.js';
import { readTrees } from './read-trees.js';
import { differs, totalOf, type Report } from './report.js';
import { paragraphsOf } from './text.js';

function scopeOf({ policies, clusters }: Differences): string {
  return `${policies} ${policies === 1 ? 'policy' : 'policies'} and ${counted(clusters, 'cluster')}`;
}

/** Shows progress for as long as the comparison runs. */
function metered(
  flags: DiffFlags,
  compare: (settings: DiffSettings) => Promise<Differences>,
): Promise<Differences> {
  const meter = progress('Reading');
  return compare({
    templates: templateOptionsOf(flags),
    showStale: flags.showStale,
    onProgress: (text) => meter.update(text),
  }).finally(() => meter.done());
}

async function compareWithHub(flags: DiffFlags): Promise<Report> {
  const files = await readFiles(flags);
  const { fieldManager } = flags;
  const found = await metered(flags, (settings) =>
    withHub(flags, (hub) => differencesFromHub({ ...hub, files, fieldManager }, settings)),
  );
  const compared = files
    ? `${counted(files.length, 'object')} in the files with the hub, which would then have ${scopeOf(found)}`
    : `the hub's replicas with what its ${scopeOf(found)} call for`;
  return { ...found, compared };
}

async function compareWithBase(paths: readonly string[], flags: DiffFlags): Promise<Report> {
  const { base, head, notes } = await readTrees(paths, flags);
  const isLive = flags.live || flags.kubeconfig !== undefined || flags.context !== undefined;
  const found = await metered(flags, (settings) =>
    isLive
      ? withHub(flags, ({ client, namespace }) =>
          differencesOfTrees({ base, head, namespace }, client, settings),
        )
      : differencesOfTrees({ base, head, namespace: flags.namespace || 'default' }, undefined, settings),
  );
  const sides = `${counted(head.length, 'object')} in the files with ${base.length} in the base`;
  const compared = `${sides}, ${isLive ? 'over the hub' : 'without a hub'}, for ${scopeOf(found)}`;
  return { ...found, compared, notes: [...notes, ...found.notes] };
}

async function show(report: Report, format: DiffFlags['output']): Promise<void> {
  const { groups, objects } = report;
  if (format === 'json') {
    const totals = Object.fromEntries(ACTIONS.map((action) => [action, totalOf(groups, action)]));
    await print(`${escapeControls(JSON.stringify({ totals, groups, objects }, null, 2))}\n`);
  } else if (format === 'markdown') {
    await print(markdownOf(report));
  } else {
    for (const paragraph of paragraphsOf(report)) await print(paragraph);
  }
}

/** Resolves to the exit status. */
export async function diff(flags: DiffFlags): Promise<number> {
  const report = await (flags.base ? compareWithBase(flags.base, flags) : compareWithHub(flags));
  for (const note of report.notes) tell('note', note);
  await show(report, flags.output);
  tell('note', `compared ${report.compared}${differs(report) ? '' : ': nothing differs'}`);
  const unknown = totalOf(report.groups, 'unknown');
  if (unknown === 0) return differs(report) ? 1 : 0;
  tell('error', `${counted(unknown, 'replica')} could not be previewed`);
  return 2;
}
