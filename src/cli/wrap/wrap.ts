import { UserError } from '../../api/errors.js';
import { wrap } from '../../inspect/wrap/wrap.js';
import { exactYamlOf } from '../../inspect/wrap/yaml.js';
import { readFiles, tell } from '../preview-io.js';
import { print } from '../terminal.js';
import type { WrapFlags } from './flags.js';
import { optionsOf } from './options.js';
import { outputOf } from './output.js';

/** Prints nothing unless the whole input can be wrapped, so that a pipe never applies a part of it. */
export async function runWrap(name: string, flags: WrapFlags): Promise<void> {
  const options = optionsOf(name, flags);
  // An object that is missing from the output may be pruned, so no file is skipped.
  const manifests = await readFiles(flags, { expectsPolicy: false, readsEveryFile: true });
  if (!manifests)
    throw new UserError('Give the manifests with -f PATH, -k FOLDER, or -f - for standard input.');
  const { documents, notes } = outputOf(wrap(manifests, options), {
    // A terminal that cannot show colours still shows secrets, so `isTerminal` would be too narrow.
    isTerminal: process.stdout.isTTY,
    wantsHubSecrets: flags.hubSecrets,
  });
  await print(documents.map((document) => `---\n${exactYamlOf(document)}`).join(''));
  for (const note of notes) tell('note', note);
}
