import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { projectPath } from '../../dist/api/project-path.js';
import { count, progress, result } from './report.js';
import { timeOfEvent } from './seed.js';

const TARGET_SECONDS = 10;
const RUNS = 3;
const QUARTERS = 8;

async function run(url, args) {
  const start = performance.now();
  const child = spawn(process.execPath, [projectPath('bin/policy-propagator.js'), 'report', ...args], {
    env: { DATABASE_URL: url },
    stdio: ['ignore', 'pipe', 'inherit'],
  });
  let bytes = 0;
  child.stdout.on('data', (chunk) => (bytes += chunk.length));
  const [status] = await once(child, 'close');
  if (status !== 0) throw new Error(`report ${args.join(' ')} ended with ${status}`);
  return { seconds: (performance.now() - start) / 1000, bytes };
}

/** Times the real command, from its start until its last byte. */
export async function measureComplianceReport(url, sizes) {
  const between = (first) => [
    '--since',
    timeOfEvent(first, sizes),
    '--until',
    timeOfEvent(sizes.events, sizes),
  ];
  const quarter = between(Math.floor((sizes.events * (QUARTERS - 1)) / QUARTERS));
  for (const [name, args] of [
    ['the last quarter as a table', quarter],
    ['the last quarter as HTML', [...quarter, '-o', 'html']],
    ['the last quarter as CSV, with every violation', [...quarter, '-o', 'csv']],
    ['the last quarter for one cluster', [...quarter, '--cluster', 'cluster-1']],
    ['all events as a table', between(0)],
  ]) {
    progress(`reporting ${name}`);
    const runs = [];
    while (runs.length < RUNS) runs.push(await run(url, args));
    const { seconds, bytes } = runs.sort((left, right) => left.seconds - right.seconds)[RUNS >> 1];
    result(
      `report, ${name}: ${seconds.toFixed(1)} s for ${count(bytes / 1000)} kB`,
      seconds < TARGET_SECONDS,
    );
  }
}
