import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import { ScratchFolder } from '../../dist/sandbox/scratch-folder.js';
import { count, progress } from '../history/report.js';
import { cluster, LAYOUTS, manifestOf } from './layouts.js';
import { reportGrowth, run } from './run.js';

const FACTOR = 4;
const TARGET = 5;

export function writeLayout(folder, layout, policies) {
  mkdirSync(folder, { recursive: true });
  const files = [['cluster-0', 'cluster-1'].map(cluster), ...LAYOUTS[layout](policies)];
  for (const [index, objects] of files.entries())
    writeFileSync(
      join(folder, `${index}.yaml`),
      objects.map((one) => stringify(manifestOf(one), { version: '1.1' })).join('---\n'),
    );
}

/** Measures `render` and `lint`, which need no hub. */
export async function measureFiles({ policies, layouts }) {
  const scratch = new ScratchFolder();
  const sizes = [policies, policies * FACTOR];
  try {
    for (const layout of layouts) {
      progress(`measuring the layout "${layout}"`);
      const times = { render: [], lint: [] };
      for (const size of sizes) {
        const folder = join(scratch.path, `${layout}-${size}`);
        writeLayout(folder, layout, size);
        times.render.push(await run(['render', '-f', folder], { prints: 'namespace: cluster-1' }));
        times.lint.push(await run(['lint', folder], { prints: '\n0 errors' }));
      }
      for (const [command, [small, large]] of Object.entries(times))
        reportGrowth(
          `${command} of ${sizes.map(count).join(' and ')} policies, ${layout}`,
          small,
          large,
          TARGET,
        );
    }
  } finally {
    scratch.remove();
  }
}
