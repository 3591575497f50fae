import type { Command } from 'commander';

/** Where a command's objects come from. */
export interface InputFlags {
  readonly filename?: readonly string[];
  readonly recursive: boolean;
}

export function addInputFlags(command: Command): Command {
  return command
    .option('-f, --filename <path...>', 'files or folders, or - for standard input')
    .option('-R, --recursive', 'also read the folders inside a folder', false);
}
