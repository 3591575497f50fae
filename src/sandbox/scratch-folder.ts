import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { onExit } from './exit-hooks.js';

/** A temporary folder that only this user can read. It is removed when the process ends, at the latest. */
export class ScratchFolder {
  readonly path: string = mkdtempSync(join(tmpdir(), 'policy-propagator-'));
  readonly #withdrawHook: () => void = onExit(() => this.remove());

  /** Returns the file's path. */
  write(name: string, content: string): string {
    const path = join(this.path, name);
    writeFileSync(path, content, { mode: 0o600 });
    return path;
  }

  remove(): void {
    this.#withdrawHook();
    removeFolder(this.path);
  }
}

/** Retries, because a process that was only just killed may still complete a write there. */
export function removeFolder(path: string): void {
  rmSync(path, { recursive: true, force: true, maxRetries: 5 });
}
