import { InvalidArgumentError, Option, type Command } from 'commander';
import { OBJECT_NAME } from '../inspect/source/manifests/names.js';
import { addHubFlags, type HubFlags } from './hub-flags.js';

export interface ReportFlags extends HubFlags {
  readonly output: 'text' | 'json' | 'yaml';
}

export function parseName(text: string): string {
  if (!OBJECT_NAME.test(text))
    throw new InvalidArgumentError('A name has lower-case letters, digits, "-" and ".".');
  return text;
}

export function addReportFlags(command: Command): Command {
  return addHubFlags(command).addOption(
    new Option('-o, --output <format>', 'how to write the answer')
      .choices(['text', 'json', 'yaml'])
      .default('text'),
  );
}
