import { Option, type Command } from 'commander';
import { addHubFlags, type HubFlags } from './hub-flags.js';
import { templateFlags, type TemplateFlags } from './template-flags.js';

export interface PreviewFlags extends HubFlags, TemplateFlags {
  readonly filename?: readonly string[];
  readonly recursive: boolean;
}

export function addPreviewFlags(command: Command, formats: readonly string[]): Command {
  addHubFlags(command)
    .option('-f, --filename <path...>', 'files or folders, or - for standard input')
    .option('-R, --recursive', 'also read the folders inside a folder', false)
    .addOption(new Option('-o, --output <format>', 'the format').choices(formats).default(formats[0]));
  for (const option of templateFlags()) command.addOption(option);
  return command;
}
