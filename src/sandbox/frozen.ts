import { execFile } from 'node:child_process';
import { promisify } from 'node:util';
import type { Launched } from './launch.js';
import { waitFor } from './wait-for.js';

/** Suspends a process for as long as `work` takes, so that its files are as a crash would leave them. */
export async function whileFrozen({ pid, isRunning }: Launched, work: () => Promise<void>): Promise<void> {
  if (pid === undefined || !isRunning()) throw new Error('The process to suspend is not running.');
  process.kill(pid, 'SIGSTOP');
  try {
    await waitFor(`process ${pid} to be suspended`, async () => {
      const { stdout } = await promisify(execFile)('ps', ['-o', 'state=', '-p', String(pid)]);
      return stdout.trim().startsWith('T');
    });
    await work();
  } finally {
    if (isRunning()) process.kill(pid, 'SIGCONT');
  }
}
