import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { startHub, type Hub } from '../../src/sandbox/hub.js';
import { startMember } from '../../src/sandbox/member.js';
import { removeFolder } from '../../src/sandbox/scratch-folder.js';

/**
 * Lends servers to one test file after another in the same worker. A borrowed server's `stop` removes every object
 * and file that the borrower made. The servers end with the worker. A test that restarts or restores one starts its own.
 */
function poolOf(start: () => Promise<Hub>): () => Promise<Hub> {
  const idle: { server: Hub; reset: () => Promise<void> }[] = [];
  const open = async () => {
    const server = await start();
    const [resetObjects, files] = [await server.saveObjects(), readdirSync(server.folder.path)];
    const reset = async () => {
      await resetObjects();
      for (const file of readdirSync(server.folder.path))
        if (!files.includes(file)) removeFolder(join(server.folder.path, file));
    };
    return { server, reset };
  };
  const refuse = () => Promise.reject(new Error('This server is shared. Start one of your own for that.'));
  return async () => {
    const lent = idle.pop() ?? (await open());
    let returned: Promise<void> | undefined;
    return {
      ...lent.server,
      stopApiServer: refuse,
      compact: refuse,
      restore: refuse,
      stop: () => (returned ??= lent.reset().then(() => void idle.push(lent))),
    };
  };
}

/** An API server with the project's CRDs and nothing else. */
export const borrowHub = poolOf(startHub);
/** An API server with nothing installed. */
export const borrowMember = poolOf(startMember);
