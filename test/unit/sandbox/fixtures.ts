import { mkdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { onTestFinished } from 'vitest';
import { ScratchFolder } from '../../../src/sandbox/scratch-folder.js';

export function temporaryFolder() {
  const folder = new ScratchFolder();
  onTestFinished(() => folder.remove());
  return folder.path;
}

/** Writes executable files, and returns their folder. */
export function writePrograms(folder: string, names: readonly string[], content = '') {
  mkdirSync(folder, { recursive: true });
  for (const name of names) writeFileSync(join(folder, name), content, { mode: 0o755 });
  return folder;
}
