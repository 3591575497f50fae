import { Option, type Command } from 'commander';
import { addHubFlags, type HubFlags } from './hub-flags.js';
import { addInputFlags, type InputFlags } from './input-flags.js';
import { templateFlags, type TemplateFlags } from './template-flags.js';

export type PreviewFlags = HubFlags & InputFlags & TemplateFlags;

export function addPreviewFlags(command: Command, formats: readonly string[]): Command {
  addInputFlags(addHubFlags(command)).addOption(
    new Option('-o, --output <format>', 'the format').choices(formats).default(formats[0]),
  );
  for (const option of templateFlags()) command.addOption(option);
  return command;
}
