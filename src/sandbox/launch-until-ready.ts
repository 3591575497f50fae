import { UserError } from '../api/errors.js';
import { lastLines, type Launched } from './launch.js';
import { waitFor } from './wait-for.js';

export interface Attempt {
  readonly child: Launched;
  readonly isReady: () => Promise<boolean>;
}

const MAX_ATTEMPTS = 5;
const START_TIMEOUT_MS = 90_000;
const PORT_TAKEN = /already in use|EADDRINUSE/i;

/**
 * Calls `attempt`, which picks ports and launches a server, and waits until that server is ready.
 * If another process got to a port first, it tries again. On failure, nothing is left running.
 */
export async function launchUntilReady<T extends Attempt>(
  name: string,
  attempt: () => T | Promise<T>,
  signal?: AbortSignal,
): Promise<T> {
  for (let attempts = 1; ; attempts++) {
    const server = await attempt();
    const { child, isReady } = server;
    try {
      await waitFor(name, async () => !child.isRunning() || isReady(), {
        timeoutMs: START_TIMEOUT_MS,
        signal,
      });
    } catch (cause) {
      await child.stop('SIGKILL');
      signal?.throwIfAborted();
      throw new UserError(`${name} did not become ready. Its last output:\n${lastLines(child)}`, { cause });
    }
    if (child.isRunning()) return server;
    if (attempts === MAX_ATTEMPTS || !PORT_TAKEN.test(child.logs())) {
      throw new UserError(`${name} exited while starting. Its last output:\n${lastLines(child)}`);
    }
  }
}
