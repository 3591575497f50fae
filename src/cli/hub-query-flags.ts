import { InvalidArgumentError, Option, type Command } from 'commander';
import { OBJECT_NAME } from '../inspect/source/manifests/names.js';
import { addHubFlags, type HubFlags } from './hub-flags.js';

export interface ReportFlags extends HubFlags {
  readonly output: 'text' | 'json' | 'yaml';
}

export interface ClusterFlags extends ReportFlags {
  readonly cluster?: string;
}

export interface PolicyArgument {
  readonly namespace?: string;
  readonly name: string;
}

export function parseName(text: string): string {
  if (!OBJECT_NAME.test(text))
    throw new InvalidArgumentError('A name has lower-case letters, digits, "-" and ".".');
  return text;
}

export function parsePolicyArgument(text: string): PolicyArgument {
  const [, namespace, name] = /^(?:([^/]+)\/)?([^/]+)$/.exec(text) ?? [];
  if (name === undefined) throw new InvalidArgumentError('Use name, or namespace/name.');
  return { namespace: namespace && parseName(namespace), name: parseName(name) };
}

export function addReportFlags(command: Command): Command {
  return addHubFlags(command).addOption(
    new Option('-o, --output <format>', 'how to write the answer')
      .choices(['text', 'json', 'yaml'])
      .default('text'),
  );
}
