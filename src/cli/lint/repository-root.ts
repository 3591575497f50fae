import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';

/** The top of the Git checkout that holds the working folder, or else the working folder. */
export function repositoryRoot(): string {
  for (let folder = process.cwd(); ; folder = dirname(folder)) {
    if (existsSync(join(folder, '.git'))) return folder;
    if (folder === dirname(folder)) return process.cwd();
  }
}
