import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';

export interface Frozen {
  readonly kill: () => Promise<void>;
  readonly thaw: () => Promise<void>;
}

/** Suspends a server and its children. Each child leads a session, so a signal to the group misses them. */
export function freezeServer(server: number): Frozen {
  // First, so that it forks no more children, and reaps none whose id could then be reused.
  process.kill(server, 'SIGSTOP');
  const pids = [...childrenOf(server), server];
  // A suspended child cannot notice that its server is gone. This shell wakes it, however this process ends.
  const waker = spawn('/bin/sh', ['-c', `read -r line; kill -s CONT ${pids.join(' ')}`], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  const done = once(waker, 'close');
  signalAll(pids, 'SIGSTOP');
  const endWith = async (signal: NodeJS.Signals): Promise<void> => {
    signalAll(pids, signal);
    waker.kill('SIGKILL');
    await done;
  };
  return { kill: () => endWith('SIGKILL'), thaw: () => endWith('SIGCONT') };
}

function childrenOf(parent: number): number[] {
  const table = execFileSync('ps', ['-A', '-o', 'pid=', '-o', 'ppid='], { encoding: 'utf8' });
  return [...table.matchAll(/(\d+) +(\d+)/g)]
    .filter(([, , ppid]) => Number(ppid) === parent)
    .map(([, pid]) => Number(pid));
}

function signalAll(pids: readonly number[], signal: NodeJS.Signals): void {
  for (const pid of pids) {
    try {
      process.kill(pid, signal);
    } catch {
      // It has already ended.
    }
  }
}
