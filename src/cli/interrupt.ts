import { sharedAbortController } from '../runtime/signals.js';

const GRACE_MS = 30_000;

/** Runs `work` with a signal that SIGINT and SIGTERM abort. A second one, or 30 seconds, ends the process. */
export async function untilInterrupted<T>(work: (signal: AbortSignal) => Promise<T>): Promise<T> {
  const interrupted = sharedAbortController();
  const onSignal = (): void => {
    if (interrupted.signal.aborted) process.exit(1);
    interrupted.abort();
    setTimeout(() => {
      process.stderr.write(`Gave up after waiting ${GRACE_MS / 1000} seconds for a clean stop.\n`);
      process.exit(1);
    }, GRACE_MS).unref();
  };
  process.on('SIGINT', onSignal).on('SIGTERM', onSignal);
  try {
    return await work(interrupted.signal);
  } finally {
    process.off('SIGINT', onSignal).off('SIGTERM', onSignal);
  }
}
