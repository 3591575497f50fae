import { format, resolveConfig } from 'prettier';

export const PAGE = new URL('../docs/flags.md', import.meta.url);

const INTRODUCTION = `# Flags

Every command's arguments and flags, as \`--help\` gives them. [Commands](commands.md) shows each command at work.

\`npm run docs:flags\` writes this page from the program. To change it, edit the command and run that.`;

const code = (text) => `\`${text.replaceAll('|', '\\|')}\``;
const prose = (text) => text.replace(/[\\|<*_]/g, '\\$&').replaceAll('\n', ' ');

function table(heading, rows) {
  if (rows.length === 0) return [];
  const lines = rows.map(([term, meaning]) => `| ${code(term)} | ${prose(meaning)} |`);
  return [[`| ${heading} | Meaning |`, '| - | - |', ...lines].join('\n')];
}

function sections(command, path) {
  const help = command.createHelp();
  const description = prose(command.description());
  const flags = command.options.filter((option) => !option.hidden);
  return [
    `${'#'.repeat(path.length + 1)} ${path.join(' ')}`,
    `${description.charAt(0).toUpperCase()}${description.slice(1)}.`,
    `\`\`\`text\n${help.commandUsage(command)}\n\`\`\``,
    ...table(
      'Argument',
      help.visibleArguments(command).map((item) => [item.name(), help.argumentDescription(item)]),
    ),
    ...table(
      'Flag',
      flags.map((flag) => [flag.flags, help.optionDescription(flag)]),
    ),
    ...command.commands.flatMap((child) => sections(child, [...path, child.name()])),
  ];
}

/** The page for a commander program, formatted as Prettier would leave it. */
export async function flagsPage(program) {
  const parts = [INTRODUCTION, ...program.commands.flatMap((command) => sections(command, [command.name()]))];
  return format(parts.join('\n\n'), { ...(await resolveConfig(PAGE)), parser: 'markdown' });
}
