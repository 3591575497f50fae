import { type ChildProcess, spawn, type SpawnOptions } from 'node:child_process';
import { onExit } from './exit-hooks.js';

export interface Exit {
  /** Null if a signal ended the process, and negative if it could not be started. */
  readonly code: number | null;
  readonly signal: NodeJS.Signals | null;
}

export interface Launched {
  /** Undefined if the program could not be started. */
  readonly pid: number | undefined;
  /** Resolves once the process has ended and all its output is in `logs()`. Never rejects. */
  readonly exit: Promise<Exit>;
  readonly isRunning: () => boolean;
  /** Standard output and standard error, interleaved. Only the last few megabytes are kept. */
  readonly logs: () => string;
  /** Sends `signal` (SIGTERM by default), and SIGKILL if that is not obeyed. Safe to repeat. */
  readonly stop: (signal?: NodeJS.Signals) => Promise<Exit>;
}

type LaunchOptions = Pick<SpawnOptions, 'uid' | 'gid' | 'cwd'>;

const KEPT_LOG_LENGTH = 4 * 2 ** 20;
/** Longer than the operator allows its own shutdown. */
const GRACE_PERIOD_MS = 35_000;

/**
 * Starts a program that ends no later than this process does. It leads a process group of its own, so
 * Ctrl-C reaches only this process, which can then stop its children in order.
 */
export function launch(
  command: string,
  args: readonly string[],
  env?: NodeJS.ProcessEnv,
  options?: LaunchOptions,
): Launched {
  const child = spawn(command, args, { ...options, env, detached: true, stdio: ['ignore', 'pipe', 'pipe'] });
  const { pid } = child;

  let logs = '';
  const record = (text: string): void => {
    logs += text;
    if (logs.length > 2 * KEPT_LOG_LENGTH) logs = logs.slice(-KEPT_LOG_LENGTH);
  };
  child.stdout.setEncoding('utf8').on('data', record);
  child.stderr.setEncoding('utf8').on('data', record);
  child.on('error', (error) => record(`${error.message}\n`));

  let running = true;
  const send = (signal: NodeJS.Signals): void => {
    if (running && pid !== undefined) signalGroup(pid, signal);
  };
  const dismissWatchdog = pid === undefined ? undefined : startWatchdog(pid);
  const withdrawHook = onExit(() => {
    send('SIGKILL');
    void dismissWatchdog?.();
  });
  const exit = closed(child).then(async (result) => {
    running = false;
    withdrawHook();
    await dismissWatchdog?.();
    return result;
  });

  return {
    pid,
    exit,
    isRunning: () => running,
    logs: () => logs,
    stop: (signal = 'SIGTERM') => {
      send(signal);
      const escalation = setTimeout(send, GRACE_PERIOD_MS, 'SIGKILL');
      return exit.finally(() => clearTimeout(escalation));
    },
  };
}

/** The end of a process's output, for an error message. */
export function lastLines({ logs }: Launched): string {
  return logs().trimEnd().split('\n').slice(-15).join('\n');
}

export function toFlags(values: Readonly<Record<string, string | number | boolean>>): string[] {
  return Object.entries(values).map(([name, value]) => `--${name}=${String(value)}`);
}

/**
 * No hook runs after SIGKILL or a crash of Node itself. For those, a shell waits on a pipe that closes only
 * when this process is gone, and then kills the group. Returns a function that dismisses it.
 */
function startWatchdog(group: number): () => Promise<Exit> {
  const watchdog = spawn('/bin/sh', ['-c', `read -r line; kill -s KILL -- -${group}`], {
    detached: true,
    stdio: ['pipe', 'ignore', 'ignore'],
  });
  watchdog.on('error', () => undefined); // Without a shell, the exit hook still covers every other case.
  const exit = closed(watchdog);
  return () => {
    watchdog.kill('SIGKILL');
    return exit;
  };
}

function closed(child: ChildProcess): Promise<Exit> {
  return new Promise((resolve) => child.once('close', (code, signal) => resolve({ code, signal })));
}

function signalGroup(group: number, signal: NodeJS.Signals): void {
  try {
    process.kill(-group, signal);
  } catch {
    // The group has already ended.
  }
}
