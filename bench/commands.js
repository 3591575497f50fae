import { Command, Option } from 'commander';
import { parsePositiveInteger } from '../dist/cli/flag-values.js';
import { measureFiles } from './commands/files.js';
import { measureHub } from './commands/hub.js';
import { LAYOUTS } from './commands/layouts.js';

const flags = new Command('bench:commands')
  .description('Measures how the time of the read-only commands grows with their input.')
  .option('--policies <n>', 'policies in the files, and then four times as many', parsePositiveInteger, 1000)
  .option('--hub-policies <n>', 'policies on the hub, and then ten times as many', parsePositiveInteger, 20)
  .option('--clusters <n>', 'clusters on the hub, and then ten times as many', parsePositiveInteger, 20)
  .addOption(
    new Option('--layouts <names...>', 'how the files are laid out')
      .choices(Object.keys(LAYOUTS))
      .default(['shared', 'each', 'sets']),
  )
  .addOption(new Option('--only <part>', 'leave the other part out').choices(['files', 'hub']))
  .parse()
  .opts();

if (flags.only !== 'hub') await measureFiles(flags);
if (flags.only !== 'files') await measureHub(flags);
