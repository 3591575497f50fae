import { setMaxListeners } from 'node:events';

/** For a signal that any number of operations listen to at once. */
export function sharedAbortController(): AbortController {
  const controller = new AbortController();
  setMaxListeners(0, controller.signal);
  return controller;
}

/** Runs `work` with a controller that also aborts with the parent, and leaves no listener on the parent. */
export async function withChildAbort<T>(
  parent: AbortSignal,
  work: (child: AbortController) => Promise<T>,
): Promise<T> {
  const child = new AbortController();
  const abort = (): void => child.abort(parent.reason);
  if (parent.aborted) abort();
  parent.addEventListener('abort', abort);
  try {
    return await work(child);
  } finally {
    parent.removeEventListener('abort', abort);
  }
}

/** A call, where reading `signal.aborted` twice would let the compiler assume that it cannot change. */
export function isAborted(signal: AbortSignal): boolean {
  return signal.aborted;
}

export function whenAborted(signal: AbortSignal): Promise<void> {
  if (signal.aborted) return Promise.resolve();
  return new Promise((resolve) => signal.addEventListener('abort', () => resolve(), { once: true }));
}

/** Stops waiting for work that takes no signal of its own. The work itself goes on. */
export async function unlessAborted<T>(work: Promise<T>, signal: AbortSignal): Promise<T> {
  await new Promise<void>((resolve) => {
    const end = (): void => {
      signal.removeEventListener('abort', end);
      resolve();
    };
    signal.addEventListener('abort', end);
    work.then(end, end);
    if (signal.aborted) end();
  });
  signal.throwIfAborted();
  return work;
}

/** For many requests at once. Each listens to it, and Node would warn of a leak from the eleventh. */
export function sharedTimeout(ms: number): AbortSignal {
  const signal = AbortSignal.timeout(ms);
  setMaxListeners(0, signal);
  return signal;
}
