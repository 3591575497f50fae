import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { text } from 'node:stream/consumers';
import { projectPath } from '../../dist/api/project-path.js';
import { result } from '../history/report.js';

const PROGRAM = [
  '--import',
  new URL('usage.js', import.meta.url).href,
  projectPath('bin/policy-propagator.js'),
];

/** Runs a command as a user would, and gives its times in seconds. It rejects unless the command did its work. */
export async function run(args, { status: wanted = 0, prints }) {
  const started = performance.now();
  const child = spawn(process.execPath, [...PROGRAM, ...args], { stdio: ['ignore', 'pipe', 'pipe', 'pipe'] });
  const [[status], out, err, usage] = await Promise.all([
    once(child, 'close'),
    ...child.stdio.slice(1).map(text),
  ]);
  if (status !== wanted || !out.includes(prints))
    throw new Error(
      `"${args.join(' ')}" exited with ${status}, or did not print "${prints}":\n${err}${out.slice(-2000)}`,
    );
  return { wall: (performance.now() - started) / 1000, cpu: Number(usage) / 1e6 };
}

/** It is judged by CPU time, which other work on the machine changes least. */
export function reportGrowth(what, small, large, target) {
  const growth = large.cpu / small.cpu;
  const both = (field) => `${small[field].toFixed(1)} and ${large[field].toFixed(1)} s`;
  result(
    `${what}: ${both('wall')}, CPU ${both('cpu')}, ${growth.toFixed(1)} times (at most ${target})`,
    growth <= target,
  );
}
