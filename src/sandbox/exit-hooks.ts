const FATAL_SIGNALS: readonly NodeJS.Signals[] = ['SIGINT', 'SIGTERM', 'SIGHUP'];

const hooks = new Set<() => void>();

/**
 * Runs a synchronous `cleanUp` if this process ends first: normally, by an uncaught error, or by SIGINT,
 * SIGTERM or SIGHUP. The newest hook runs first. Returns a function that withdraws the hook.
 */
export function onExit(cleanUp: () => void): () => void {
  const hook = (): void => cleanUp();
  if (hooks.size === 0) listen();
  hooks.add(hook);
  return () => {
    if (hooks.delete(hook) && hooks.size === 0) stopListening();
  };
}

function listen(): void {
  process.on('exit', runHooks);
  // First in line, so that another's `once` listener is still there to be counted.
  for (const signal of FATAL_SIGNALS) process.prependListener(signal, onSignal);
}

function stopListening(): void {
  process.off('exit', runHooks);
  for (const signal of FATAL_SIGNALS) process.off(signal, onSignal);
}

/** A program that handles the signal shuts down its own way. Any other dies of it, as it would have. */
function onSignal(signal: NodeJS.Signals): void {
  if (process.listenerCount(signal) > 1) return;
  runHooks();
  process.kill(process.pid, signal);
}

function runHooks(): void {
  const newestFirst = [...hooks].reverse();
  hooks.clear();
  stopListening();
  for (const hook of newestFirst) {
    try {
      hook();
    } catch (error) {
      console.error('Could not clean up after the sandbox:', error);
    }
  }
}
