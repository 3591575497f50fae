import type { Command } from 'commander';

/** How a repository is read. */
export interface RepositoryFlags {
  readonly kustomize?: readonly string[];
  readonly exclude?: readonly string[];
  readonly enableAlphaPlugins?: boolean;
  readonly enableHelm?: boolean;
}

/** Where a command's objects come from. */
export interface InputFlags extends RepositoryFlags {
  readonly filename?: readonly string[];
  readonly recursive: boolean;
}

/** Parses a flag that takes one value and may be repeated. */
export function repeated(value: string, earlier: readonly string[] | undefined): string[] {
  return [...(earlier ?? []), value];
}

export function addRepositoryFlags(command: Command): Command {
  return command
    .option(
      '-k, --kustomize <folder>',
      'build a kustomization with your kustomize or kubectl; repeat it for more',
      repeated,
    )
    .option('--enable-alpha-plugins', 'with -k, let kustomize run plug-ins, such as the PolicyGenerator')
    .option('--enable-helm', 'with -k, let kustomize run Helm')
    .option(
      '--exclude <pattern>',
      'leave out files and folders, as a line of .gitignore does; repeat it for more',
      repeated,
    );
}

export function addInputFlags(command: Command): Command {
  return addRepositoryFlags(
    command
      .option('-f, --filename <path...>', 'files or folders, or - for standard input')
      .option('-R, --recursive', 'also read the folders inside a folder', false),
  );
}
